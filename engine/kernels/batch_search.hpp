#pragma once

// Finds the best split of each small node in a batch: a sorting network orders the rows by each
// candidate feature, and a scan scores every threshold. All loops have the same trip count for all
// nodes, so no branch depends on the data.

#include "kernels/batch_prepare.hpp"
#include "kernels/sorting_network.hpp"

namespace weald {
namespace {

/// Builds the sort keys of `Size` rows, and writes them to `sorted_keys` with each lane ascending.
/// `codes` points into a BatchCodes and `payloads` into an array indexed by row, both at the first
/// lane of a SIMD vector.
template <std::uint32_t Size>
[[gnu::noinline]] WEALD_KERNEL void sort_keys(const SearchCode* codes,
                                              const std::uint32_t* payloads, Words* sorted_keys) {
  Words keys[Size];
#pragma GCC unroll 64
  for (std::size_t row = 0; row < Size; row += 2) {
    const auto pair = load_vector<Words>(codes + row * kBatchLanes);
    keys[row] = pair << 16 | load_vector<Words>(payloads + row * kBatchLanes);
    keys[row + 1] =
        (pair & Words(~kPayloadMask)) | load_vector<Words>(payloads + (row + 1) * kBatchLanes);
  }
  sort_lanes(keys);
#pragma GCC unroll 64
  for (std::size_t row = 0; row < Size; ++row) sorted_keys[row] = keys[row];
}

using SortFunction = decltype(&sort_keys<kMaxSmallNodeRows>);

inline SortFunction get_sort_function(std::uint32_t capacity_index) {
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    static constexpr SortFunction kFunctions[] = {sort_keys<kBatchRowCapacities[Index]>...};
    return kFunctions[capacity_index];
  }
  (std::make_index_sequence<kBatchRowCapacityCount>());
}

/// Searches the lanes of one SIMD vector.
template <class Gain, bool HasTargetSums>
class BatchSearcher {
 public:
  BatchSearcher(NodeBatch& batch, std::uint32_t first_lane)
      : batch_(batch),
        lane_(first_lane),
        capacity_(kBatchRowCapacities[batch.capacity_index]),
        sort_(get_sort_function(batch.capacity_index)) {}

  void search_slot(const BatchCandidates& candidates, std::uint32_t slot) {
    const SearchCode* codes = candidates.codes[slot][0][lane_];
    const auto has_missing = load_vector<Words>(&candidates.has_missing[slot][lane_]);
    if (batch_.has_random_thresholds) {
      // Map each non-missing code to `pivot` or `max_code`, so that no other threshold separates
      // non-missing rows.
      const Shorts pivot = repeat_code(load_vector<Words>(&candidates.pivot[slot][lane_]));
      const Shorts max_code = repeat_code(load_vector<Words>(&candidates.max_code[slot][lane_]));
      const Shorts missing_mask = Shorts(0) - repeat_code(has_missing);
      codes = transform_codes(codes, [&](Shorts vector) {
        return blend_lanes(xsimd::min(vector, pivot) == vector, pivot, max_code) &
               ~(cast_bits<Shorts>(vector == Shorts(0)) & missing_mask);
      });
    }
    update_best_split(candidates, slot, find_best_threshold(codes), Words(0));
    if (get_sign_bits(has_missing << 31) == 0) return;
    // Search again with missing values on the right: decrementing wraps their code to the maximum.
    const Shorts decrement = repeat_code(has_missing);
    codes = transform_codes(codes, [&](Shorts vector) { return vector - decrement; });
    update_best_split(candidates, slot, find_best_threshold(codes), has_missing);
  }

 private:
  struct BestThreshold {
    Floats gain;
    Words key;  ///< The sort key of the last row in the left child.
  };

  static Shorts repeat_code(Words codes) { return cast_bits<Shorts>(codes | codes << 16); }

  template <class Transform>
  const SearchCode* transform_codes(const SearchCode* codes, Transform transform) {
    for (std::uint32_t pair = 0; pair < capacity_ / 2; ++pair)
      store_vector(transformed_codes_[pair],
                   transform(load_vector<Shorts>(codes + pair * 2 * kBatchLanes)));
    return transformed_codes_[0][0];
  }

  void update_best_split(const BatchCandidates& candidates, std::uint32_t slot,
                         BestThreshold threshold, Words missing_right) {
    const Words global_slot(candidates.first_slot + slot);
    const Floats penalized_gain =
        threshold.gain * load_vector<Floats>(&candidates.gain_multiplier[slot][lane_]);
    const Words is_better =
        cast_bits<Words>(penalized_gain > load_vector<Floats>(batch_.penalized_gain + lane_)) &
        mask_greater(load_vector<Words>(batch_.candidate_count + lane_), global_slot);
    const auto update = [&]<class Vector>(void* destination, Vector vector) {
      store_vector(destination, blend_lanes(is_better, vector, load_vector<Vector>(destination)));
    };
    update(batch_.penalized_gain + lane_, penalized_gain);
    update(batch_.gain + lane_, threshold.gain);
    update(batch_.best_slot + lane_, global_slot);
    update(batch_.missing_right + lane_, missing_right);
    update(batch_.threshold + lane_, threshold.key >> 16);
    // Local copies, since the compiler assumes that a vector store can change any member.
    SearchCode* const best_codes = batch_.best_codes[0][lane_];
    const SearchCode* const codes = candidates.codes[slot][0][lane_];
    const std::size_t code_count = capacity_ * kBatchLanes;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < code_count; i += 2 * kBatchLanes)
      update(best_codes + i, load_vector<Words>(codes + i));
  }

