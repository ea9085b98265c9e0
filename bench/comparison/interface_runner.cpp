// The runner for interfaces.py: times each API operation once, and prints the times as JSON.
//
//   weald_interface_runner DIRECTORY COLUMNS CATEGORICAL_COLUMNS SHAP_ROWS API
//
// API is c++ or c. DIRECTORY contains raw float64 arrays: `x` (column-major, categorical columns
// last), `label` (classification target), `amount` (regression target), and `time` and `event`
// (survival).

#include "interface_runner.hpp"

namespace {

using namespace weald;  // NOLINT(google-build-using-namespace)
using bench::BenchmarkInputs;
using bench::TimingReport;
namespace fs = std::filesystem;

void time_other_forests(TimingReport& timings, const BenchmarkInputs& inputs) {
  const Table& table = inputs.table;
  timings.time_operation("absolute error", [&] {
    return train(Dataset(table, inputs.regression_targets),
                 {.trees = 10,
                  .max_features = 0.33,
                  .min_samples_leaf = 5,
                  .criterion = Criterion::absolute_error});
  });
  const Forest survival_forest = timings.time_operation("survival", [&] {
    return train(Dataset(table, SurvivalTimes(inputs.times, inputs.events)),
                 make_survival_options())
        .forest;
  });
  timings.time_operation("survival curves", [&] {
    std::vector<double> values(inputs.times.size() * bench::kCurveTimes.size());
    SurvivalCurves(survival_forest)
        .predict_survival(survival_forest.encode(table), bench::kCurveTimes, values);
  });
  const Forest isolation_forest =
      timings.time_operation("isolation", [&] { return train(AnomalyDataset(table)); });
  timings.time_operation("anomaly scores",
                         [&] { return isolation_forest.predict(isolation_forest.encode(table)); });
}

void time_regressor(TimingReport& timings, const BenchmarkInputs& inputs) {
  const Table& table = inputs.table;
  const std::size_t row_count = inputs.labels.rows();
  const Forest regressor = timings.time_operation("regress", [&] {
    return train(Dataset(table, inputs.regression_targets),
                 {.max_features = 0.33, .min_samples_leaf = 5, .quantiles = true})
        .forest;
  });
  std::vector<double> bounds(2 * row_count);
  timings.time_operation("quantiles", [&] {
    Quantiles(regressor).predict(regressor.encode(table), bench::kQuantileLevels, bounds);
  });
  timings.time_operation(
      "interval", [&] { Intervals(regressor).predict(regressor.encode(table), 0.9, bounds); });
  timings.time_operation("standard errors", [&] {
    StandardErrors(regressor).predict(regressor.encode(table), std::span(bounds).first(row_count));
  });
  timings.time_operation(
      "neighbors", [&] { return compute_proximities(regressor, regressor.encode(table), 10); });
  timings.time_operation(
      "outlier scores", [&] { return compute_outlier_scores(regressor, regressor.encode(table)); });
}

void run_cpp_benchmarks(const fs::path& directory, const BenchmarkInputs& inputs,
                        std::size_t shap_row_count) {
  const Table& table = inputs.table;
  TimingReport timings;
  const auto make_dataset = [&] { return Dataset(table, inputs.labels); };
  timings.time_operation("prepare", [&] { make_dataset().save(directory / "data"); });
  const Forest forest =
      timings.time_operation("train", [&] { return train(make_dataset()).forest; });
  timings.time_operation("predict", [&] { return forest.predict_proba(forest.encode(table)); });
  timings.time_operation("evaluate",
                         [&] { return forest.evaluate(forest.encode(table), inputs.labels); });
  timings.time_operation("save", [&] { forest.save(directory / "model"); });
  timings.time_operation("load", [&] { return Forest::load(directory / "model"); });
  timings.time_operation("importance",
                         [&] { return oob_permutation_importance(forest, make_dataset()); });
  const Matrix x = forest.encode(table);
  std::vector<double> probabilities(forest.class_count());
  timings.time_single_rows(
      x, [&](auto row) { forest.predict_proba(MatrixView::one_row(row), probabilities); });
  timings.time_operation("explain", [&] {
    return Explainer(forest).shap_values(MatrixView(x).slice(0, shap_row_count));
  });
  timings.time_operation("export", [&] { forest.save_onnx(directory / "onnx"); });
  const std::array shards{forest, train(make_dataset(), {.trees = 2, .first_tree = 100}).forest};
  timings.time_operation("merge", [&] { merge(shards).save(directory / "merged"); });
  timings.time_operation("tune", [&] {
    return tune(make_dataset(), combinations({.trees = 30}, {{"min_samples_leaf", {"3", "30"}}}));
  });
  timings.time_operation("corrected importance", [&] {
    return compute_corrected_importance(forest, make_dataset(),
                                        {.permutation_count = 2, .tree_count = 20});
  });
  time_regressor(timings, inputs);
  time_other_forests(timings, inputs);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto parse_argument = [&](std::size_t i) { return std::stoul(arguments.at(i)); };
  const auto run_api = arguments.at(4) == "c" ? bench::run_c_benchmarks : run_cpp_benchmarks;
  run_api(arguments.at(0), BenchmarkInputs(arguments.at(0), parse_argument(1), parse_argument(2)),
          parse_argument(3));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
