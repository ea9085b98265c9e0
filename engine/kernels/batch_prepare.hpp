#pragma once

// Encodes the statistics of a batch of small nodes as the 16-bit payloads of sort keys.

#include "kernels/scan.hpp"

namespace weald {
namespace {

/// The payload of rows past the end of a node. Its upper 16 bits set the code in the sort key to
/// the maximum, so these rows sort last.
inline constexpr std::uint32_t kPaddingPayload = 0xffff0000;
inline constexpr std::uint32_t kPayloadMask = 0xffff;

/// True if the weights are sorted separately from the targets, because a shared payload would have
/// fewer than kMinTargetBits bits for the target.
inline bool has_separate_weights(const NodeBatch& batch) {
  constexpr int kMinTargetBits = 11;
  return batch.has_target_sums && kPayloadBits - batch.weight_bits < kMinTargetBits;
}

/// Copies each node's part of one array of NodeRows into its lane of `destination`, along with the
/// rows that follow the node.
inline void transpose_rows(const NodeBatch& batch, std::size_t array_index,
                           PerLane<std::uint32_t>* destination) {
  const std::uint32_t* const source = batch.rows.sample_indices + array_index * batch.rows.stride;
  const std::uint32_t capacity = kBatchRowCapacities[batch.capacity_index];
  for (std::uint32_t first_lane = 0; first_lane < kBatchLanes; first_lane += kIntLanes) {
    for (std::uint32_t first_row = 0; first_row < capacity; first_row += kIntLanes) {
      Words block[kIntLanes];
      for (std::uint32_t k = 0; k < kIntLanes; ++k)
        block[k] = load_vector<Words>(source + batch.first_row[first_lane + k] + first_row);
      transpose_words(block);
      for (std::uint32_t k = 0; k < kIntLanes; ++k)
        store_vector(&destination[first_row + k][first_lane], block[k]);
    }
  }
}

/// Prepares the lanes of one SIMD vector. On entry, the payloads hold the statistics.
class PayloadEncoder {
 public:
  PayloadEncoder(NodeBatch& batch, std::uint32_t first_lane)
      : batch_(batch),
        lane_(first_lane),
        capacity_(kBatchRowCapacities[batch.capacity_index]),
        weight_bits_(batch.weight_bits),
        row_counts_(load_vector<Words>(batch.row_count + first_lane)) {}

  /// Writes `batch_.weights` and `batch_.total_weight`, and returns each node's total weight.
  Words encode_weights() const {
    Words total(0);
    Words sample_indices(0);
    for (std::uint32_t row = 0; row < capacity_; ++row) {
      const Words valid_row_mask = get_valid_row_mask(row);
      std::uint32_t* const row_indices = &batch_.sample_indices[row][lane_];
      sample_indices = blend_lanes(valid_row_mask, load_vector<Words>(row_indices), sample_indices);
      store_vector(row_indices, sample_indices);
      const Words weights = load_vector<Words>(&batch_.outputs->payloads[row][lane_]) &
                            Words((1U << weight_bits_) - 1);
      total += weights & valid_row_mask;
      store_vector(&batch_.weights[row][lane_],
                   blend_lanes(valid_row_mask, weights, Words(kPaddingPayload)));
    }
    store_vector(batch_.total_weight + lane_, convert_to_floats(total));
    return total;
  }

  void encode_targets() const {
    Words value_range(0);
    Words max_value(0);
    Floats max_sum(1);
    for (std::uint32_t index = 0; index < batch_.rows.output_count; ++index) {
      BatchOutput& output = batch_.outputs[index];
      const auto [min_values, max_values] = find_value_extremes(output);
      value_range = xsimd::max(value_range, max_values - min_values);
      max_value = xsimd::max(max_value, max_values);
      const Words origin = batch_.is_shift_invariant ? min_values : Words(0);
      for (std::uint32_t row = 0; row < capacity_; ++row) {
        const Words values = (load_values(output, row) - origin) & get_valid_row_mask(row);
        const Floats sums = convert_to_floats(values) * convert_to_floats(load_weights(row));
        max_sum = xsimd::max(max_sum, sums);
        store_vector(&output.payloads[row][lane_], sums);
      }
    }
    store_vector(batch_.value_range + lane_, value_range);
    store_vector(batch_.max_value + lane_, max_value);
    // `scale` is the largest power of two for which `max_sum * scale` fits in the payload, so small
    // integers stay exact.
    const int shift = has_separate_weights(batch_) ? 0 : weight_bits_;
    constexpr int kExponentBias = 127;
    constexpr int kMantissaBits = 23;
    const Words exponent = Words(2 * kExponentBias + kPayloadBits - shift - 1) -
                           (cast_bits<Words>(max_sum) >> kMantissaBits);
    const auto scale = cast_bits<Floats>(exponent << kMantissaBits);
    store_vector(batch_.target_scale + lane_, scale * Floats(1 << shift));
    for (std::uint32_t index = 0; index < batch_.rows.output_count; ++index)
      quantize_sums(batch_.outputs[index], scale, shift);
  }

  template <class Gain>
  void encode_labels() const {
    Words max_class(0);
    for (std::uint32_t index = 0; index < batch_.rows.output_count; ++index) {
      BatchOutput& output = batch_.outputs[index];
      const Words output_max_class = assign_class_indices(output);
      max_class = xsimd::max(max_class, output_max_class);
      sum_class_weights<Gain>(output, reduce_vector(output_max_class, kMaximum) + 1);
    }
    store_vector(batch_.value_range + lane_, max_class);
  }

