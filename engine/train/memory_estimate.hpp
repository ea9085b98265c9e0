#pragma once

// Estimates the sizes in bytes of the arrays that training and out-of-bag scoring allocate.

#include "data/bag_sampler.hpp"
#include "train/training_context.hpp"

namespace weald {

/// The number of spilled trees of a survival forest whose leaves are finished together.
inline constexpr std::size_t kSurvivalBatchTreeCount = 8;

/// The constants in the formulas are the element sizes of the allocated arrays. Tree sizes assume
/// pure-noise targets, which give the largest trees.
class MemoryEstimate {
 public:
  explicit MemoryEstimate(const TrainingContext& context);

  double get_model_bytes() const {
    return tree_count * (packed_tree_bytes_ + survival_tree_bytes_);
  }
  /// Peak bytes of training with one tree per worker and all data resident.
  double get_training_bytes(double worker_count) const;
  double get_scoring_bytes(double worker_count) const;

  /// The bytes that an out-of-core job needs in addition to get_out_of_core_training_bytes() or
  /// get_out_of_core_scoring_bytes().
  double get_out_of_core_base_bytes(double window_bytes) const;
  /// Peak bytes of building one tree at a time in partitions of `partition_row_count` rows. A
  /// `partition_row_count` of 0 disables partitioning.
  double get_out_of_core_training_bytes(double partition_row_count, double worker_count) const;
  double get_out_of_core_scoring_bytes(double batch_row_count) const;

  double row_count;
  double tree_count;
  double bag_row_count = 0;
  double leaf_count = 0;
  double oob_result_bytes = 0;  ///< The size of one OutOfBag and its temporary arrays.

 private:
  void estimate_data(const TrainingContext& context, const BagSampler& bag_sampler);
  void estimate_tree(const TrainingContext& context);
  void estimate_worker(const TrainingContext& context);
  void estimate_training(const TrainingContext& context, const BagSampler& bag_sampler);
  void estimate_scoring(const TrainingContext& context, const BagSampler& bag_sampler);
  void estimate_survival(const TrainingContext& context);

  double base_bytes_ = 0;           ///< Allocated during both training and scoring.
  double resident_data_bytes_ = 0;  ///< Mapped columns and the row-major copy.
  double out_of_core_data_bytes_ = 0;
  double worker_bytes_ = 0;

  double mutable_tree_bytes_ = 0;
  double packed_tree_bytes_ = 0;
  double survival_tree_bytes_ = 0;  ///< The arrays that a survival forest adds to a packed tree.
  double packing_bytes_ = 0;
  double bag_bytes_ = 0;
  double sampling_bytes_ = 0;
  bool may_need_double_precision_ = false;
  double node_bytes_per_row_ = 0;  ///< The size of one row of NodeRows.
  double search_bytes_per_row_ = 0;
  double partition_bytes_per_row_ = 0;

  double scoring_bytes_ = 0;
  double scoring_bytes_per_row_ = 0;
  double scoring_worker_bytes_ = 0;  ///< For each worker after the first.
  double max_scoring_worker_count_ = 1;
};

}  // namespace weald
