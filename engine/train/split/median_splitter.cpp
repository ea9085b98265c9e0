#include "train/split/median_splitter.hpp"

#include <algorithm>
#include <bit>

namespace weald {
namespace {

bool is_sent_left(Code key, SplitRule rule) {
  // Decrementing wraps kMissingCode to the maximum.
  const auto decrement = static_cast<std::uint32_t>(rule.missing_right);
  return key - decrement <= rule.threshold - decrement;
}

}  // namespace

MedianSplitter::MedianSplitter(const TrainingContext& context, const CodeReader& reader,
                               CandidateEncoder& encoder, NodeStatistics& statistics)
    : context_(context),
      reader_(reader),
      is_random_(context.options.splitter == Splitter::random),
      node_(context),
      sweep_(context, node_),
      screen_(context, node_),
      category_ranker_(context, node_, encoder, statistics),
      summarizer_(node_),
      small_gaps_(std::size_t{kMaxSmallMedianRows} * context.output_count) {
  small_search_.gaps = small_gaps_.data();
  small_search_.output_count = context.output_count;
}

bool MedianSplitter::load_node(const SampleView& sample, const NodeRows& rows) {
  if (!node_.load_node(sample, rows)) return false;
  rows_ = rows;
  reserve_elements(keys_, rows.row_count);
  reserve_elements(sides_, rows.row_count);
  if (rows.row_count > kMaxSmallMedianRows) return true;
  small_search_.row_count = rows.row_count;
  TargetGap* next_gap = small_gaps_.data();
  for (std::size_t output = 0; output < rows.output_count; ++output)
    node_.for_each_gap(output, [&](const TargetGap& gap) { *next_gap++ = gap; });
  return true;
}

bool MedianSplitter::should_screen_node() const {
  return rows_.row_count > kMaxSmallNodeRows && context_.features_per_split > 1 && !is_random_ &&
         !context_.options.exact;
}

void MedianSplitter::set_constraints(double min_weight, const MonotonicBounds& bounds) {
  limits_ = {node_.get_total_search_weight(), node_.scale_weight(min_weight),
             context_.min_samples_leaf};
  small_search_.limits = limits_;
  sweep_.set_constraints(limits_, bounds);
  category_ranker_.start_node(limits_);
  if (should_screen_node()) screen_.start_node(limits_);
}

/// Returns a key for each row, such that the candidate's possible splits are those between distinct
/// keys. The result is valid until the next call.
std::span<const Code> MedianSplitter::read_keys(const LaneGroup& group, std::uint32_t lane) {
  const Candidate& candidate = group.candidates[lane];
  const std::span keys(keys_.data(), rows_.row_count);
  if (has_unreduced_keys(candidate)) {
    reader_.read_full_codes(candidate.feature, get_sample_indices(rows_), keys.data());
    return keys;
  }
  const LaneCodes codes = group.get_lane_codes(lane);
  for (std::size_t row = 0; row < keys.size(); ++row) keys[row] = codes[row];
  if (!is_random_) return keys;
  const Code min_code = candidate.min_code;
  const Code pivot = candidate.pivot;
  const Code max_code = candidate.max_code;
  for (Code& key : keys) key = key > pivot ? max_code : key < min_code ? kMissingCode : pivot;
  return keys;
}

void MedianSplitter::search_small_node(const LaneGroup& group, std::uint32_t lane_mask,
                                       LaneSplits& splits) {
  SmallMedianSearch& search = small_search_;
  // The random splitter tries its pivot, and the split of the missing values from the others.
  double random_thresholds[2][kMaxLanes] = {};  // NOLINT(*-avoid-c-arrays)
  std::uint32_t missing_mask = 0;
  for (std::uint32_t lanes = lane_mask; lanes != 0; lanes &= lanes - 1) {
    const auto lane = static_cast<std::uint32_t>(std::countr_zero(lanes));
    for (std::size_t row = 0; const Code key : read_keys(group, lane))
      search.keys[row++][lane] = key;
    random_thresholds[0][lane] = group.candidates[lane].pivot;
    missing_mask |= static_cast<std::uint32_t>(group.candidates[lane].has_missing) << lane;
  }
  search.lane_count = std::bit_width(lane_mask);
  search.thresholds = is_random_ ? random_thresholds : search.keys;
  search.threshold_count = !is_random_ ? search.row_count : missing_mask == 0 ? 1 : 2;
  const auto search_lanes = [&](std::uint32_t lanes, bool missing_right) {
    context_.kernels.search_small_median_node(search);
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      if (missing_right && search.best_scores[lane] <= splits[lane].score) continue;
      splits[lane] = {search.best_scores[lane],
                      {static_cast<Code>(search.best_thresholds[lane]), missing_right}};
    }
  };
  search_lanes(lane_mask, false);
  if (missing_mask == 0) return;
  for (std::uint32_t lanes = missing_mask; lanes != 0; lanes &= lanes - 1) {
    for (std::size_t row = 0; row < search.row_count; ++row) {
      double& key = search.keys[row][std::countr_zero(lanes)];
      key = key == kMissingCode ? kCodeSentinel : key;
    }
  }
  search_lanes(missing_mask, true);
}