  /// Returns the best threshold of each lane. Rows with equal codes may be ordered differently in
  /// each sort, but the sums at a threshold are unaffected, since it lies between different codes.
  BestThreshold find_best_threshold(const SearchCode* codes) {
    const bool sorts_weights = has_separate_weights(batch_);
    if (sorts_weights) sort_(codes, &batch_.weights[0][lane_], weight_keys_);
    const std::uint32_t output_count = batch_.rows.output_count;
    const auto scan_output = [&](std::uint32_t index, auto visit) {
      const BatchOutput& output = batch_.outputs[index];
      sort_(codes, &output.payloads[0][lane_], keys_);
      if constexpr (HasTargetSums) {
        scan_target_sums(output, sorts_weights, visit);
      } else {
        scan_classes(output, visit);
      }
    };
    const auto total_weight = load_vector<Floats>(batch_.total_weight + lane_);
    const auto convert_score = [&](std::uint32_t index, Floats score) {
      if constexpr (HasTargetSums) return Gain::convert_score(score, total_weight);
      return score - Gain::score_node(load_vector<Floats>(batch_.outputs[index].total + lane_),
                                      total_weight);
    };
    if (output_count == 1) {
      scan_output(0, [&](std::size_t row, Floats score) { scores_[row] = score; });
      const BestThreshold best = find_max_score();
      return {convert_score(0, best.gain), best.key};
    }
    for (std::size_t row = 0; row < capacity_; ++row) scores_[row] = Floats(0);
    for (std::uint32_t index = 0; index < output_count; ++index)
      scan_output(index, [&](std::size_t row, Floats score) {
        scores_[row] += convert_score(index, score);
      });
    return find_max_score();
  }

  /// A separate loop, since instructions that wait for the divisions would fill the CPU's
  /// scheduler.
  BestThreshold find_max_score() const {
    const std::size_t min_child_row_count = batch_.min_child_row_count;
    // The number of thresholds that are still valid.
    Words remaining_count =
        load_vector<Words>(batch_.row_count + lane_) - Words(2 * min_child_row_count - 1);
    Floats best_score(kInvalidGain);
    Words best_key(0);
    for (std::size_t row = min_child_row_count - 1, end = capacity_ - min_child_row_count;
         row < end; ++row, remaining_count -= Words(1)) {
      const Words is_valid = mask_greater(keys_[row + 1] >> 16, keys_[row] >> 16) &
                             mask_greater(remaining_count, Words(0));
      const Floats score = blend_lanes(is_valid, scores_[row], Floats(kInvalidGain));
      best_key = blend_lanes(score > best_score, keys_[row], best_key);
      best_score = xsimd::max(best_score, score);
    }
    return {best_score, best_key};
  }

  /// Calls add_row(row), which returns the row's weight, for each row. After each row that leaves
  /// at least `min_child_row_count` rows on both sides, calls visit(row, compute_score(left_weight,
  /// right_weight)).
  template <class AddRow, class ComputeScore, class Visitor>
  void scan_rows(AddRow add_row, ComputeScore compute_score, Visitor visit) const {
    const auto total_weight = load_vector<Floats>(batch_.total_weight + lane_);
    const std::uint32_t min_child_row_count = batch_.min_child_row_count;
    const float min_weight = batch_.min_weight;
    Words left_weights(0);
    std::size_t row = 0;
    for (; row + 1 < min_child_row_count; ++row) left_weights += add_row(row);
    for (const std::size_t end = capacity_ - min_child_row_count; row < end; ++row) {
      left_weights += add_row(row);
      const Floats left_weight = convert_to_floats(left_weights);
      const Floats right_weight = total_weight - left_weight;
      Floats gain = compute_score(left_weight, right_weight);
      if (min_weight > 0) {
        gain = blend_lanes(xsimd::min(left_weight, right_weight) >= Floats(min_weight), gain,
                           Floats(kInvalidGain));
      }
      visit(row, gain);
    }
  }