 private:
  struct Extremes {
    Words min_values;
    Words max_values;
  };

  Words get_valid_row_mask(std::uint32_t row) const {
    return mask_greater(row_counts_, Words(row));
  }
  Words load_values(const BatchOutput& output, std::uint32_t row) const {
    return load_vector<Words>(&output.payloads[row][lane_]) >> weight_bits_;
  }
  Words load_weights(std::uint32_t row) const {
    return load_vector<Words>(&batch_.weights[row][lane_]) & Words(kPayloadMask);
  }

  Extremes find_value_extremes(const BatchOutput& output) const {
    Extremes extremes{Words(~0U), Words(0)};
    for (std::uint32_t row = 0; row < capacity_; ++row) {
      const Words valid_row_mask = get_valid_row_mask(row);
      extremes.min_values =
          xsimd::min(extremes.min_values, load_values(output, row) | ~valid_row_mask);
      extremes.max_values =
          xsimd::max(extremes.max_values, load_values(output, row) & valid_row_mask);
    }
    return extremes;
  }

  void quantize_sums(BatchOutput& output, Floats scale, int shift) const {
    const Words kept_bits(kPaddingPayload | ((1U << shift) - 1));
    Words total(0);
    for (std::uint32_t row = 0; row < capacity_; ++row) {
      const auto sums = load_vector<Floats>(&output.payloads[row][lane_]);
      // A positive target must stay positive, for Poisson deviance.
      const auto steps =
          cast_bits<Words>(xsimd::to_int(xsimd::max(sums * scale, xsimd::min(sums, Floats(1)))));
      total += steps << shift;
      store_vector(&output.payloads[row][lane_],
                   steps << shift | (load_vector<Words>(&batch_.weights[row][lane_]) & kept_bits));
    }
    store_vector(output.total + lane_, convert_to_floats(total));
  }

  /// Replaces the labels in `output.payloads` by per-node class indices from 0, and returns the
  /// maximum index. With a single output, the rows are sorted by class and absent classes get no
  /// index.
  Words assign_class_indices(BatchOutput& output) const {
    const bool is_sorted = batch_.rows.output_count == 1;
    Words previous = is_sorted ? load_values(output, 0) : find_value_extremes(output).min_values;
    Words classes(0);
    Words max_class(0);
    for (std::uint32_t row = 0; row < capacity_; ++row) {
      const Words labels = load_values(output, row);
      const Words valid_row_mask = get_valid_row_mask(row);
      if (is_sorted) {
        classes -= mask_greater(labels, previous);
        previous = labels;
      } else {
        classes = labels - previous;
      }
      max_class = xsimd::max(max_class, classes & valid_row_mask);
      store_vector(&output.payloads[row][lane_],
                   ((classes & valid_row_mask) << weight_bits_) |
                       load_vector<Words>(&batch_.weights[row][lane_]));
    }
    return max_class;
  }

  template <class Gain>
  void sum_class_weights(BatchOutput& output, std::uint32_t class_count) const {
    const int field_bits = batch_.class_field_bits;
    const int field_shift = __builtin_ctz(field_bits);
    const std::uint32_t word_count = (class_count * field_bits + 31) / 32;
    output.class_word_count[lane_ / kIntLanes] = word_count;
    Floats terms(0);
    for (std::uint32_t word = 0; word < word_count; ++word) {
      Words class_weights(0);
      for (std::uint32_t row = 0; row < capacity_; ++row) {
        const Words first_bits = (load_values(output, row) << field_shift) - Words(32 * word);
        class_weights += shift_lanes<true>(load_weights(row), first_bits);
      }
      store_vector(&output.class_weights[word][lane_], class_weights);
      for (int shift = 0; shift < 32; shift += field_bits) {
        terms += Gain::compute_class_term(
            convert_to_floats((class_weights >> shift) & Words(~0U >> (32 - field_bits))));
      }
    }
    store_vector(output.total + lane_, terms);
  }

  NodeBatch& batch_;
  const std::uint32_t lane_;
  const std::uint32_t capacity_;
  const int weight_bits_;
  const Words row_counts_;
};

WEALD_KERNEL inline void prepare_batch(NodeBatch& batch) {
  for (std::uint32_t output = 0; output < batch.rows.output_count; ++output)
    transpose_rows(batch, output + 1, batch.outputs[output].payloads);
  transpose_rows(batch, 0, batch.sample_indices);
  std::uint32_t max_weight = 0;
  for (std::uint32_t lane = 0; lane < kBatchLanes; lane += kIntLanes) {
    max_weight |= reduce_vector(PayloadEncoder(batch, lane).encode_weights(), kMaximum);
    store_vector(batch.penalized_gain + lane, Floats(kInvalidGain));
    store_vector(batch.gain + lane, Floats(kInvalidGain));
  }
  // A class weight is at most its node's total weight, so the fields cannot overflow.
  batch.class_field_bits = max_weight < 16      ? 4
                           : max_weight < 256   ? 8
                           : max_weight < 65536 ? 16
                                                : 32;
  for (std::uint32_t lane = 0; lane < kBatchLanes; lane += kIntLanes) {
    const PayloadEncoder encoder(batch, lane);
    if (batch.has_target_sums) {
      encoder.encode_targets();
    } else {
      visit_gain_function<Floats>(batch.gain_function,
                                  [&]<class Gain> { encoder.encode_labels<Gain>(); });
    }
  }
}

}  // namespace
}  // namespace weald
