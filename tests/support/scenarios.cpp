#include "support/scenarios.hpp"

#include <array>

namespace weald::test {

// NOLINTNEXTLINE(readability-function-size): it is a flat table.
std::vector<Scenario> make_scenarios() {
  const ClassWeight explicit_weights = ClassWeight::given({{"0", 0.3}, {"2", 4}});
  std::vector<Scenario> scenarios{
      {"two_classes", {.row_count = 6000}, {}},
      {"many_classes", {.row_count = 2500, .class_count = 40}, {}},
      {"wide", {.row_count = 150, .numeric_count = 200, .class_count = 3}, {}},
      {"wide_codes", {.row_count = 70000, .numeric_count = 2}, {.max_depth = 4}},
      {"regression",
       {.row_count = 5000, .numeric_count = 11, .class_count = 0},
       {.min_samples_leaf = 5}},
      {"exact_classification",
       {.row_count = 1500, .class_count = 3, .missing_fraction = 0.1},
       {.exact = true}},
      {"exact_regression", {.row_count = 1500, .class_count = 0}, {.exact = true}},
      {"subspaces", {.numeric_count = 12}, {.max_features = 2, .max_features_per_tree = 0.5}},
      {"pasting", {}, {.max_samples = 0.5, .bootstrap = false, .min_samples_split = 9}},
      {"hard_voting", {.class_count = 3}, {.max_depth = 3, .voting = Voting::hard}},
      {"missing", {.row_count = 5000, .missing_fraction = 0.2}, {}},
      {"categories", {.row_count = 900, .categorical_count = 2, .missing_fraction = 0.1}, {}},
      {"many_categories",
       {.row_count = 3000, .categorical_count = 1, .category_count = 400, .class_count = 0},
       {}},
      {"categories_and_classes",
       {.row_count = 900, .categorical_count = 2, .category_count = 40, .class_count = 5},
       {}},
      {"weighted_bootstrap", {.is_weighted = true}, {}},
      {"weighted_pasting",
       {.class_count = 0, .is_weighted = true},
       {.max_samples = 200, .bootstrap = false, .min_weight_fraction_leaf = 0.02}},
      {"groups", {.is_weighted = true, .group_count = 30}, {.max_samples = 0.8}},
      {"class_weight", {.class_count = 3}, {.class_weight = explicit_weights}},
      {"balanced", {.class_count = 4}, {.class_weight = ClassWeight::balanced()}},
      {"balanced_subsample",
       {.class_count = 4},
       {.class_weight = ClassWeight::balanced_subsample()}},
      {"extra_trees",
       {.row_count = 900, .categorical_count = 1, .missing_fraction = 0.1},
       {.splitter = Splitter::random}},
      {"extra_trees_regression",
       {.row_count = 900, .numeric_count = 10, .class_count = 0},
       {.splitter = Splitter::random}},
      {"entropy", {.row_count = 900, .class_count = 4}, {.criterion = Criterion::entropy}},
      {"poisson", {.row_count = 900, .class_count = 0}, {.criterion = Criterion::poisson}},
      {"absolute_error",
       {.row_count = 900, .categorical_count = 1, .class_count = 0, .missing_fraction = 0.1},
       {.min_samples_leaf = 3, .criterion = Criterion::absolute_error}},
      {"absolute_error_extra_trees",
       {.class_count = 0, .output_count = 2, .missing_fraction = 0.1, .is_weighted = true},
       {.max_samples = 200,
        .bootstrap = false,
        .criterion = Criterion::absolute_error,
        .splitter = Splitter::random}},
      {"multi_output_classification",
       {.categorical_count = 1, .class_count = 3, .output_count = 3},
       {}},
      {"multi_output_regression",
       {.categorical_count = 1, .class_count = 0, .output_count = 2},
       {}},
      {"monotonic_classification", {.row_count = 900}, {.monotonic_cst = {1, -1, 0, 0, 1}}},
      {"monotonic_regression",
       {.row_count = 900, .class_count = 0, .missing_fraction = 0.1},
       {.monotonic_cst = {1, 0, -1, 0, 0}}},
      {"best_first", {.row_count = 900, .class_count = 3}, {.max_leaf_nodes = 25}},
      {"pruned",
       {.row_count = 900, .categorical_count = 1, .class_count = 0},
       {.min_impurity_decrease = 1e-4, .ccp_alpha = 0.003}},
  };
  for (Scenario& scenario : scenarios) {
    scenario.options.trees = 9;
    scenario.options.oob_probabilities = true;
    scenario.options.quantiles = scenario.name == "many_categories" ||
                                 scenario.name == "absolute_error" ||
                                 scenario.name == "weighted_pasting";
  }
  return scenarios;
}

std::string serialize_results(const Scenario& scenario, int thread_count) {
  const SyntheticDataset synthetic(scenario.spec);
  Options options = scenario.options;
  options.threads = thread_count;
  const Dataset data = synthetic.make_dataset(thread_count);
  const auto [forest, oob_result] = train(data, options);

  std::string bytes;
  const auto append_bytes = [&](const auto& range) {
    for (const std::byte byte : std::as_bytes(std::span(range))) bytes += static_cast<char>(byte);
  };
  const OutOfBag& oob = oob_result.value();
  const Metrics metrics = oob.metrics.value_or(Metrics());
  append_bytes(forest.to_bytes());
  append_bytes(forest.importances());
  append_bytes(oob.predictions);
  append_bytes(oob.probabilities);
  append_bytes(std::array{metrics.error, metrics.log_loss, metrics.rmse, metrics.r2});
  const std::size_t class_count = forest.class_count();
  std::vector<double> results(synthetic.x.rows *
                              (class_count > 0 ? class_count : synthetic.spec.output_count));
  class_count > 0 ? forest.predict_proba(synthetic.x, results, thread_count)
                  : forest.predict(synthetic.x, results, thread_count);
  append_bytes(results);
  append_bytes(oob.curve);
  if (oob.metrics) {
    const PermutationImportance importance = oob_permutation_importance(forest, data, thread_count);
    append_bytes(importance.mean);
    append_bytes(importance.deviation);
  }
  const MatrixView first_rows = synthetic.get_view().slice(0, 9);
  results.resize(first_rows.rows() * first_rows.columns() * (results.size() / synthetic.x.rows));
  Explainer(forest, thread_count).shap_values(first_rows, results, thread_count);
  append_bytes(results);
  if (options.quantiles) {
    results.resize(2 * synthetic.x.rows);
    Quantiles(forest, thread_count)
        .predict(synthetic.x, std::array{0.1, 0.7}, results, thread_count);
    append_bytes(results);
    Intervals(forest, thread_count).predict(synthetic.x, 0.8, results, thread_count);
    append_bytes(results);
  }
  return bytes;
}

std::vector<const char*> list_other_simd_names() {
  if (simd_name() == "avx512") return {"baseline", "avx2"};
  if (simd_name() == "avx2") return {"baseline"};
  return {};
}

}  // namespace weald::test
