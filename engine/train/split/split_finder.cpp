#include "train/split/split_finder.hpp"

#include <algorithm>

#include "train/split/random_splitter.hpp"

namespace weald {
namespace {

std::uint32_t get_matrix_width(std::size_t lane_count) {
  return lane_count <= kMaxLanes / 2 ? kMaxLanes / 2 : kMaxLanes;
}

}  // namespace

SplitFinder::SplitFinder(const TrainingContext& context, SplitWorkspace& workspace)
    : context_(context),
      workspace_(workspace),
      splitter_(context, workspace.reader),
      constant_ranges_(context.data.columns.size()) {}

/// Updates `constant_ranges_` for all features, once per tile, whose rows are in cache.
void SplitFinder::record_constant_features(const Input& input) {
  VaryingFeatures& varying_features = workspace_.varying_features;
  const std::uint64_t offset = input.global_row_offset;
  const std::uint32_t row_count = input.rows.row_count;
  if (!varying_features.should_compare_rows(input.sample) ||
      input.sample.storage != SampleStorage::tile || compared_range_.contains(offset))
    return;
  compared_range_ = {offset, offset + row_count};
  varying_features.compare_rows(input.sample, input.rows.sample_indices, row_count);
  for (std::size_t feature = 0; feature < constant_ranges_.size(); ++feature) {
    if (!constant_ranges_[feature].contains(offset) && !varying_features.contains(feature))
      constant_ranges_[feature] = compared_range_;
  }
}

void SplitFinder::add_dense_candidates(const Input& input, FeatureSampler::Sequence& sequence,
                                       std::size_t max_sampled_count) {
  std::array<std::uint32_t, kMaxLanes> features;  // NOLINT(*-member-init)
  std::uint32_t count = 0;
  while (sequence.get_sampled_count() < max_sampled_count && count < kMaxLanes) {
    const ConstantRange& range = constant_ranges_[features[count] = sequence.sample_next()];
    count += static_cast<std::uint32_t>(!range.contains(input.global_row_offset));
  }
  group_.lane_count = count;
  if (count == 0) return;
  group_.matrix.width = get_matrix_width(count);
  workspace_.reader.gather_codes(std::span(features).first(count), group_.matrix);
  CodeRanges ranges;
  context_.kernels.find_code_ranges(group_.matrix, workspace_.reader.has_missing_values(), ranges);
  for (std::uint32_t lane = 0; lane < count; ++lane) {
    group_.candidates[lane] =
        workspace_.reader.make_candidate(features[lane], ranges.min_code[lane],
                                         ranges.min_positive_code[lane], ranges.max_code[lane]);
  }
}

/// Fills `group_` from the front of `features`, and removes the features that it has read.
void SplitFinder::add_sparse_candidates(std::span<const std::uint32_t>& features) {
  const CodeReader& reader = workspace_.reader;
  SparseNode& sparse_node = *reader.get_sparse_node();
  std::uint32_t count = 0;
  for (; !features.empty() && count < kMaxLanes; features = features.subspan(1)) {
    const std::uint32_t feature = features.front();
    __builtin_prefetch(
        &reader.get_column_info(features[std::min<std::size_t>(4, features.size() - 1)]));
    std::vector<SparseNode::Entry>& entries = group_.sparse_entries[count];
    sparse_node.find_entries(feature, entries);
    if (entries.empty()) continue;
    Code min_code = kCodeSentinel;
    Code min_positive_code = kCodeSentinel;
    Code max_code = 0;
    const auto add_code = [&, shift = reader.get_column_info(feature).search_shift](Code code) {
      code = static_cast<Code>(reduce_code(code, shift));
      min_code = std::min(min_code, code);
      min_positive_code = std::min(min_positive_code, code == 0 ? kCodeSentinel : code);
      max_code = std::max(max_code, code);
    };
    for (const SparseNode::Entry entry : entries) add_code(entry.code);
    if (entries.size() < group_.matrix.row_count) add_code(sparse_node.get_zero_code(feature));
    group_.candidates[count++] =
        reader.make_candidate(feature, min_code, std::min(min_positive_code, max_code), max_code);
  }
  group_.lane_count = count;
  group_.unwritten_lane_mask = (1U << count) - 1;
  group_.matrix.width = get_matrix_width(count);
}

void SplitFinder::encode_candidate(const Input& input, std::uint32_t lane) {
  Candidate& candidate = group_.candidates[lane];
  CandidateEncoder& encoder = workspace_.encoder;
  const std::uint32_t row_count = input.rows.row_count;
  const Code code_range = candidate.max_code - candidate.min_code;
  const auto get_codes = [&] {
    group_.write_lane_codes(lane, workspace_.reader);
    return group_.get_lane_codes(lane);
  };
  if (candidate.is_categorical) {
    if (!candidate.is_constant()) {
      workspace_.median_splitter
          ? workspace_.median_splitter->rank_categories(candidate, get_codes(), input.random)
          : encoder.rank_categories(candidate, workspace_.statistics, get_codes(), input.random);
    }
  } else if (row_count <= splitter_.get_max_ranked_rows() && !workspace_.median_splitter &&
             context_.options.splitter == Splitter::best) {
    if (candidate.shift > 0 || code_range >= static_cast<Code>(row_count))
      encoder.rank_codes(candidate, input.rows, get_codes());
  } else if (CandidateEncoder::should_rescale(candidate.shift, code_range, row_count)) {
    encoder.rescale_codes(candidate, input.rows, get_codes());
  }
  if (!candidate.is_constant()) return;
  constant_ranges_[candidate.feature] = {input.global_row_offset,
                                         input.global_row_offset + row_count};
  group_.unwritten_lane_mask &= ~(1U << lane);
}

/// Sets `best_.partition` and `left_bits_` from the codes in `lane` of `group_.matrix`.
void SplitFinder::apply_best_split(std::uint32_t lane) {
  best_.partition =
      context_.kernels.apply_split_rule(group_.matrix, lane, best_.split.rule, left_bits_.data());
}

/// Searches the candidates in `group_`, and updates `best_` if one has a higher priority.
/// Returns true if some candidate is neither constant nor an identifier.
bool SplitFinder::search_group(const Input& input) {
  const std::size_t table_size = workspace_.encoder.get_table_size();
  std::array<ThresholdRequest, kMaxLanes> requests;
  std::size_t varying_count = 0;
  bool has_useful_candidate = false;
  for (std::uint32_t lane = 0; lane < group_.lane_count; ++lane) {
    encode_candidate(input, lane);
    Candidate& candidate = group_.candidates[lane];
    if (candidate.is_constant()) continue;
    requests[varying_count++] = {&candidate, input.random};
    has_useful_candidate |= candidate.gain_multiplier >= kMinUsefulGainMultiplier;
  }
  if (varying_count == 0) return false;
  if (context_.options.splitter == Splitter::random)
    sample_random_thresholds(context_.data, workspace_.reader,
                             std::span(requests).first(varying_count));

  if (const auto result = workspace_.median_splitter
                              ? workspace_.median_splitter->find_best_split(group_, best_.priority)
                              : splitter_.find_best_split(group_, best_.priority)) {
    best_ = {result->priority, group_.candidates[result->lane], result->split};
    if ((group_.unwritten_lane_mask >> result->lane & 1) == 0) apply_best_split(result->lane);
  } else {
    workspace_.encoder.truncate_table(table_size);
  }
  return has_useful_candidate;
}

/// Searches sparse `features` in groups. Returns true if search_group() does for some group.
bool SplitFinder::search_sparse_features(const Input& input,
                                         std::span<const std::uint32_t> features) {
  bool has_useful_candidate = false;
  while (!features.empty()) {
    add_sparse_candidates(features);
    has_useful_candidate |= search_group(input);
  }
  // Applying a split reads every row, so it is deferred until the best split is known.
  if (best_.is_valid() && best_.partition.left_row_count == 0) {
    group_.matrix.width = get_matrix_width(1);
    workspace_.reader.gather_codes({&best_.candidate.feature, 1}, group_.matrix);
    apply_best_split(0);
  }
  return has_useful_candidate;
}

void SplitFinder::search_node(const Input& input, const MonotonicBounds& bounds) {
  if (workspace_.median_splitter) {
    workspace_.median_splitter->set_constraints(input.min_weight, bounds);
  } else {
    workspace_.statistics.set_constraints(input.min_weight, bounds.min_mean, bounds.max_mean);
    splitter_.start_node(workspace_.statistics, input.is_root);
  }
  workspace_.encoder.truncate_table(0);
  best_.priority = {};
  // Every non-constant feature splits two rows with the same gain, and the first sampled wins ties.
  const bool is_one_feature_enough =
      input.rows.row_count == 2 && context_.monotonic_constraints == nullptr;
  const std::size_t max_features = is_one_feature_enough ? 1 : context_.features_per_split;
  FeatureSampler::Sequence sequence(workspace_.feature_sampler, input.random);
  for (bool has_useful_candidate = false;
       !sequence.is_exhausted() &&
       (sequence.get_sampled_count() < max_features || !has_useful_candidate);) {
    const std::size_t max_sampled_count = std::max(max_features, sequence.get_sampled_count() + 1);
    if (SparseNode* const sparse_node = workspace_.reader.get_sparse_node()) {
      has_useful_candidate |=
          search_sparse_features(input, sparse_node->sample_features(sequence, max_sampled_count));
      continue;
    }
    add_dense_candidates(input, sequence, max_sampled_count);
    if (group_.lane_count > 0) has_useful_candidate |= search_group(input);
  }
}

const NodeSplit* SplitFinder::split_node(const Input& input, SubtreeState& state) {
  NodeStatistics& statistics = workspace_.statistics;
  if (workspace_.median_splitter
          ? !workspace_.median_splitter->load_node(input.sample, input.rows)
          : !statistics.load_node(input.sample, input.rows, &state.target_scale))
    return nullptr;
  const std::uint32_t row_count = input.rows.row_count;
  const std::size_t code_count =
      std::size_t{row_count + kPadding} * get_matrix_width(context_.features_per_split);
  if (codes_.size() < code_count) {
    // Bag sizes vary slightly; the extra capacity avoids reallocating for each larger bag.
    codes_.ensure_capacity(code_count + code_count / 32);
    left_bits_.ensure_capacity(codes_.size() / kMaxLanes / 2 + 1);
  }
  group_.matrix = {codes_.data(), row_count, kMaxLanes};
  workspace_.reader.start_node(input.sample, input.rows);
  record_constant_features(input);
  search_node(input, state.bounds);
  if (best_.is_valid() && !statistics.has_row_counts() &&
      std::min(best_.partition.left_row_count, row_count - best_.partition.left_row_count) <
          context_.min_samples_leaf) {
    statistics.load_double_precision();
    search_node(input, state.bounds);
  }
  if (!best_.is_valid()) return nullptr;

  // The search codes are no longer needed, so their buffer serves as scratch.
  context_.kernels.partition_rows(input.rows, left_bits_.data(),
                                  reinterpret_cast<std::uint32_t*>(codes_.data()));
  workspace_.encoder.decode_split(best_.candidate, best_.split.rule.missing_right, best_.partition,
                                  row_count, result_);
  if (best_.split.max_left_code != LaneSplit::kUnknownCode)
    result_.split.max_left_code = best_.split.max_left_code;
  if (best_.split.min_right_code != LaneSplit::kUnknownCode)
    result_.split.min_right_code = best_.split.min_right_code;
  if (!context_.is_regression) result_.split.gain = statistics.convert_gain(best_.split.gain);
  return &result_;
}

}  // namespace weald
