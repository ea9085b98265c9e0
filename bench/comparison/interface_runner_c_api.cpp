// Times the operations of interface_runner.cpp through the functions of weald.h.

#include "interface_runner_c_api.hpp"

namespace weald::bench {
namespace {

void time_rows_and_shap(TimingReport& timings, const weald_forest* forest, weald_matrix x,
                        std::size_t class_count, std::size_t shap_row_count) {
  const auto* const values = static_cast<const double*>(x.values);
  std::vector<double> probabilities(class_count);
  timings.time_single_rows(
      {x.row_count, x.column_count, {values, values + x.row_count * x.column_count}},
      [&](std::span<const double> row_values) {
        weald_matrix row{};
        row.value_type = WEALD_TYPE_FLOAT64;
        row.row_count = 1;
        row.column_count = row_values.size();
        row.values = row_values.data();
        check_status(
            weald_forest_predict_proba(forest, &row, 0, probabilities.data(), class_count));
      });
  x.stride = std::exchange(x.row_count, shap_row_count);
  timings.time_operation("explain", [&] {
    std::vector<double> shap_values(x.row_count * x.column_count * class_count);
    const auto explainer = create_handle(weald_explainer_free, weald_explainer_create, forest, 0);
    check_status(weald_explainer_compute_shap_values(explainer.get(), &x, 0, shap_values.data(),
                                                     shap_values.size()));
  });
}

Handle<weald_forest> tune_leaf_size(const CInputs& inputs) {
  const auto small_leaves = create_options({{"trees", "30"}, {"min_samples_leaf", "3"}});
  const auto large_leaves = create_options({{"trees", "30"}, {"min_samples_leaf", "30"}});
  const std::array candidates{small_leaves.get(), large_leaves.get()};
  return create_handle(weald_forest_free, [&](weald_forest** forest) {
    return weald_forest_tune_candidates(inputs.create_dataset().get(), candidates.data(),
                                        candidates.size(), nullptr, forest, nullptr, nullptr);
  });
}

/// Times the encoding of the table, and compute(x, output) with `width` values for each row.
void time_all_rows(TimingReport& timings, const char* name, const CInputs& inputs,
                   const weald_forest* forest, std::size_t width, auto compute) {
  timings.time_operation(name, [&] {
    weald_matrix x{};
    const auto encoded_table = inputs.encode_table(forest, x);
    std::vector<double> output(x.row_count * width);
    check_status(compute(&x, std::span(output)));
  });
}

void time_c_regressor(TimingReport& timings, const CInputs& inputs) {
  Handle<weald_forest> handle(nullptr, weald_forest_free);
  timings.time_operation("regress", [&] {
    handle = inputs.train_forest(
        WEALD_TASK_REGRESSION,
        {{"max_features", "0.33"}, {"min_samples_leaf", "5"}, {"quantiles", "true"}});
  });
  const weald_forest* const forest = handle.get();
  time_all_rows(
      timings, "quantiles", inputs, forest, kQuantileLevels.size(), [&](auto x, auto output) {
        const auto quantiles = create_handle(weald_quantiles_free, weald_quantiles_create, forest,
                                             WEALD_UNCERTAINTY_CORRECTED, 0);
        return weald_quantiles_predict(quantiles.get(), x, kQuantileLevels.data(),
                                       kQuantileLevels.size(), 0, output.data(), output.size());
      });
  time_all_rows(timings, "interval", inputs, forest, 2, [&](auto x, auto output) {
    const auto intervals = create_handle(weald_intervals_free, weald_intervals_create, forest,
                                         WEALD_UNCERTAINTY_CORRECTED, 0);
    return weald_intervals_predict(intervals.get(), x, 0.9, 0, output.data(), output.size());
  });
  time_all_rows(timings, "standard errors", inputs, forest, 1, [&](auto x, auto output) {
    const auto errors =
        create_handle(weald_standard_errors_free, weald_standard_errors_create, forest, nullptr, 0);
    return weald_standard_errors_predict(errors.get(), x, 0, output.data(), output.size(), nullptr);
  });
  time_all_rows(timings, "neighbors", inputs, forest, 0, [&](auto x, auto) {
    const auto index =
        create_handle(weald_proximities_free, weald_proximities_create, forest, x, 0);
    create_handle(weald_proximity_matrix_free, weald_proximities_compute_matrix, index.get(), x, 10,
                  0);
    return WEALD_OK;
  });
  time_all_rows(timings, "outlier scores", inputs, forest, 1, [&](auto x, auto output) {
    return weald_forest_compute_outlier_scores(forest, x, nullptr, 0, output.data(), output.size());
  });
}

void time_other_c_forests(TimingReport& timings, const CInputs& inputs) {
  timings.time_operation("absolute error", [&] {
    return inputs.train_forest(WEALD_TASK_REGRESSION, {{"trees", "10"},
                                                       {"criterion", "absolute_error"},
                                                       {"max_features", "0.33"},
                                                       {"min_samples_leaf", "5"}});
  });
  Handle<weald_forest> forest(nullptr, weald_forest_free);
  timings.time_operation("survival", [&] {
    forest = inputs.train_forest(WEALD_TASK_SURVIVAL,
                                 {{"min_samples_split", "6"}, {"min_samples_leaf", "3"}});
  });
  time_all_rows(timings, "survival curves", inputs, forest.get(), kCurveTimes.size(),
                [&](auto x, auto output) {
                  const auto curves = create_handle(weald_survival_curves_free,
                                                    weald_survival_curves_create, forest.get(), 0);
                  return weald_survival_curves_predict(curves.get(), WEALD_CURVE_SURVIVAL, x,
                                                       kCurveTimes.data(), kCurveTimes.size(), 0,
                                                       output.data(), output.size());
                });
  timings.time_operation("isolation", [&] {
    forest = create_handle(weald_forest_free, [&](weald_forest** result) {
      return weald_forest_train_anomaly_from_table(inputs.create_table().get(), nullptr, nullptr,
                                                   result, nullptr);
    });
  });
  time_all_rows(timings, "anomaly scores", inputs, forest.get(), 1, [&](auto x, auto output) {
    return weald_forest_predict(forest.get(), x, 0, output.data(), output.size());
  });
}

}  // namespace

void run_c_benchmarks(const std::filesystem::path& directory, const BenchmarkInputs& inputs,
                      std::size_t shap_row_count) {
  const CInputs c_inputs(inputs);
  const std::size_t class_count = inputs.labels.output().classes.size();
  const std::filesystem::path model_path = directory / "model";
  TimingReport timings;
  timings.time_operation("prepare", [&] {
    check_status(weald_dataset_save(c_inputs.create_dataset().get(), (directory / "data").c_str()));
  });
  Handle<weald_forest> forest(nullptr, weald_forest_free);
  timings.time_operation("train",
                         [&] { forest = c_inputs.train_forest(WEALD_TASK_CLASSIFICATION); });
  weald_matrix x{};
  timings.time_operation("predict", [&] {
    const auto encoded_table = c_inputs.encode_table(forest.get(), x);
    std::vector<double> probabilities(x.row_count * class_count);
    check_status(weald_forest_predict_proba(forest.get(), &x, 0, probabilities.data(),
                                            probabilities.size()));
  });
  timings.time_operation(
      "save", [&] { check_status(weald_forest_save(forest.get(), model_path.c_str())); });
  timings.time_operation("load", [&] {
    return create_handle(weald_forest_free, weald_forest_load, model_path.c_str());
  });
  timings.time_operation("importance", [&] {
    std::vector<double> means(x.column_count);
    check_status(weald_forest_compute_permutation_importances(
        forest.get(), c_inputs.create_dataset().get(), 0, means.data(), nullptr, means.size()));
  });
  const auto encoded_table = c_inputs.encode_table(forest.get(), x);
  time_rows_and_shap(timings, forest.get(), x, class_count, shap_row_count);
  timings.time_operation("export", [&] {
    check_status(
        weald_forest_save_onnx(forest.get(), (directory / "onnx").c_str(), WEALD_TYPE_FLOAT32));
  });
  timings.time_operation("tune", [&] { return tune_leaf_size(c_inputs); });
  timings.time_operation("corrected importance", [&] {
    std::vector<double> importances(x.column_count);
    check_status(weald_forest_compute_corrected_importances(
        forest.get(), c_inputs.create_dataset().get(), 2, 20, 0, importances.data(), nullptr,
        importances.size()));
  });
  time_c_regressor(timings, c_inputs);
  time_other_c_forests(timings, c_inputs);
}

}  // namespace weald::bench
