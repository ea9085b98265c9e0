#include <algorithm>
#include <numeric>

#include "cli/commands/commands.hpp"
#include "cli/input/read_options.hpp"
#include "cli/output/diagnostic_log.hpp"
#include "cli/output/row_output.hpp"
#include "tables/schema_binding.hpp"

namespace weald::cli {
namespace {

struct NeighborsArguments : RowCommandArguments {
  std::vector<std::string> reference_paths;
  std::size_t neighbor_count = 5;
  bool should_write_outlier_scores = false;
  std::optional<std::string> label_column;
};

void define_neighbors_flags(CLI::App& command, NeighborsArguments& arguments) {
  add_row_command_options(command, arguments);
  CLI::Option* const reference =
      command
          .add_option("--reference", arguments.reference_paths,
                      "File of rows to search, such as the training file (default: DATA)")
          ->allow_extra_args(false)
          ->type_name("FILE");
  command
      .add_option("-k,--neighbors", arguments.neighbor_count,
                  "Number of neighbors for each row (default: 5)")
      ->check(CLI::Range(std::size_t{1}, limits::rows));
  CLI::Option* const outlier_score =
      command
          .add_flag("--outlier-score", arguments.should_write_outlier_scores,
                    "Add a column outlier_score, which compares a row with the other rows of DATA")
          ->excludes(reference);
  add_optional_option(command, "--label", arguments.label_column,
                      "For --outlier-score: compare only rows with equal values in this column")
      ->needs(outlier_score);
}

struct ReferenceRows {
  Matrix features;
  std::vector<std::int64_t> labels{};  ///< Empty without --label.
};

ReferenceRows read_reference_rows(const Forest& forest, const NeighborsArguments& arguments) {
  InputArguments input = arguments.input;
  if (!arguments.reference_paths.empty()) input.paths = arguments.reference_paths;
  for (std::error_code error; const std::string& path : arguments.input.paths) {
    if (arguments.reference_paths.empty() && std::filesystem::is_fifo(path, error))
      throw OptionError("without --reference, DATA is read twice, so it cannot be the pipe " +
                        path);
  }
  DiagnosticLog log;
  tables::InputTable table = open_input(input, &forest.schema(), arguments.thread_count);
  tables::ColumnRoles roles = bind_columns(table, forest.schema(), /*needs_targets=*/false);
  if (arguments.label_column)
    roles.group = table.find_column<OptionError>(*arguments.label_column, "--label names");
  load_with_schema(table, roles, forest.schema(), log.entries);
  ReferenceRows rows{encode_features(table, roles, forest, log.entries)};
  if (roles.group) {
    const auto codes = table.store().get_codes(*roles.group);
    if (const auto missing_code = std::ranges::find(codes, -1); missing_code != codes.end()) {
      table.throw_invalid_cell(missing_code - codes.begin(), *roles.group,
                               "is missing, but each row needs a label");
    }
    rows.labels.assign(codes.begin(), codes.end());
  }
  // write_rows() reports the diagnostics of DATA.
  if (arguments.reference_paths.empty()) log.entries.clear();
  return rows;
}

/// Writes the 1-based row number and the proximity of each entry of `row`, nearest first.
void write_neighbor_fields(const ProximityMatrix& matrix, std::size_t row,
                           std::span<double> fields) {
  std::vector<std::int64_t> entries(matrix.offsets[row + 1] - matrix.offsets[row]);
  std::iota(entries.begin(), entries.end(), matrix.offsets[row]);
  std::ranges::stable_sort(entries, std::greater(),
                           [&](std::int64_t entry) { return matrix.values[entry]; });
  std::ranges::fill(fields, 0);
  for (auto field = fields.begin(); const std::int64_t entry : entries) {
    *field++ = static_cast<double>(matrix.indices[entry] + 1);
    *field++ = matrix.values[entry];
  }
}

ColumnGroup make_neighbor_columns(const Proximities& proximities,
                                  const NeighborsArguments& arguments) {
  const std::size_t neighbor_count =
      std::clamp<std::size_t>(proximities.get_reference_row_count(), 1, arguments.neighbor_count);
  ColumnGroup group{.columns = {}, .values_per_row = 2 * neighbor_count};
  for (std::size_t rank = 1; rank <= neighbor_count; ++rank) {
    group.columns.push_back({fmt::format("neighbor_{}", rank)});
    group.columns.push_back({fmt::format("proximity_{}", rank)});
  }
  group.compute = [=, &arguments](MatrixView x, std::span<double> values) {
    const ProximityMatrix matrix =
        proximities.compute_matrix(x, neighbor_count, {.threads = arguments.thread_count});
    for (std::size_t row = 0; row < x.rows(); ++row)
      write_neighbor_fields(matrix, row,
                            values.subspan(2 * neighbor_count * row, 2 * neighbor_count));
  };
  return group;
}

/// `scores` has one element for each row of DATA, whose rows are computed in order.
ColumnGroup make_outlier_score_column(std::vector<double> scores) {
  return {.columns = {{"outlier_score"}},
          .values_per_row = 1,
          .compute = [scores = std::move(scores), first_row = std::size_t{0}](
                         MatrixView, std::span<double> values) mutable {
            for (double& value : values) value = scores.at(first_row++);
          }};
}

std::vector<ColumnGroup> make_proximity_columns(const Forest& forest,
                                                const NeighborsArguments& arguments) {
  const ProximityResources resources{.threads = arguments.thread_count};
  const auto [features, labels] = read_reference_rows(forest, arguments);
  std::vector groups{make_neighbor_columns(Proximities(forest, features, resources), arguments)};
  if (arguments.should_write_outlier_scores) {
    groups.push_back(
        make_outlier_score_column(compute_outlier_scores(forest, features, labels, resources)));
  }
  return groups;
}

void run_neighbors(const NeighborsArguments& arguments) {
  const Forest forest = Forest::load(arguments.model.path, arguments.model.load_options);
  check_row_output(arguments.output, {.data_paths = arguments.reference_paths});
  write_rows(forest, arguments, make_proximity_columns(forest, arguments));
}

}  // namespace

void add_neighbors_command(CLI::App& app) {
  add_command(app,
              {.name = "neighbors",
               .summary = "Write each row's nearest rows, by the fraction of shared leaves",
               .example = "weald neighbors iris.weald iris.csv -k 3 -o neighbors.csv"},
              define_neighbors_flags, run_neighbors);
}

}  // namespace weald::cli
