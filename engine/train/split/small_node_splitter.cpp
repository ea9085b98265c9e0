#include "train/split/small_node_splitter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "train/split/random_splitter.hpp"

namespace weald {
namespace {

// Up to this total of integer weights, different Gini gains differ by at least (14 * 14)^-2. That
// is several times the rounding error of floats, so batch search also satisfies `options.exact`.
constexpr std::uint32_t kMaxExactWeight = 28;

}  // namespace

SmallNodeSplitter::SmallNodeSplitter(const TrainingContext& context, SplitWorkspace& workspace)
    : context_(context),
      workspace_(workspace),
      needs_candidate_encoding_(context.options.splitter == Splitter::random),
      features_(context.features_per_split) {
  for (std::uint32_t feature = 0; feature < context.data.columns.size(); ++feature) {
    const ColumnInfo& column = workspace.reader.get_column_info(feature);
    has_wide_codes_ |= column.search_shift > 0;
    needs_candidate_encoding_ |=
        column.has_missing || column.is_categorical || column.search_shift > 0;
  }
  for (std::uint32_t size = 0; size <= kMaxSmallNodeRows; ++size)
    size_to_queue_[size] =
        std::ranges::lower_bound(kBatchRowCapacities, size) - kBatchRowCapacities;
  for (std::size_t index = 0, min_size = 2; index < queues_.size();
       min_size = kBatchRowCapacities[index++] + 1) {
    queues_[index].ensure_capacity((kMaxQueuedRows + 2 * kMaxSmallNodeRows) / min_size + 1);
    queue_ends_[index] = queues_[index].data();
  }
  // Initialize `features_` to a valid feature index, because the kernels also gather unused slots.
  for (auto& slot_features : features_.span()) std::ranges::fill(slot_features, 0);
  for (auto& multipliers : slots_.gain_multiplier) std::ranges::fill(multipliers, 1.0F);
  batch_.min_child_row_count = context.min_samples_leaf;
  batch_.gain_function = context.criterion.gain_function;
  batch_.has_target_sums = context.has_target_sums;
  batch_.is_shift_invariant = context.criterion.is_shift_invariant;
  batch_.has_random_thresholds = context.options.splitter == Splitter::random;
}

std::uint32_t SmallNodeSplitter::get_max_row_count(const SampleView& sample) const {
  // With several outputs, BatchOutput::class_weights also has fields for absent classes, which
  // limits the class count.
  const auto has_many_classes = [](const Output& output) {
    return output.classes.size() > kMaxSmallNodeRows;
  };
  const PreparedData& data = context_.data;
  if (context_.monotonic_constraints != nullptr || context_.criterion.has_median_leaves ||
      (context_.output_count > 1 && std::ranges::any_of(data.schema.outputs, has_many_classes)))
    return 0;
  if (!sample.weight_encoding.needs_double_precision) return kMaxSmallNodeRows;
  const bool has_small_rational_gains = !context_.is_regression && context_.output_count == 1 &&
                                        sample.weights == nullptr &&
                                        batch_.gain_function == GainFunction::sum_of_squares;
  return has_small_rational_gains && !has_wide_codes_ ? kMaxExactWeight * 2 / 3 : 0;
}

/// Moves up to kBatchLanes nodes from `queues_` to `batch_`, in descending order of queue capacity.
void SmallNodeSplitter::dequeue_batch(const Input& input) {
  batch_.capacity_index = std::bit_width(nonempty_queues_) - 1;
  std::ranges::fill(batch_.first_row, 0);
  std::ranges::fill(batch_.row_count, 0);
  std::ranges::fill(batch_.candidate_count, 0);
  std::uint32_t count = 0;
  while (count < kBatchLanes && !empty()) {
    const std::uint32_t index = std::bit_width(nonempty_queues_) - 1;
    PendingNode* end = queue_ends_[index];
    for (; count < kBatchLanes && end != queues_[index].data(); ++count) {
      const PendingNode& node = results_[count].node = *--end;
      batch_.first_row[count] = node.first_row;
      batch_.row_count[count] = node.row_count;
      pending_row_count_ -= node.row_count;
    }
    queue_ends_[index] = end;
    nonempty_queues_ ^= static_cast<std::uint32_t>(end == queues_[index].data()) << index;
  }
  node_count_ = count;
  lanes_per_node_ = std::min(kBatchLanes / node_count_, context_.features_per_split);
  batch_.active_lane_count = node_count_ * lanes_per_node_;
  for (std::uint32_t lane = 0; lanes_per_node_ > 1 && lane < batch_.active_lane_count; ++lane) {
    batch_.first_row[lane] = results_[lane / lanes_per_node_].node.first_row;
    batch_.row_count[lane] = results_[lane / lanes_per_node_].node.row_count;
  }
  outputs_.resize(context_.output_count);
  batch_.outputs = outputs_.data();
  batch_.rows = input.rows;
  batch_.weight_bits = input.sample.weight_encoding.weight_bits;
  batch_.min_weight = input.min_weight > 0 ? static_cast<float>(std::ceil(input.min_weight)) : 0;
}

/// True if the payloads cannot represent the node in `lane`: its targets are constant or need
/// requantizing, it has too many classes, or `options.exact` needs more precision.
bool SmallNodeSplitter::needs_split_finder(const Input& input, std::uint32_t lane) const {
  constexpr std::uint32_t kMinTargetSteps = 256;
  const std::uint32_t range = batch_.value_range[lane];
  if (context_.options.exact) return batch_.total_weight[lane] > kMaxExactWeight;
  if (!context_.is_regression)
    return range >> (kPayloadBits - input.sample.weight_encoding.weight_bits) != 0;
  return range < kMinTargetSteps ||
         (!batch_.is_shift_invariant && has_dominant_offset(range, batch_.max_value[lane]));
}

/// Distributes the candidates of `first_lane` over its node's lanes, and returns the maximum
/// candidate count per lane.
std::uint32_t SmallNodeSplitter::distribute_candidates(std::uint32_t first_lane) {
  const std::uint32_t count = batch_.candidate_count[first_lane];
  const std::uint32_t count_per_lane = (count + lanes_per_node_ - 1) / lanes_per_node_;
  for (std::uint32_t first = 0, lane = first_lane; first < count; first += count_per_lane, ++lane) {
    batch_.candidate_count[lane] = std::min(count_per_lane, count - first);
    for (std::size_t slot = 0; slot < batch_.candidate_count[lane]; ++slot)
      features_[slot][lane] = features_[first + slot][first_lane];
  }
  return count_per_lane;
}

/// Samples each node's candidates into `features_`, and marks the nodes that need SplitFinder as
/// deferred. Returns the maximum candidate count per lane.
std::uint32_t SmallNodeSplitter::sample_features(const Input& input) {
  const SparseNode* const sparse_node = workspace_.reader.get_sparse_node();
  VaryingFeatures& varying_features = workspace_.varying_features;
  const std::size_t max_features = context_.features_per_split;
  PerLane<std::uint32_t>* const features = features_.data();
  std::uint32_t max_count = 0;
  for (std::uint32_t index = 0, lane = 0; index < node_count_; ++index, lane += lanes_per_node_) {
    const PendingNode& node = results_[index].node;
    results_[index].outcome = needs_split_finder(input, lane) ? Outcome::deferred : Outcome::split;
    if (results_[index].outcome == Outcome::deferred) continue;
    std::uint32_t count = 0;
    const auto sample_varying_features = [&](auto may_vary) {
      FeatureSampler::Sequence sequence(workspace_.feature_sampler, node.random);
      while (sequence.get_sampled_count() < max_features) {
        const std::uint32_t feature = features[count][lane] = sequence.sample_next();
        count += static_cast<std::uint32_t>(may_vary(feature));
      }
    };
    if (node.forced_feature != PendingNode::kNoFeature) {
      features[count++][lane] = node.forced_feature;
    } else if (sparse_node != nullptr) {
      workspace_.reader.start_node(input.sample, get_lane_rows(lane));
      sample_varying_features(
          [=](std::uint32_t feature) { return sparse_node->may_have_entries(feature); });
    } else if (varying_features.should_compare_rows(input.sample)) {
      varying_features.compare_rows(input.sample, input.rows.sample_indices + node.first_row,
                                    node.row_count);
      sample_varying_features(
          [&](std::size_t feature) { return varying_features.contains(feature); });
    } else {
      sample_varying_features([](std::uint32_t) { return true; });
    }
    batch_.candidate_count[lane] = count;
    max_count = std::max(max_count, lanes_per_node_ == 1 ? count : distribute_candidates(lane));
  }
  return max_count;
}

/// Copies `codes` to `slots_.codes`, padded with the node's last code as the kernels require.
void SmallNodeSplitter::write_slot_codes(std::uint32_t slot, std::uint32_t lane, LaneCodes codes) {
  const std::uint32_t last_row = batch_.row_count[lane] - 1;
  const std::uint32_t capacity = kBatchRowCapacities[batch_.capacity_index];
  for (std::uint32_t row = 0; row < capacity; row += 2) {
    slots_.codes[slot][row / 2][lane][0] = codes[std::min(row, last_row)];
    slots_.codes[slot][row / 2][lane][1] = codes[std::min(row + 1, last_row)];
  }
}

void SmallNodeSplitter::gather_codes(const Input& input) {
  CodeReader& reader = workspace_.reader;
  if (input.sample.row_codes != nullptr || reader.get_uniform_columns() != nullptr) {
    return context_.kernels.gather_batch(
        {reader.get_row_codes(input.sample), reader.get_uniform_columns()}, batch_, slots_);
  }
  static_assert(kBatchSlots <= kMaxLanes);
  std::array<SearchCode, std::size_t{kMaxSmallNodeRows} * kMaxLanes>
      codes;                                        // NOLINT(*-member-init)
  std::array<std::uint32_t, kBatchSlots> features;  // NOLINT(*-member-init)
  for (std::uint32_t lane = 0; lane < batch_.active_lane_count; ++lane) {
    const std::uint32_t slot_count = get_slot_count(lane);
    if (slot_count == 0) continue;
    for (std::uint32_t slot = 0; slot < slot_count; ++slot)
      features[slot] = slots_.features[slot][lane];
    reader.start_node(input.sample, get_lane_rows(lane), false);
    reader.gather_codes(std::span(features).first(slot_count),
                        {codes.data(), batch_.row_count[lane], kMaxLanes});
    for (std::uint32_t slot = 0; slot < slot_count; ++slot)
      write_slot_codes(slot, lane, {&codes[slot], kMaxLanes});
  }
}

void SmallNodeSplitter::encode_lane(const Input& input, std::uint32_t lane) {
  CodeReader& reader = workspace_.reader;
  const NodeRows rows = get_lane_rows(lane);
  bool has_statistics = false;
  for (std::uint32_t slot = 0, slot_count = get_slot_count(lane); slot < slot_count; ++slot) {
    Candidate& candidate = candidates_[slot][lane] =
        reader.make_candidate(slots_.features[slot][lane], slots_.min_code[slot][lane],
                              slots_.min_positive_code[slot][lane], slots_.max_code[slot][lane]);
    const bool should_rescale = CandidateEncoder::should_rescale(
        candidate.shift, candidate.max_code - candidate.min_code, rows.row_count);
    if (should_rescale || (candidate.is_categorical && !candidate.is_constant())) {
      std::array<SearchCode, kMaxSmallNodeRows> codes;  // NOLINT(*-member-init)
      for (std::uint32_t pair = 0; pair < kBatchRowCapacities[batch_.capacity_index] / 2; ++pair)
        std::ranges::copy(slots_.codes[slot][pair][lane], &codes[std::size_t{2} * pair]);
      if (should_rescale) {
        reader.start_node(input.sample, rows, false);
        workspace_.encoder.rescale_codes(candidate, rows, {codes.data(), 1});
      } else {
        if (!std::exchange(has_statistics, true))
          workspace_.statistics.load_node(input.sample, rows, nullptr);
        workspace_.encoder.rank_categories(candidate, workspace_.statistics, {codes.data(), 1},
                                           results_[lane / lanes_per_node_].node.random);
      }
      write_slot_codes(slot, lane, {codes.data(), 1});
    }
    slots_.has_missing[slot][lane] = candidate.has_missing ? 1 : 0;
    slots_.gain_multiplier[slot][lane] = candidate.gain_multiplier;
  }
}

void SmallNodeSplitter::sample_thresholds() {
  std::array<ThresholdRequest, kMaxThresholdRequests> requests;  // NOLINT(*-member-init)
  std::size_t count = 0;
  for (std::uint32_t lane = 0; lane < batch_.active_lane_count; ++lane) {
    const Random random = results_[lane / lanes_per_node_].node.random;
    for (std::uint32_t slot = 0, slot_count = get_slot_count(lane); slot < slot_count; ++slot) {
      requests[count] = {&candidates_[slot][lane], random};
      count += static_cast<std::size_t>(!candidates_[slot][lane].is_constant());
    }
  }
  sample_random_thresholds(context_.data, workspace_.reader, std::span(requests).first(count));
  for (std::uint32_t slot = 0; slot < slots_.slot_count; ++slot) {
    for (std::uint32_t lane = 0; lane < batch_.active_lane_count; ++lane) {
      slots_.pivot[slot][lane] = candidates_[slot][lane].pivot;
      slots_.max_code[slot][lane] = candidates_[slot][lane].max_code;
    }
  }
}

void SmallNodeSplitter::encode_candidates(const Input& input) {
  context_.kernels.find_batch_ranges(batch_, slots_);
  for (std::uint32_t slot = 0; slot < slots_.slot_count; ++slot)
    std::ranges::fill(slots_.has_missing[slot], 0);
  for (std::uint32_t lane = 0; lane < batch_.active_lane_count; ++lane) encode_lane(input, lane);
  if (batch_.has_random_thresholds) sample_thresholds();
}

void SmallNodeSplitter::keep_best_candidates() {
  for (std::uint32_t lane = 0; lane < batch_.active_lane_count; ++lane) {
    const std::uint32_t slot = batch_.best_slot[lane] - slots_.first_slot;
    if (slot >= slots_.slot_count) continue;
    if (needs_candidate_encoding_) {
      best_candidates_[lane] = candidates_[slot][lane];
    } else {
      best_candidates_[lane].feature = slots_.features[slot][lane];
    }
  }
}

/// Returns the node's lane with the highest penalized gain. The first lane wins ties, since its
/// features were sampled first.
std::uint32_t SmallNodeSplitter::find_best_lane(std::uint32_t node_index) const {
  if (lanes_per_node_ == 1) return node_index;
  const float* const first = batch_.penalized_gain + std::size_t{node_index} * lanes_per_node_;
  return std::max_element(first, first + lanes_per_node_) - batch_.penalized_gain;
}

/// Handles a node without a valid split. If all its candidates were constant, requeues the node
/// with the next non-constant feature of its sampling sequence as `forced_feature`.
SmallNodeSplitter::Outcome SmallNodeSplitter::retry_with_another_feature(const Input& input,
                                                                         PendingNode node) {
  if (node.forced_feature != PendingNode::kNoFeature) return Outcome::leaf;
  // Without constraints, any non-constant candidate has a valid split.
  const bool may_have_varied = batch_.min_child_row_count > 1 || batch_.min_weight > 0 ||
                               (context_.is_regression && !batch_.is_shift_invariant);
  workspace_.reader.start_node(input.sample,
                               slice_rows(input.rows, node.first_row, node.row_count));
  for (FeatureSampler::Sequence sequence(workspace_.feature_sampler, node.random);
       !sequence.is_exhausted();) {
    const bool was_searched = sequence.get_sampled_count() < context_.features_per_split;
    node.forced_feature = sequence.sample_next();
    if ((was_searched && !may_have_varied) || workspace_.reader.is_constant(node.forced_feature))
      continue;
    if (was_searched) break;
    add_node(node);
    return Outcome::requeued;
  }
  return Outcome::leaf;
}

std::span<const SmallNodeSplitter::Result> SmallNodeSplitter::split_batch(const Input& input) {
  dequeue_batch(input);
  context_.kernels.prepare_batch(batch_);
  workspace_.encoder.truncate_table(0);
  const std::uint32_t max_candidate_count = sample_features(input);
  for (std::uint32_t first = 0; first < max_candidate_count; first += kBatchSlots) {
    slots_.first_slot = first;
    slots_.slot_count = std::min(kBatchSlots, max_candidate_count - first);
    slots_.features = &features_[first];
    gather_codes(input);
    if (needs_candidate_encoding_) encode_candidates(input);
    context_.kernels.search_batch(slots_, batch_);
    keep_best_candidates();
  }
  const auto results = std::span(results_).first(node_count_);
  std::array<std::uint32_t, kBatchLanes> best_lanes;  // NOLINT(*-member-init)
  std::uint32_t lane_mask = 0;
  for (std::uint32_t index = 0; index < node_count_; ++index) {
    Result& result = results[index];
    const std::uint32_t lane = best_lanes[index] = find_best_lane(index);
    if (result.outcome == Outcome::deferred) continue;
    if (batch_.gain[lane] == kNoValidSplitGain) {
      result.outcome = retry_with_another_feature(input, result.node);
    } else if (best_candidates_[lane].gain_multiplier < kMinUsefulGainMultiplier) {
      result.outcome = Outcome::deferred;
    } else {
      lane_mask |= 1U << lane;
    }
  }
  context_.kernels.partition_batch(batch_, lane_mask);
  for (std::uint32_t index = 0; index < node_count_; ++index) {
    Result& result = results[index];
    if (result.outcome != Outcome::split) continue;
    const std::uint32_t lane = best_lanes[index];
    workspace_.encoder.decode_split(best_candidates_[lane], batch_.missing_right[lane] != 0,
                                    batch_.partitions[lane], result.node.row_count, result.split);
    if (context_.is_regression) continue;
    const float scale = batch_.has_target_sums ? batch_.target_scale[lane] : 1;
    result.split.split.gain =
        context_.convert_gain(batch_.gain[lane] / (scale * scale),
                              input.sample.weight_encoding.weight_step, batch_.has_target_sums);
  }
  return results;
}

}  // namespace weald
