// The C API gives the model bytes and results of the C++ API.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"
#include "weald/weald.h"

namespace weald::test {
namespace {

/// The same forest, trained through both APIs. The parameter is the class count of each output.
class CApiParityTest : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    const auto make_column = [&](weald_type type, const auto& values) {
      return weald_column{"", type, values.data(), values.size(), nullptr, 0};
    };
    const std::array targets{make_column(WEALD_TYPE_FLOAT64, synthetic.y[0]),
                             make_column(WEALD_TYPE_FLOAT64, synthetic.y[1])};
    const weald_column weights = make_column(WEALD_TYPE_FLOAT64, synthetic.weights);
    const weald_column groups = make_column(WEALD_TYPE_INT64, synthetic.groups);
    const std::array missing_tokens{"1"};
    weald_dataset_parameters parameters{};
    parameters.task = is_regression() ? WEALD_TASK_REGRESSION : WEALD_TASK_CLASSIFICATION;
    parameters.targets = targets.data();
    parameters.target_count = targets.size();
    parameters.weights = &weights;
    parameters.groups = &groups;
    parameters.missing_tokens = missing_tokens.data();
    parameters.missing_token_count = missing_tokens.size();
    x.layout = WEALD_LAYOUT_COLUMN_MAJOR;
    x.value_type = WEALD_TYPE_FLOAT64;
    x.row_count = synthetic.x.rows;
    x.column_count = synthetic.x.columns;
    x.values = synthetic.x.values.data();
    ASSERT_EQ(weald_dataset_create(&x, &parameters, &dataset), WEALD_OK);
    ASSERT_EQ(weald_options_create(&options), WEALD_OK);
    for (const OptionDescription& option : cpp_options.describe()) {
      ASSERT_EQ(weald_options_set(options, std::string(option.name).c_str(), option.value.c_str()),
                WEALD_OK);
    }
    ASSERT_EQ(weald_forest_train(dataset, options, &forest, &oob), WEALD_OK);
  }

  void TearDown() override {
    weald_dataset_free(dataset);
    weald_options_free(options);
    weald_forest_free(forest);
    weald_oob_free(oob);
  }

  static bool is_regression() { return GetParam() == 0; }

  Target make_target(std::size_t output_index) const {
    if (is_regression()) return Values(synthetic.y[output_index]);
    return Classes(synthetic.y[output_index]);
  }

  /// Checks that predict(handle, &x, thread count, result, result size) gives `expected`.
  template <class T>
  void expect_result(auto predict, const auto* handle, const std::vector<T>& expected) const {
    std::vector<T> actual(expected.size());
    ASSERT_EQ(predict(handle, &x, 0, actual.data(), actual.size()), WEALD_OK);
    EXPECT_EQ(actual, expected);
  }

  const SyntheticDataset synthetic{{.class_count = GetParam(),
                                    .output_count = 2,
                                    .missing_fraction = 0.1,
                                    .is_weighted = true,
                                    .group_count = 60}};
  const Dataset cpp_dataset{synthetic.get_view(),
                            {make_target(0), make_target(1)},
                            {.weights = synthetic.weights,
                             .groups = synthetic.groups,
                             .missing_values = MissingValues({"1"})}};
  const Options cpp_options{
      .trees = 30, .seed = 5, .max_features = 0.5, .oob_probabilities = !is_regression()};
  const TrainResult cpp = train(cpp_dataset, cpp_options);
  weald_matrix x{};
  weald_dataset* dataset = nullptr;
  weald_options* options = nullptr;
  weald_forest* forest = nullptr;
  weald_oob* oob = nullptr;
};

TEST_P(CApiParityTest, WritesIdenticalFiles) {
  const TemporaryDirectory directory;
  cpp.forest.save(directory / "cpp");
  cpp.forest.save_onnx(directory / "cpp.onnx", true);
  ASSERT_EQ(weald_forest_save(forest, (directory / "c").c_str()), WEALD_OK);
  ASSERT_EQ(weald_forest_save_onnx(forest, (directory / "c.onnx").c_str(), WEALD_TYPE_FLOAT64),
            WEALD_OK);
  EXPECT_TRUE(directory.read("c") == directory.read("cpp"));
  EXPECT_TRUE(directory.read("c.onnx") == directory.read("cpp.onnx"));
  EXPECT_EQ(weald_get_version(), version());
}

TEST_P(CApiParityTest, PredictsIdenticalStandardErrors) {
  const StandardErrors cpp_errors(cpp.forest, cpp_dataset);
  std::vector<double> expected(x.row_count * cpp_errors.get_values_per_row());
  const MonteCarloNoise noise = cpp_errors.predict(synthetic.x, expected);
  weald_standard_errors* errors = nullptr;
  EXPECT_EQ(weald_standard_errors_create(forest, nullptr, 0, &errors), WEALD_ERROR_DATA);
  ASSERT_EQ(weald_standard_errors_create(forest, dataset, 0, &errors), WEALD_OK);
  std::size_t tree_count = 0;
  expect_result(
      [&](auto... arguments) { return weald_standard_errors_predict(arguments..., &tree_count); },
      errors, expected);
  EXPECT_EQ(tree_count, noise.recommended_tree_count);
  weald_standard_errors_free(errors);
}

