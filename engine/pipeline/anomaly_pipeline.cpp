#include "pipeline/anomaly_pipeline.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "model/anomaly.hpp"
#include "predict/predictor.hpp"
#include "train/forest_trainer.hpp"
#include "train/tree/isolation_tree_builder.hpp"
#include "util/message_format.hpp"
#include "weald/anomaly.hpp"

namespace weald {
namespace {

/// The values that describe how an isolation tree splits, in the terms of the other tasks.
Options make_isolation_tree_options() {
  return {.max_features = 1, .criterion = Criterion::squared_error, .splitter = Splitter::random};
}

void reject_supervised_options(const Options& options) {
  // `oob` and `scratch` only permit a computation or a file, so they need not be rejected.
  constexpr auto kRunOptions =
      std::to_array<std::string_view>({"trees", "first_tree", "threads", "oob", "scratch"});
  const auto descriptions = options.describe();
  const auto defaults = Options().describe();
  const auto fixed_values = make_isolation_tree_options().describe();
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    const OptionDescription& option = descriptions[i];
    if (option.value == defaults[i].value || option.value == fixed_values[i].value ||
        std::ranges::count(kAnomalyModelOptions, option.name) > 0 ||
        std::ranges::count(kRunOptions, option.name) > 0)
      continue;
    throw OptionError(std::string(option.name), "does not apply to an anomaly forest");
  }
}

/// Rows of weight 0 do not count.
bool has_unequal_weights(std::span<const double> weights) {
  const double max_weight = weights.empty() ? 0 : std::ranges::max(weights);
  return std::ranges::any_of(weights,
                             [=](double weight) { return weight > 0 && weight < max_weight; });
}

std::uint32_t resolve_anomaly_bag_size(const Amount& max_samples, const PreparedData& data) {
  const auto row_count = static_cast<double>(data.row_count - std::ranges::count(data.weights, 0));
  const double requested_size = max_samples.kind == Amount::Kind::all ? kDefaultAnomalyBagSize
                                : max_samples.kind == Amount::Kind::count
                                    ? max_samples.value
                                    : max_samples.value * row_count;
  return static_cast<std::uint32_t>(std::clamp(requested_size, 1.0, row_count));
}

std::vector<double> score_training_rows(const Model& model, const UnlabeledData& data,
                                        const ThreadArena& arena) {
  std::vector<double> scores(model.training_row_count);
  const auto score_rows = [&](FeatureView x, std::size_t first_row, std::size_t thread_count) {
    const StopScope stop_scope(arena.get_stop_token());
    predict_rows(model, x, static_cast<int>(thread_count),
                 [&](std::size_t row, const double* score) { scores[first_row + row] = *score; });
  };
  if (const auto& matrix = data.get_matrix()) {
    score_rows(*matrix, 0, arena.size());
  } else {
    data.for_each_dense_block(
        arena, [&](MatrixView block, std::size_t first_row) { score_rows(block, first_row, 1); });
  }
  return scores;
}

/// The quantile 1 - `contamination` of `scores`, interpolated linearly as by numpy.percentile.
double interpolate_upper_quantile(std::vector<double> scores, double contamination) {
  const double rank = contamination * static_cast<double>(scores.size() - 1);
  const auto upper_score = scores.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(scores, upper_score, std::greater());
  if (upper_score + 1 == scores.end()) return *upper_score;
  const double lower_score = *std::max_element(upper_score + 1, scores.end());
  return *upper_score - (*upper_score - lower_score) * (rank - std::floor(rank));
}

/// The lowest of `scores` that at most the fraction `contamination` of the weight exceeds.
double select_weighted_upper_quantile(std::span<const double> scores,
                                      std::span<const double> weights, double contamination) {
  std::vector<std::pair<double, double>> heap(scores.size());
  for (std::size_t row = 0; row < scores.size(); ++row) heap[row] = {scores[row], weights[row]};
  std::ranges::make_heap(heap);
  double remaining_weight = contamination * std::accumulate(weights.begin(), weights.end(), 0.0);
  for (; heap.size() > 1 && heap.front().second <= remaining_weight; heap.pop_back()) {
    remaining_weight -= heap.front().second;
    std::ranges::pop_heap(heap);
  }
  return heap.front().first;
}

double fit_anomaly_threshold(const Model& model, const UnlabeledData& data, double contamination,
                             const ThreadArena& arena) {
  std::vector<double> scores = score_training_rows(model, data, arena);
  const std::span<const double> weights = data.get_description().weights;
  if (has_unequal_weights(weights))
    return select_weighted_upper_quantile(scores, weights, contamination);
  std::size_t kept_count = 0;
  for (std::size_t row = 0; row < scores.size(); ++row) {
    if (weights.empty() || weights[row] > 0) scores[kept_count++] = scores[row];
  }
  scores.resize(kept_count);
  return interpolate_upper_quantile(std::move(scores), contamination);
}

}  // namespace

Model make_empty_anomaly_model(const UnlabeledData& data, const Options& options) {
  options.validate();
  reject_supervised_options(options);
  const PreparedData& description = data.get_description();
  const std::size_t feature_count = description.schema.features.size();
  check_tree_feature_count(options, feature_count);
  const std::uint32_t bag_size = resolve_anomaly_bag_size(options.max_samples, description);
  Options hyperparameters = make_isolation_tree_options();
  hyperparameters.seed = options.seed;
  hyperparameters.max_features_per_tree = options.max_features_per_tree;
  hyperparameters.max_samples = bag_size;
  // Splits ignore weights, which therefore act through the bags alone. Only a bootstrap samples in
  // proportion to them.
  hyperparameters.bootstrap = has_unequal_weights(description.weights) ||
                              (options.bootstrap && options.max_samples != Amount::all());
  // The depth of a balanced tree, ceil(log2(bag_size)).
  hyperparameters.max_depth = options.max_depth.value_or(std::bit_width((bag_size - 1) | 1));
  return {.shared_schema = description.schema,
          .options = hyperparameters,
          .training_row_count = description.row_count,
          .fingerprint = description.fingerprint,
          .importances = std::vector<std::uint64_t>(feature_count)};
}

void run_anomaly_pipeline(Model& model, const UnlabeledData& data, const Options& options,
                          const ProgressCallback& progress, const std::stop_token& stop) {
  const ThreadArena arena(options.threads, stop);
  Options new_tree_range{
      .trees = options.trees - std::ssize(model.trees),
      .first_tree = model.trees.empty() ? options.first_tree : model.trees.back().index + 1};
  if (new_tree_range.trees < 0) {
    throw OptionError("trees", "is " + format_number(options.trees) +
                                   ", but the forest already has " +
                                   format_number(model.trees.size()));
  }
  if (new_tree_range.trees > 0) new_tree_range.validate();
  const BagSampler bag_sampler(data.get_description(), model.options);
  std::vector<std::optional<IsolationTreeBuilder>> builders(arena.size());
  const auto build_tree = [&](std::uint32_t tree_index, std::size_t worker_index) {
    auto& builder = builders[worker_index];
    return (builder ? *builder
                    : builder.emplace(data, model.options, bag_sampler, arena.get_stop_token()))
        .build_tree(tree_index);
  };
  append_trees(model, build_tree, new_tree_range.first_tree, new_tree_range.trees, arena, progress);
  update_tree_range_options(model);
  set_anomaly_threshold(model, {});
  if (const auto contamination = options.contamination) {
    const double score = fit_anomaly_threshold(model, data, *contamination, arena);
    set_anomaly_threshold(model, {{*contamination, score, model.trees.size()}});
  }
}

}  // namespace weald
