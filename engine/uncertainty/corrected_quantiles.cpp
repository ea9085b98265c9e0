#include "uncertainty/corrected_quantiles.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/dense_ranks.hpp"
#include "evaluate/out_of_bag.hpp"
#include "predict/predictor.hpp"
#include "uncertainty/stored_targets.hpp"

namespace weald {
namespace {

// Bounds the memory of a block's windows to 4 MB.
constexpr std::size_t kMaxBlockWindows = 1 << 19;

/// Replaces each NaN, which marks a row that is in every bag, by the mean of all trees.
void fill_missing_predictions(const Model& model, std::span<double> predictions) {
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    if (!std::isnan(predictions[row])) continue;
    double sum = 0;
    for (const Tree& tree : model.trees)
      sum += tree.values[tree.nodes[tree.row_leaves[row]].payload];
    predictions[row] = sum / static_cast<double>(model.trees.size());
  }
}

}  // namespace

bool can_correct_quantiles(const Model& model) {
  const PreparedData data = load_stored_targets(model);
  return (model.options.splitter == Splitter::random && data.groups.empty()) ||
         BagSampler(data, model.options).has_oob_rows();
}

CorrectedQuantiles::CorrectedQuantiles(const Model& model, const ThreadArena& arena)
    : CorrectedQuantiles(model, load_stored_targets(model), arena) {}

CorrectedQuantiles::CorrectedQuantiles(const Model& model, const PreparedData& data,
                                       const ThreadArena& arena)
    : oob_mask_(model.trees.size()),
      neighbor_index_(model, BagSampler(data, model.options), oob_mask_, arena),
      oob_(score_out_of_bag(model, data, std::nullopt, oob_mask_, false, arena)) {
  std::vector<double> predictions = oob_ ? oob_->predictions : std::vector<double>();
  fill_missing_predictions(model, predictions);
  calibration_ = calibrate_quantiles(model, neighbor_index_, oob_mask_, predictions, arena);
  DenseRanks scores =
      compute_dense_ranks(compute_scores(data.targets, predictions, calibration_.slope));
  neighbor_index_.relabel_entries(scores.ranks, arena);
  distinct_scores_ = std::move(scores.distinct_values);
  find_target_support(*model.stored_targets);
}

void CorrectedQuantiles::find_target_support(const StoredTargets& stored_targets) {
  std::vector<double> targets;
  for (std::size_t row = 0; row < stored_targets.targets.size(); ++row) {
    if (stored_targets.weights.empty() || stored_targets.weights[row] > 0)
      targets.push_back(stored_targets.targets[row]);
  }
  auto [distinct_targets, ranks] = compute_dense_ranks(targets);
  std::vector<std::uint32_t> counts(distinct_targets.size());
  for (const std::uint32_t rank : ranks) ++counts[rank];
  // The fraction of the rows whose target is unique estimates the probability of an unseen target
  // (Good-Turing). Groups may repeat a continuous target, so the estimate does not hold for them.
  constexpr double kMaxUnseenProbability = 0.02;
  is_discrete_ = stored_targets.groups.empty() &&
                 static_cast<double>(std::ranges::count(counts, 1U)) <=
                     kMaxUnseenProbability * static_cast<double>(targets.size());
  support_ = is_discrete_ ? std::move(distinct_targets)
                          : std::vector{distinct_targets.front(), distinct_targets.back()};
}

double CorrectedQuantiles::project_to_support(double value) const {
  value = std::clamp(value, support_.front(), support_.back());
  if (!is_discrete_) return value;
  const auto upper = std::ranges::lower_bound(support_, value);
  return *upper == value || *upper - value <= value - upper[-1] ? *upper : upper[-1];
}

double CorrectedQuantiles::compute_score(OrderStatistics& ranks, double pit) const {
  const std::size_t rank_count = ranks.size();
  const auto select_score = [&](std::size_t index) {
    return distinct_scores_[ranks.select_value(std::min(index, rank_count - 1))];
  };
  if (pit >= 0 && pit <= 1)
    return select_score(static_cast<std::size_t>(pit * static_cast<double>(rank_count)));
  const double min_score = select_score(0);
  const double max_score = select_score(rank_count - 1);
  const double scale = calibration_.get_tail_scale(min_score, max_score);
  return pit < 0 ? min_score + pit * scale : max_score + (pit - 1) * scale;
}

