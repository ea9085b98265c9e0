#pragma once

// The in-bag rows of one tree, with their statistics.

#include <cstdint>
#include <span>

#include "data/bag_sampler.hpp"
#include "train/statistics/sample_view.hpp"
#include "train/statistics/target_quantizer.hpp"

namespace weald {

class Bag {
 public:
  Bag(const TrainingContext& context, const BagSampler& bag_sampler);

  void sample_rows(std::uint32_t tree_index);

  /// Frees the buffers that only sample_rows() and get_counts() need.
  void release_counts();

  /// The number of times that each row was sampled, saturated at 255 and indexed by original row.
  std::span<const std::uint8_t> get_counts() const { return counts_.span(); }
  const SampleView& get_sample() const { return sample_; }
  /// The distinct in-bag rows, in ascending order.
  const NodeRows& get_rows() const { return rows_; }
  TargetScale get_target_scale() const { return target_scale_; }
  double get_weight() const { return weight_; }

 private:
  void collect_counted_rows(int weight_bits, const auto* counts);
  void collect_rows(std::uint32_t tree_index);
  void collect_weighted_rows();
  void add_labels();

  const TrainingContext& context_;
  const BagSampler& bag_sampler_;
  Buffer<std::uint8_t> counts_;
  Buffer<std::uint32_t> wide_counts_;  ///< Only for real weights or saturated `counts_`.
  Buffer<double> original_weights_;
  Buffer<double> weights_;
  RowBuffer row_buffer_;
  NodeRows rows_;
  SampleView sample_;
  TargetScale target_scale_;
  double weight_ = 0;
};

}  // namespace weald
