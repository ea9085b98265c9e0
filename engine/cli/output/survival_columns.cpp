#include "cli/output/survival_columns.hpp"

#include <fmt/format.h>

#include "weald/error.hpp"
#include "weald/survival.hpp"

namespace weald::cli {

void add_survival_curve_options(CLI::App& command, SurvivalCurveArguments& arguments) {
  const auto add_times = [&](const char* flag, std::vector<double>& times, const char* help) {
    command.add_option(flag, times, help)
        ->delimiter(',')
        ->check(CLI::Number)
        ->allow_extra_args(false)
        ->type_name("A,B");
  };
  add_times("--survival", arguments.survival_times,
            "Add a column survival_TIME for each time: the probability of no event until then");
  add_times("--cumulative-hazard", arguments.hazard_times,
            "Add a column cumulative_hazard_TIME for each time");
}

void append_survival_columns(const Forest& forest, const SurvivalCurveArguments& arguments,
                             int thread_count, std::vector<ColumnGroup>& groups) {
  if (arguments.survival_times.empty() && arguments.hazard_times.empty()) return;
  if (forest.schema().task != Task::survival)
    throw OptionError(
        "--survival and --cumulative-hazard require a model that was trained with --event");
  const SurvivalCurves curves(forest, thread_count);
  const auto append_group = [&](std::string_view prefix, const std::vector<double>& times,
                                auto predict) {
    if (times.empty()) return;
    ColumnGroup& group = groups.emplace_back();
    group.values_per_row = times.size();
    for (const double time : times) group.columns.push_back({fmt::format("{}_{}", prefix, time)});
    group.compute = [=](MatrixView x, std::span<double> values) {
      (curves.*predict)(x, times, values, thread_count);
    };
    // Compute zero rows, to reject an invalid time before any data is read or written.
    group.compute(MatrixView::row_major<double>(nullptr, 0, forest.schema().features.size()), {});
  };
  append_group("survival", arguments.survival_times, &SurvivalCurves::predict_survival);
  append_group("cumulative_hazard", arguments.hazard_times,
               &SurvivalCurves::predict_cumulative_hazard);
}

}  // namespace weald::cli