TreeVisitor CorrectedQuantiles::make_visitor(const Model& model,
                                             std::span<const double> probabilities,
                                             double* quantiles, const ThreadArena& arena) const {
  std::vector<double> pits(probabilities.begin(), probabilities.end());
  if (const auto& distribution = calibration_.pit_distribution) {
    for (double& pit : pits) pit = distribution->compute_quantile(pit);
  }
  const auto worker_blocks = std::make_shared<std::vector<BlockWindows>>(arena.size());
  return [=, this, &model, &arena](const RowBlock& block, std::size_t tree_index,
                                   std::span<const LeafAssignment> assignments) {
    const std::size_t tree_count = model.trees.size();
    auto& [windows, prediction_sums] = (*worker_blocks)[block.worker_index];
    if (tree_index == 0) {
      windows.assign(block.row_count * tree_count, {});
      prediction_sums.assign(block.row_count, 0);
    }
    const std::span<const double> values = model.trees[tree_index].values;
    for (const auto [row, leaf, payload] : assignments) {
      windows[row * tree_count + tree_index] = neighbor_index_.get_window(tree_index, payload);
      if (calibration_.slope > 0) prediction_sums[row] += values[payload];
    }
    if (tree_index + 1 < tree_count) return;
    write_quantiles((*worker_blocks)[block.worker_index], pits,
                    quantiles + block.first_row * pits.size(), arena);
  };
}

void CorrectedQuantiles::write_quantiles(const BlockWindows& block, std::span<const double> pits,
                                         double* quantiles, const ThreadArena& arena) const {
  const std::size_t row_count = block.prediction_sums.size();
  const std::size_t tree_count = block.windows.size() / row_count;
  const std::size_t samples_per_tree = neighbor_index_.get_samples_per_tree();
  std::vector<std::uint32_t> ranks(tree_count * samples_per_tree);
  OrderStatistics order_statistics;
  for (std::size_t row = 0; row < row_count; ++row) {
    arena.throw_if_stopped();
    const NeighborWindow* const windows = &block.windows[row * tree_count];
    const NeighborWindow* const next_windows = row + 1 < row_count ? windows + tree_count : windows;
    std::size_t used_tree_count = 0;
    for (std::size_t tree_index = 0; tree_index < tree_count; ++tree_index) {
      neighbor_index_.prefetch_window(tree_index, next_windows[tree_index]);
      if (windows[tree_index].size == 0) continue;
      neighbor_index_.sample_window(tree_index, windows[tree_index],
                                    &ranks[used_tree_count++ * samples_per_tree]);
    }
    if (used_tree_count == 0) {
      quantiles = std::fill_n(quantiles, pits.size(), std::numeric_limits<double>::quiet_NaN());
      continue;
    }
    order_statistics.assign_values(std::span(ranks).first(used_tree_count * samples_per_tree));
    const double shift =
        calibration_.slope * (block.prediction_sums[row] / static_cast<double>(used_tree_count));
    for (const double pit : pits)
      *quantiles++ = project_to_support(shift + compute_score(order_statistics, pit));
  }
}

void CorrectedQuantiles::predict(const Model& model, FeatureView x,
                                 std::span<const double> probabilities, double* quantiles,
                                 const ThreadArena& arena) const {
  visit_trees(model, x, arena, make_visitor(model, probabilities, quantiles, arena),
              kMaxBlockWindows / model.trees.size() + 1);
}

void CorrectedQuantiles::predict_out_of_bag(const Model& model,
                                            std::span<const double> probabilities,
                                            double* quantiles, const ThreadArena& arena) const {
  const TreeVisitor visit = make_visitor(model, probabilities, quantiles, arena);
  arena.parallel_for_ranges(model.training_row_count, kMaxBlockWindows / model.trees.size() + 1,
                            [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
                              std::vector<LeafAssignment> assignments;
                              for (std::size_t tree_index = 0; tree_index < model.trees.size();
                                   ++tree_index) {
                                const Tree& tree = model.trees[tree_index];
                                assignments.clear();
                                for (std::uint32_t row = 0; row < end - begin; ++row) {
                                  const std::uint32_t leaf = tree.row_leaves[begin + row];
                                  if (oob_mask_.is_oob(tree_index, begin + row))
                                    assignments.push_back({row, leaf, tree.nodes[leaf].payload});
                                }
                                visit({worker_index, begin, end - begin}, tree_index, assignments);
                              }
                            });
}

}  // namespace weald
