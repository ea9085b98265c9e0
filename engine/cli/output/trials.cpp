#include "cli/output/trials.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

std::string get_option_value(const Options& options, std::string_view name) {
  const std::vector<OptionDescription> descriptions = options.describe();
  return std::ranges::find(descriptions, name, &OptionDescription::name)->value;
}

/// Returns the ranking metric, followed by the task's default metrics.
std::vector<Metric> list_trial_metrics(const TrialTable& table) {
  if (table.task == Task::survival) return {table.rank_by};
  std::vector<Metric> metrics = table.task == Task::regression
                                    ? std::vector{Metric::rmse, Metric::r2}
                                    : std::vector{Metric::log_loss, Metric::error};
  std::erase(metrics, table.rank_by);
  metrics.insert(metrics.begin(), table.rank_by);
  return metrics;
}

}  // namespace

Grid parse_grid(std::span<const std::string> axes) {
  Grid grid;
  for (const std::string& text : axes) {
    const std::size_t equals_offset = text.find('=');
    if (equals_offset == std::string::npos) {
      throw OptionError(
          fmt::format("--grid expects NAME=A,B, such as max-depth=5,10,none, got '{}'", text));
    }
    GridAxis& axis = grid.emplace_back(GridAxis{text.substr(0, equals_offset), {}});
    std::ranges::replace(axis.name, '-', '_');
    if (text.find('=', equals_offset + 1) != std::string::npos) {
      throw OptionError(fmt::format(
          "--grid splits its values at commas, so it does not accept lists such as '{}'; "
          "pass those as an option",
          text));
    }
    std::istringstream values(text.substr(equals_offset + 1));
    for (std::string value; std::getline(values >> std::ws, value, ',');)
      axis.values.push_back(value);
  }
  return grid;
}

void print_trials(const TrialTable& table) {
  const bool is_estimated = !table.tree_counts.empty();
  std::vector<std::vector<std::string>> rows{{"rank"}};
  rows[0].insert(rows[0].end(), table.option_names.begin(), table.option_names.end());
  if (is_estimated) rows[0].emplace_back("scored trees");
  for (const Metric metric : list_trial_metrics(table))
    rows[0].emplace_back(describe_metric(metric).name);
  for (const auto& [candidate_index, metrics] : table.trials) {
    std::vector<std::string> row{std::to_string(rows.size())};
    for (const std::string& name : table.option_names)
      row.push_back(get_option_value(table.candidates[candidate_index], name));
    if (is_estimated) row.push_back(std::to_string(table.tree_counts[candidate_index]));
    for (const Metric metric : list_trial_metrics(table)) {
      row.push_back(metrics ? fmt::format("{:#.5g}", describe_metric(metric).get_value(*metrics))
                            : "no score");
    }
    rows.push_back(std::move(row));
  }
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      row[column] = fmt::format("{:>{}}", row[column], widths[column]);
    print_line("{}", fmt::join(row, "  "));
  }
  if (!is_estimated) return print_line("The scores are out of bag.");
  print_line("The scores are out of bag, and extrapolated to {} trees.",
             table.candidates.front().trees);
  if (table.task == Task::classification &&
      table.candidates.front().calibration == Calibration::none)
    print_line(
        "They are scores of calibrated probabilities, but the saved model is not calibrated.");
  if (table.trials.front().candidate == 0)
    print_line("No candidate was significantly better than the initial options.");
}

Json make_trials_json(const TrialTable& table) {
  Json results = Json::array();
  for (const auto& [candidate_index, metrics] : table.trials) {
    Json result{{"rank", results.size() + 1}, {"options", Json::object()}, {"oob", nullptr}};
    for (const std::string& name : table.option_names)
      result["options"][name] = get_option_value(table.candidates[candidate_index], name);
    if (metrics) result["oob"] = make_scores_json(table.task, *metrics);
    if (!table.tree_counts.empty()) result["scored_trees"] = table.tree_counts[candidate_index];
    results.push_back(std::move(result));
  }
  return {{"best", results.front()["options"]}, {"results", results}};
}

}  // namespace weald::cli