TEST_P(CApiParityTest, ComputesIdenticalProximities) {
  const ProximityMatrix expected = compute_proximities(cpp.forest, synthetic.x, 3);
  weald_proximities* proximities = nullptr;
  weald_proximity_matrix* matrix = nullptr;
  weald_matrix view{};
  ASSERT_EQ(weald_proximities_create(forest, &x, 0, &proximities), WEALD_OK);
  EXPECT_EQ(weald_proximities_compute_matrix(proximities, &x, -1, 0, &matrix), WEALD_ERROR_OPTION);
  ASSERT_EQ(weald_proximities_compute_matrix(proximities, &x, 3, 0, &matrix), WEALD_OK);
  weald_proximities_free(proximities);
  ASSERT_EQ(weald_proximity_matrix_get_view(matrix, &view), WEALD_OK);
  EXPECT_EQ(view.column_count, x.row_count);
  EXPECT_THAT(expected.values,
              testing::ElementsAreArray(static_cast<const double*>(view.values), view.entry_count));
  EXPECT_THAT(
      expected.indices,
      testing::ElementsAreArray(static_cast<const std::int64_t*>(view.indices), view.entry_count));
  EXPECT_THAT(expected.offsets,
              testing::ElementsAreArray(static_cast<const std::int64_t*>(view.offsets),
                                        view.row_count + 1));
  weald_proximity_matrix_free(matrix);

  std::vector<double> scores(x.row_count);
  ASSERT_EQ(weald_forest_compute_outlier_scores(forest, &x, synthetic.groups.data(), 0,
                                                scores.data(), scores.size()),
            WEALD_OK);
  EXPECT_EQ(scores, compute_outlier_scores(cpp.forest, synthetic.x, synthetic.groups));
}

TEST_P(CApiParityTest, TunesIdentically) {
  const TemporaryDirectory directory;
  const Metric metric = is_regression() ? Metric::mae : Metric::roc_auc;
  const std::string metric_name(describe_metric(metric).name);
  weald_forest* tuned = nullptr;
  weald_trials* trials = nullptr;
  const auto expect_same_result = [&](const TuneResult& expected, const auto& candidates) {
    ASSERT_EQ(weald_forest_save(tuned, (directory / "c").c_str()), WEALD_OK);
    expected.best.forest.save(directory / "cpp");
    EXPECT_TRUE(directory.read("c") == directory.read("cpp"));
    std::size_t trial_count = 0;
    ASSERT_EQ(weald_trials_get_count(trials, &trial_count), WEALD_OK);
    ASSERT_EQ(trial_count, expected.trials.size());
    const Trial& last_trial = expected.trials.back();
    double score = 0;
    ASSERT_EQ(weald_trials_get_metric(trials, trial_count - 1, metric_name.c_str(), &score),
              WEALD_OK);
    EXPECT_EQ(score, describe_metric(metric).get_value(last_trial.metrics.value()));
    weald_options* trial_options = nullptr;
    EXPECT_EQ(weald_trials_get_options(trials, trial_count, &trial_options), WEALD_ERROR_ARGUMENT);
    ASSERT_EQ(weald_trials_get_options(trials, trial_count - 1, &trial_options), WEALD_OK);
    for (const OptionDescription& option : candidates[last_trial.candidate].describe()) {
      const char* value = nullptr;
      weald_options_get(trial_options, std::string(option.name).c_str(), &value);
      EXPECT_EQ(value, option.value);
    }
    weald_options_free(trial_options);
    weald_trials_free(trials);
    weald_forest_free(tuned);
  };
  ASSERT_EQ(weald_forest_tune(dataset, options, metric_name.c_str(), &tuned, nullptr, &trials),
            WEALD_OK);
  const SearchResult search_result = tune(cpp_dataset, cpp_options, {.rank_by = metric});
  expect_same_result(search_result, search_result.candidates);

  weald_options* default_options = nullptr;
  ASSERT_EQ(weald_options_create(&default_options), WEALD_OK);
  const std::array<const weald_options*, 2> handles{options, default_options};
  ASSERT_EQ(weald_forest_tune_candidates(dataset, handles.data(), handles.size(),
                                         metric_name.c_str(), &tuned, nullptr, &trials),
            WEALD_OK);
  weald_options_free(default_options);
  const std::array candidates{cpp_options, Options()};
  expect_same_result(tune(cpp_dataset, candidates, metric), candidates);
  EXPECT_EQ(weald_forest_tune(dataset, options, "speed", &tuned, nullptr, &trials),
            WEALD_ERROR_OPTION);
  EXPECT_EQ(trials, nullptr);
}