/// Scores one split in linear time; see median_types.hpp.
KeySplit MedianSplitter::score_rule(LaneCodes codes, SplitRule rule) const {
  // Multiplying by this avoids an unpredictable branch.
  static constexpr std::array kLeftFactors{0.0, 1.0};
  double left_weight = 0;
  std::uint32_t left_count = 0;
  node_.for_each_gap(0, [&](const TargetGap& gap) {
    const auto is_left = static_cast<std::uint32_t>(is_sent_left(codes[gap.row], rule));
    left_weight += gap.weight * kLeftFactors[is_left];
    left_count += is_left;
  });
  const double min_child_weight = std::min(left_weight, limits_.node_weight - left_weight);
  if (min_child_weight < limits_.min_weight ||
      std::min(left_count, rows_.row_count - left_count) < limits_.min_row_count)
    return {};
  double double_gain = 0;
  for (std::size_t output = 0; output < rows_.output_count; ++output) {
    double balance = -left_weight / 2;
    node_.for_each_gap(output, [&](const TargetGap& gap) {
      balance += gap.weight * kLeftFactors[is_sent_left(codes[gap.row], rule) ? 1 : 0];
      double_gain += compute_double_gap_gain(gap, balance);
    });
  }
  return {compute_median_score(double_gain / 2, min_child_weight, limits_), rule};
}

/// Tries the pivot with missing values on either side, and the missing values against the others.
KeySplit MedianSplitter::score_random_lane(const LaneGroup& group, std::uint32_t lane) const {
  const Candidate& candidate = group.candidates[lane];
  const LaneCodes codes = group.get_lane_codes(lane);
  const KeySplit missing_left = score_rule(codes, {candidate.pivot, false});
  if (!candidate.has_missing) return missing_left;
  return std::ranges::max({missing_left, score_rule(codes, {candidate.pivot, true}),
                           score_rule(codes, {kMissingCode, false})},
                          {}, &KeySplit::score);
}

/// Sets `sides_`, and converts `split` to search codes. If it separates rows with equal search
/// codes, increments the search codes of those that go right.
LaneSplit MedianSplitter::apply_split(const LaneGroup& group, std::uint32_t lane,
                                      const KeySplit& split) {
  const auto keys = read_keys(group, lane);
  const auto [threshold, missing_right] = split.rule;
  std::uint8_t* const sides = sides_.data();
  std::uint32_t right_row_count = 0;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const bool is_right = !is_sent_left(keys[row], split.rule);
    sides[row] = static_cast<std::uint8_t>(is_right);
    right_row_count += static_cast<std::uint32_t>(is_right);
  }
  left_row_count_ = rows_.row_count - right_row_count;
  LaneSplit lane_split{.gain = split.score, .rule = split.rule};
  if (!has_unreduced_keys(group.candidates[lane])) return lane_split;
  const LaneCodes codes = group.get_lane_codes(lane);
  const Code search_threshold = codes[std::ranges::find(keys, threshold) - keys.begin()];
  Code min_right_code = kCodeSentinel;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const bool is_greater = keys[row] > threshold;
    min_right_code = std::min(min_right_code, is_greater ? keys[row] : kCodeSentinel);
    if (codes[row] == search_threshold && is_greater) ++codes[row];
  }
  return {split.score, {search_threshold, missing_right}, threshold, min_right_code};
}

/// Fills `splits`, and returns the mask of the lanes that have only an estimated score and no rule.
std::uint32_t MedianSplitter::score_lanes(LaneGroup& group, LaneSplits& splits) {
  const int* const constraints = context_.monotonic_constraints;
  const bool is_small = rows_.row_count <= kMaxSmallMedianRows;
  std::uint32_t lane_mask = 0;
  for (std::uint32_t lane = 0; lane < group.lane_count; ++lane) {
    const Candidate& candidate = group.candidates[lane];
    if (candidate.is_constant()) continue;
    group.write_lane_codes(lane, reader_);
    // Only a sweep computes the children's medians, which a monotonic constraint compares.
    const bool is_constrained = constraints != nullptr && constraints[candidate.feature] != 0;
    if (!is_constrained && (is_small || should_screen_node())) {
      lane_mask |= 1U << lane;
    } else {
      splits[lane] =
          is_random_ && !is_constrained ? score_random_lane(group, lane) : sweep_lane(group, lane);
    }
  }
  if (lane_mask == 0) return 0;
  if (is_small) {
    search_small_node(group, lane_mask, splits);
    return 0;
  }
  const std::array gains = screen_.estimate_gains(group, lane_mask);
  for (std::uint32_t lanes = lane_mask; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    splits[lane] = gains[lane] > 0 ? KeySplit{gains[lane]} : sweep_lane(group, lane);
    lane_mask ^= gains[lane] > 0 ? 0 : 1U << lane;
  }
  return lane_mask;
}

std::optional<HistogramSplitter::Result> MedianSplitter::find_best_split(
    LaneGroup& group, HistogramSplitter::Priority min_priority) {
  LaneSplits splits;
  const std::uint32_t estimated_lane_mask = score_lanes(group, splits);
  std::uint32_t best_lane = kMaxLanes;
  double max_score = min_priority.penalized_gain;
  for (std::uint32_t lane = 0; lane < group.lane_count; ++lane) {
    const double score = splits[lane].score * group.candidates[lane].gain_multiplier;
    best_lane = score > max_score ? lane : best_lane;
    max_score = std::max(max_score, score);
  }
  if (best_lane == kMaxLanes) return {};
  const bool is_estimated = (estimated_lane_mask >> best_lane & 1) != 0;
  const KeySplit split = is_estimated ? sweep_lane(group, best_lane) : splits[best_lane];
  assert(split.score != kNoValidSplitGain);
  return {{best_lane, apply_split(group, best_lane, split), {true, max_score}}};
}

}  // namespace weald