  template <class Visitor>
  void scan_target_sums(const BatchOutput& output, bool sorts_weights, Visitor visit) const {
    const Words* const weight_keys = sorts_weights ? weight_keys_ : keys_;
    const Words weight_mask((1U << batch_.weight_bits) - 1);
    // The sums keep their position in the payload, which NodeBatch::target_scale includes.
    const Words sum_mask = sorts_weights ? Words(kPayloadMask) : Words(kPayloadMask) ^ weight_mask;
    const auto total_sum = load_vector<Floats>(output.total + lane_);
    Words left_sums(0);
    const auto add_row = [&](std::size_t row) {
      left_sums += keys_[row] & sum_mask;
      return weight_keys[row] & weight_mask;
    };
    const auto compute_score = [&](Floats left_weight, Floats right_weight) {
      const Floats left_sum = convert_to_floats(left_sums);
      const Floats right_sum = total_sum - left_sum;
      Gain gain(left_weight, right_weight);
      gain.add_channel(left_sum, right_sum);
      if constexpr (!Gain::kNeedsPositiveSums) return gain.get_score();
      return blend_lanes(xsimd::min(left_sum, right_sum) > Floats(0), gain.get_score(),
                         Floats(kInvalidGain));
    };
    scan_rows(add_row, compute_score, visit);
  }

  /// Sets `left_class_weights_[row]` to the weight of the row's class in rows [0, row], and
  /// `right_class_weights_[row]` to its weight in the later rows. Each pass handles the classes
  /// that are packed in one 32-bit word.
  void count_class_weights(const BatchOutput& output) {
    const int weight_bits = batch_.weight_bits;
    const int field_shift = __builtin_ctz(batch_.class_field_bits);
    const Words weight_mask((1U << weight_bits) - 1);
    const std::size_t row_count = capacity_ - 1;
    for (std::uint32_t word = 0; word < output.class_word_count[lane_ / kIntLanes]; ++word) {
      const auto totals = load_vector<Words>(&output.class_weights[word][lane_]);
      const Words word_start(32 * word);
      Words prefix(0);
      for (std::size_t row = 0; row < row_count; ++row) {
        const Words first_bits =
            ((keys_[row] & Words(kPayloadMask)) >> weight_bits << field_shift) - word_start;
        prefix += shift_lanes<true>(keys_[row] & weight_mask, first_bits);
        const Words left = shift_lanes<false>(prefix, first_bits);
        const Words right = shift_lanes<false>(totals - prefix, first_bits);
        left_class_weights_[row] = word == 0 ? left : left_class_weights_[row] | left;
        right_class_weights_[row] = word == 0 ? right : right_class_weights_[row] | right;
      }
    }
  }

  template <class Visitor>
  void scan_classes(const BatchOutput& output, Visitor visit) {
    count_class_weights(output);
    const Words weight_mask((1U << batch_.weight_bits) - 1);
    const Words field_mask(~0U >> (32 - batch_.class_field_bits));
    Floats left_terms(0);
    auto right_terms = load_vector<Floats>(output.total + lane_);
    const auto add_row = [&](std::size_t row) {
      const Words weights = keys_[row] & weight_mask;
      const Floats weight = convert_to_floats(weights);
      const Floats left = convert_to_floats(left_class_weights_[row] & field_mask);
      const Floats right = convert_to_floats(right_class_weights_[row] & field_mask);
      left_terms += Gain::compute_term_difference(left, left - weight, weight);
      right_terms -= Gain::compute_term_difference(right + weight, right, weight);
      return weights;
    };
    const auto compute_score = [&](Floats left_weight, Floats right_weight) {
      return Gain::score_children(left_terms, left_weight, right_terms, right_weight);
    };
    scan_rows(add_row, compute_score, visit);
  }

  NodeBatch& batch_;
  const std::uint32_t lane_;
  const std::uint32_t capacity_;
  const SortFunction sort_;
  Words keys_[kMaxSmallNodeRows];
  Words weight_keys_[kMaxSmallNodeRows];
  Words left_class_weights_[kMaxSmallNodeRows];
  Words right_class_weights_[kMaxSmallNodeRows];
  Floats scores_[kMaxSmallNodeRows];
  BatchCodes transformed_codes_;
};

template <class Gain, bool HasTargetSums>
[[gnu::noinline]] WEALD_KERNEL void search_all_slots(const BatchCandidates& candidates,
                                                     NodeBatch& batch) {
  for (std::uint32_t lane = 0; lane < batch.active_lane_count; lane += kIntLanes) {
    BatchSearcher<Gain, HasTargetSums> searcher(batch, lane);
    for (std::uint32_t slot = 0; slot < candidates.slot_count; ++slot)
      searcher.search_slot(candidates, slot);
  }
}

WEALD_KERNEL inline void search_batch(const BatchCandidates& candidates, NodeBatch& batch) {
  visit_gain_function<Floats>(batch.gain_function, [&]<class Gain> {
    dispatch_bool(batch.has_target_sums, [&]<bool HasTargetSums> {
      search_all_slots<Gain, HasTargetSums>(candidates, batch);
    });
  });
}

}  // namespace
}  // namespace weald
