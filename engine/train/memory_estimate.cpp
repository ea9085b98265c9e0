#include "train/memory_estimate.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/batch_types.hpp"
#include "model/metric_histograms.hpp"
#include "model/model.hpp"
#include "model/postprocessing.hpp"
#include "train/statistics/sample_view.hpp"
#include "train/tree/mutable_tree.hpp"
#include "util/memory_budget.hpp"
#include "util/weighted_histogram.hpp"
#include "weald/limits.hpp"
#include "weald/metrics.hpp"

namespace weald {
namespace {

/// With pure-noise labels, the number of leaves per in-bag row is about the Gini impurity.
double estimate_leaves_per_row(const TrainingContext& context) {
  const PreparedData& data = context.data;
  if (context.is_regression) return 1;
  std::vector<double> row_counts(context.total_class_count);
  for (const std::uint32_t label : data.labels) ++row_counts[label];
  double impurity = 0;
  for (const double count : row_counts)
    impurity += count / data.row_count * (1 - count / data.row_count);
  // Increase the estimate if weights can make a rare class common, and double it for the random
  // splitter, since about half of its splits have no gain.
  const bool is_weighted =
      !data.weights.empty() || context.options.class_weight.kind != ClassWeight::Kind::none;
  return std::min(1.0, std::max(impurity, is_weighted ? 0.5 : 0) *
                           (context.options.splitter == Splitter::random ? 2 : 1));
}

double get_max_category_count(const Schema& schema) {
  std::size_t count = 0;
  for (const Feature& feature : schema.features) count = std::max(count, feature.categories.size());
  return static_cast<double>(count);
}

/// The size of the histograms, per-class metrics and curves of one out-of-bag result, if a row has
/// nonzero probabilities for `voted_class_count` classes of each output.
double estimate_metric_bytes(const TrainingContext& context, double voted_class_count,
                             double worker_count) {
  constexpr double kMaxCurvePoints = 512;
  const auto row_count = static_cast<double>(context.data.row_count);
  std::size_t histogram_count = 0;
  double class_bytes = 0;
  double bins_per_row = 0;
  for (const Output& output : context.data.schema.outputs) {
    histogram_count += count_histograms(output);
    bins_per_row += std::min(static_cast<double>(count_histograms(output)), voted_class_count);
    const bool has_curves = output.classes.size() <= ClassMetrics::max_curve_class_count;
    class_bytes += static_cast<double>(output.classes.size()) *
                   (2 * sizeof(ClassMetrics) +
                    (has_curves ? sizeof(CurvePoint) * std::min(row_count, kMaxCurvePoints) : 0));
  }
  const double key_count = row_count * bins_per_row / static_cast<double>(histogram_count);
  return class_bytes + HistogramBuilder::estimate_bytes(histogram_count, key_count, worker_count);
}

}  // namespace

MemoryEstimate::MemoryEstimate(const TrainingContext& context)
    : row_count(context.data.row_count), tree_count(static_cast<double>(context.options.trees)) {
  const BagSampler bag_sampler(context.data, context.options);
  bag_row_count = std::max(1.0, row_count * bag_sampler.estimate_in_bag_fraction());
  may_need_double_precision_ = context.options.exact || context.is_regression ||
                               bag_sampler.has_real_weights() ||
                               bag_sampler.is_weighted_bootstrap() || context.min_samples_leaf > 1;
  estimate_data(context, bag_sampler);
  estimate_tree(context);
  estimate_worker(context);
  estimate_training(context, bag_sampler);
  estimate_scoring(context, bag_sampler);
  if (context.data.schema.task == Task::survival) estimate_survival(context);
}

void MemoryEstimate::estimate_data(const TrainingContext& context, const BagSampler& bag_sampler) {
  // Executable pages that are not resident yet, and output buffers.
  constexpr double kOverheadBytes = 2 * kMebibyte;
  const PreparedData& data = context.data;
  double column_bytes = 0;
  double max_column_bytes = 0;
  double value_bytes = 0;
  for (const EncodedColumn& column : data.columns) {
    column_bytes += static_cast<double>(column.get_byte_size());
    value_bytes += static_cast<double>(column.get_byte_size() - column.codes.size());
    max_column_bytes = std::max(max_column_bytes, static_cast<double>(column.get_byte_size()));
  }
  // Count the metadata three times: the model and each copy of PreparedData copy the schema, and
  // saving serializes the schema.
  base_bytes_ =
      kOverheadBytes + 3 * count_metadata_bytes(data) + tree_count * 2 * sizeof(Tree) +
      (bag_sampler.is_weighted_bootstrap() || bag_sampler.has_real_weights() ? 8 * row_count : 0);
  if (should_add_row_codes(data))
    resident_data_bytes_ = row_count * static_cast<double>(data.get_code_bytes_per_row());
  if (!data.mapped_region.is_mapped()) return;
  base_bytes_ += count_row_array_bytes(data);
  resident_data_bytes_ += column_bytes;
  // A read may map a huge page beyond each end of a column. The random splitter searches the
  // distinct values at every node.
  out_of_core_data_bytes_ = std::min(max_column_bytes + 4 * kMebibyte, column_bytes) +
                            (context.options.splitter == Splitter::random ? value_bytes : 0);
}

void MemoryEstimate::estimate_tree(const TrainingContext& context) {
  const Options& options = context.options;
  const double leaves_per_row = estimate_leaves_per_row(context);
  const double rows_per_leaf =
      std::max<double>(context.min_samples_leaf == 1 ? 1 : 1.25 * context.min_samples_leaf,
                       context.min_samples_split / 4.0);
  leaf_count = std::min({bag_row_count * std::min(leaves_per_row, 1 / rows_per_leaf) + 1,
                         std::exp2(std::min(context.max_depth, 64U)),
                         2 * static_cast<double>(options.max_leaf_nodes.value_or(limits::rows))});
  const bool has_impure_leaves =
      context.output_count > 1 || bag_row_count / leaf_count > 1.01 / leaves_per_row;
  const double values_per_leaf =
      context.is_regression ? context.output_count
      : has_impure_leaves   ? std::min<double>(context.total_class_count,
                                             context.output_count * bag_row_count / leaf_count)
                            : 0;
  // A split on a feature with many categories stores up to half of its node's categories.
  const double category_count =
      std::min(get_max_category_count(context.data.schema), bag_row_count);
  const double category_bytes = category_count <= 32
                                    ? 0
                                    : leaf_count * sizeof(ExtendedSplit) +
                                          std::min(leaf_count * category_count, 8 * bag_row_count);
  mutable_tree_bytes_ =
      (leaf_count * (2 * sizeof(MutableNode) + sizeof(MutableSplit) + 8 * values_per_leaf) +
       category_bytes) *
          (context.should_summarize_all_nodes() ? 2 : 1) +
      (context.is_regression ? 8 * leaf_count * values_per_leaf : 0);
  packed_tree_bytes_ =
      leaf_count * (2 * sizeof(Node) + 3 + 8 * values_per_leaf) + category_bytes + 256;
  if (context.criterion.has_median_leaves) {
    // The impurities of all nodes, and in the packed tree the medians of the splits.
    mutable_tree_bytes_ += 32 * leaf_count;
    packed_tree_bytes_ += 8 * leaf_count * (2 + values_per_leaf);
  }
  // Packing allocates lists of the splits, the leaves and the precomputed thresholds. Writing a
  // tree to disk copies the tree.
  packing_bytes_ =
      std::max(mutable_tree_bytes_ + packed_tree_bytes_ + 52 * leaf_count, 3 * packed_tree_bytes_);
}

void MemoryEstimate::estimate_worker(const TrainingContext& context) {
  // The thread's stack, and the queues and arrays of SmallNodeSplitter.
  constexpr double kThreadBytes = kMebibyte / 2;
  const double channel_count =
      context.is_regression
          ? context.output_count + 1
          : std::clamp<double>(context.total_class_count, 1, context.output_count * bag_row_count);
  const double plane_count = may_need_double_precision_ ? channel_count : channel_count / 2 + 1;
  // The root has the largest histograms: a coarse one, and one for exact refinement. Each has up to
  // 258 bins per lane, and as few as 34 with many classes.
  const double bin_count = std::clamp(2 * bag_row_count / channel_count, 32.0, 256.0) + 6;
  const double lane_count = context.features_per_split <= kMaxLanes / 2 ? kMaxLanes / 2 : kMaxLanes;
  const double histogram_bytes =
      plane_count * (8 * bin_count * (lane_count + kMaxLanes) + 2 * kScanScratchBytes);
  const double tile_bytes = static_cast<double>(get_max_tile_rows(context)) *
                            (static_cast<double>(context.data.get_code_bytes_per_row()) +
                             12.0 * (1 + context.output_count));
  worker_bytes_ = kThreadBytes + histogram_bytes + tile_bytes + 64 * channel_count +
                  static_cast<double>(sizeof(BatchOutput)) * context.output_count +
                  (context.data.sparse ? 4 * row_count : 0) +
                  64 * (static_cast<double>(context.data.columns.size()) +
                        context.features_per_split + get_max_category_count(context.data.schema));
}

void MemoryEstimate::estimate_training(const TrainingContext& context,
                                       const BagSampler& bag_sampler) {
  const double output_count = context.output_count;
  const double weight_bytes = bag_sampler.has_real_weights() ? 8 : 0;
  node_bytes_per_row_ = 4 * (1 + output_count);
  bag_bytes_ = row_count * (node_bytes_per_row_ + weight_bytes + (context.data.sparse ? 12 : 0));
  sampling_bytes_ = row_count * (4 + weight_bytes);
  const double lane_count = context.features_per_split <= kMaxLanes / 2 ? kMaxLanes / 2 : kMaxLanes;
  // CategorySorter stores one entry per category and channel, or one per row if that is fewer.
  const double category_entry_count =
      get_max_category_count(context.data.schema) *
      static_cast<double>(get_prediction_width(context.data.schema) + 1);
  const double increment_bytes = context.is_regression ? 8 * (1 + output_count) : 12 * output_count;
  // Search codes, increments, and the rows that exact refinement selects and sorts.
  search_bytes_per_row_ = 2 * lane_count + increment_bytes + 4 +
                          (context.options.exact ? 8 * lane_count + 12 : lane_count + 1) +
                          48 * std::min(1.0, category_entry_count / bag_row_count);
  if (context.criterion.has_median_leaves) {
    // Search codes, sorted targets, the arrays of a sweep and of screening, and category scores.
    search_bytes_per_row_ = 2 * lane_count + 96 + 29 * output_count +
                            (category_entry_count > 0 ? 12 + 16 * output_count : 0) +
                            48 * std::min(1.0, category_entry_count / bag_row_count);
  }
  const auto wide_column_count = static_cast<double>(
      std::ranges::count_if(context.data.columns, &EncodedColumn::has_wide_codes));
  // The tasks below the partition's root copy their rows.
  partition_bytes_per_row_ = static_cast<double>(context.data.get_code_bytes_per_row()) +
                             4 * wide_column_count + weight_bytes +
                             (context.is_regression ? 8 * output_count : 0) +
                             3 * node_bytes_per_row_ + 2 * mutable_tree_bytes_ / bag_row_count;
}

void MemoryEstimate::estimate_scoring(const TrainingContext& context,
                                      const BagSampler& bag_sampler) {
  const Options& options = context.options;
  const PreparedData& data = context.data;
  const bool has_oob_scoring = options.oob && bag_sampler.has_oob_rows();
  base_bytes_ += (has_oob_scoring ? tree_count * (row_count / 8 + 128) : 0) +
                 (options.quantiles ? (4 * tree_count + 24) * row_count : 0);
  if (!has_oob_scoring && !options.quantiles && data.schema.task != Task::survival) return;
  const auto values_per_prediction = static_cast<double>(get_prediction_width(data.schema));
  const double confusion_bytes = context.is_regression
                                     ? 0
                                     : 64 * std::min(values_per_prediction * values_per_prediction,
                                                     row_count * context.output_count);
  // A leaf votes for at most one class per row. Calibration leaves no probability at 0.
  const double voted_class_count = needs_oob_postprocessing(options)
                                       ? values_per_prediction
                                       : 1 + tree_count * bag_row_count / leaf_count;
  const double metric_bytes = estimate_metric_bytes(context, voted_class_count, 1);
  oob_result_bytes = confusion_bytes + metric_bytes +
                     row_count * ((context.is_regression ? 16.0 : 24.0) * context.output_count +
                                  (options.oob_probabilities ? 8 * values_per_prediction : 0));
  scoring_worker_bytes_ = estimate_metric_bytes(context, voted_class_count, 2) - metric_bytes;
  max_scoring_worker_count_ = static_cast<double>(ThreadArena(options.threads).size());
  // Sparse rows are scored with all trees resident.
  scoring_bytes_ = oob_result_bytes + row_count * (4 + 4.0 * context.output_count) +
                   (data.sparse ? get_model_bytes() : 0);
  // Fitting appends 16 bytes for each row and output, and 2 for each class, to growing vectors.
  if (needs_oob_postprocessing(options))
    scoring_bytes_ += 3 * row_count * (16.0 * context.output_count + 2 * values_per_prediction);
  const auto feature_count = static_cast<double>(data.sparse ? 0 : data.columns.size());
  const bool has_missing = std::ranges::any_of(data.columns, &EncodedColumn::has_missing);
  scoring_bytes_per_row_ =
      feature_count * ((data.has_double_values() ? 8 : 4) + (has_missing ? 12 : 4)) +
      8 * values_per_prediction + 48;
  // A block of sparse rows may be transposed.
  if (data.sparse)
    scoring_bytes_per_row_ += 12 * static_cast<double>(data.sparse->csr.indices.size()) / row_count;
}

/// Finishing the leaves and out-of-bag scoring run one after the other, so the larger one counts.
void MemoryEstimate::estimate_survival(const TrainingContext& context) {
  // Each row's leaf, and each leaf's risk.
  survival_tree_bytes_ = 4 * row_count + 8 * leaf_count;
  // The time axis, a bag, and a batch of spilled trees with one serialized copy.
  const double finishing_bytes =
      36 * row_count + 16 * leaf_count + 3 * packed_tree_bytes_ +
      (std::min<double>(tree_count, kSurvivalBatchTreeCount) + 2) * survival_tree_bytes_;
  // The stored targets, the scored rows, their time axis, and the sort of their risks.
  const double concordance_bytes = (context.options.oob ? 128 : 24) * row_count;
  scoring_bytes_ = std::max(finishing_bytes, scoring_bytes_ + concordance_bytes);
  scoring_worker_bytes_ += 12 * row_count + 16 * leaf_count;
}

double MemoryEstimate::get_training_bytes(double worker_count) const {
  const double tree_bytes = bag_bytes_ + sampling_bytes_ + bag_row_count * search_bytes_per_row_ +
                            mutable_tree_bytes_ + 3 * packed_tree_bytes_ + 24 * leaf_count;
  return base_bytes_ + resident_data_bytes_ + worker_count * worker_bytes_ +
         std::min(worker_count, tree_count) * tree_bytes + 2 * mutable_tree_bytes_;
}

double MemoryEstimate::get_scoring_bytes(double worker_count) const {
  const double block_bytes = std::max(24 * kMebibyte, 64 * scoring_bytes_per_row_);
  return base_bytes_ + resident_data_bytes_ + scoring_bytes_ +
         (worker_count - 1) * scoring_worker_bytes_ +
         std::min(row_count * scoring_bytes_per_row_, worker_count * block_bytes);
}

double MemoryEstimate::get_out_of_core_base_bytes(double window_bytes) const {
  return base_bytes_ + out_of_core_data_bytes_ + window_bytes;
}

double MemoryEstimate::get_out_of_core_training_bytes(double partition_row_count,
                                                      double worker_count) const {
  const double root_bytes =
      bag_bytes_ +
      std::max(sampling_bytes_, bag_row_count * (search_bytes_per_row_ + 2 * node_bytes_per_row_));
  if (partition_row_count == 0)
    return worker_bytes_ + std::max(packing_bytes_, root_bytes + mutable_tree_bytes_);
  // Each depth level of a subtree may run on a different worker, which allocates search buffers for
  // half as many rows as the previous level.
  const double bytes_per_row =
      partition_bytes_per_row_ + (1 + std::log2(worker_count) / 2) * search_bytes_per_row_;
  const double partition_bytes =
      bag_bytes_ + node_bytes_per_row_ * bag_row_count + mutable_tree_bytes_ +
      std::min(partition_row_count, 1.01 * bag_row_count) * bytes_per_row;
  const double top_bytes =
      partition_row_count < bag_row_count ? root_bytes : bag_bytes_ + sampling_bytes_;
  return std::max(worker_bytes_ + std::max(packing_bytes_, top_bytes),
                  worker_count * worker_bytes_ + partition_bytes);
}

double MemoryEstimate::get_out_of_core_scoring_bytes(double batch_row_count) const {
  const double worker_count = std::clamp(std::floor(batch_row_count / kMinRowsPerScoringWorker),
                                         1.0, max_scoring_worker_count_);
  return scoring_bytes_ + (worker_count - 1) * scoring_worker_bytes_ + packed_tree_bytes_ +
         batch_row_count * scoring_bytes_per_row_;
}

}  // namespace weald