TEST_P(CApiParityTest, PredictsIdentically) {
  expect_result(weald_forest_predict, forest, cpp.forest.predict(synthetic.x));
  std::vector<std::uint32_t> ids(x.row_count * cpp.forest.tree_count());
  cpp.forest.apply(synthetic.x, ids);
  expect_result(weald_forest_predict_leaf, forest, ids);
  if (is_regression()) return;
  expect_result(weald_forest_predict_proba, forest, cpp.forest.predict_proba(synthetic.x));
  ids.resize(x.row_count * 2);
  cpp.forest.predict_class(synthetic.x, ids);
  expect_result(weald_forest_predict_class, forest, ids);
  std::vector<const char*> labels(ids.size());
  ASSERT_EQ(weald_forest_predict_label(forest, &x, 0, labels.data(), labels.size()), WEALD_OK);
  for (std::size_t index = 0; index < ids.size(); ++index)
    ASSERT_EQ(labels[index], cpp.forest.schema().outputs[index % 2].classes[ids[index]]);
}

TEST_P(CApiParityTest, ScoresIdenticallyOutOfBag) {
  const OutOfBag& expected = cpp.oob.value();
  for (const auto& [get_values, expected_values] :
       {std::pair(&weald_oob_get_predictions, expected.predictions),
        std::pair(&weald_oob_get_probabilities, expected.probabilities),
        std::pair(&weald_oob_get_error_curve, expected.curve)}) {
    const double* values = nullptr;
    std::size_t value_count = 0;
    ASSERT_EQ(get_values(oob, &values, &value_count), WEALD_OK);
    EXPECT_THAT(std::vector(values, values + value_count), AllNear(expected_values, 0));
  }
  const Metrics& metrics = expected.metrics.value();
  for (const MetricDescription& metric : list_metrics()) {
    const std::string name(metric.name);
    std::vector<double> scores(2);
    ASSERT_EQ(weald_oob_get_metric(oob, name.c_str(), scores.data()), WEALD_OK);
    ASSERT_EQ(weald_oob_get_baseline_metric(oob, name.c_str(), &scores[1]), WEALD_OK);
    EXPECT_THAT(scores,
                AllNear({metric.get_value(metrics), metric.get_value(metrics.baseline)}, 0));
  }
  double recall = 0;
  for (std::size_t output_index = 0; const auto& classes : metrics.classes) {
    ASSERT_EQ(weald_oob_get_class_metric(oob, output_index, 1, "recall", &recall), WEALD_OK);
    EXPECT_EQ(recall, classes[1].recall);
    EXPECT_EQ(weald_oob_get_class_metric(oob, output_index++, classes.size(), "recall", &recall),
              WEALD_ERROR_ARGUMENT);
  }
  EXPECT_EQ(weald_oob_get_class_metric(oob, metrics.classes.size(), 0, "recall", &recall),
            WEALD_ERROR_ARGUMENT);
}

TEST_P(CApiParityTest, ExplainsIdentically) {
  std::vector<double> importances(x.column_count);
  std::vector<double> deviations(x.column_count);
  ASSERT_EQ(weald_forest_get_importances(forest, importances.data(), x.column_count), WEALD_OK);
  EXPECT_EQ(importances, cpp.forest.importances());
  ASSERT_EQ(weald_forest_compute_permutation_importances(forest, dataset, 0, importances.data(),
                                                         deviations.data(), x.column_count),
            WEALD_OK);
  const PermutationImportance expected = oob_permutation_importance(cpp.forest, cpp_dataset);
  EXPECT_EQ(importances, expected.mean);
  EXPECT_EQ(deviations, expected.deviation);
  std::vector<double> p_values(x.column_count);
  ASSERT_EQ(weald_forest_compute_corrected_importances(forest, dataset, 3, 4, 0, importances.data(),
                                                       p_values.data(), x.column_count),
            WEALD_OK);
  const CorrectedImportance corrected =
      compute_corrected_importance(cpp.forest, cpp_dataset, {3, 4});
  EXPECT_EQ(importances, corrected.importances);
  EXPECT_EQ(p_values, corrected.p_values);
  weald_explainer* explainer = nullptr;
  ASSERT_EQ(weald_explainer_create(forest, 0, &explainer), WEALD_OK);
  x.stride = std::exchange(x.row_count, 10);
  expect_result(weald_explainer_compute_shap_values, explainer,
                Explainer(cpp.forest).shap_values(synthetic.get_view().slice(0, x.row_count)));
  weald_explainer_free(explainer);
}

INSTANTIATE_TEST_SUITE_P(Tasks, CApiParityTest, testing::Values(0, 3));

}  // namespace
}  // namespace weald::test
