#pragma once

// The score of each sampling unit (a row or a group) in each bag. The covariance of a unit's scores
// with the trees' predictions is the unit's influence on the forest's prediction.

#include <cstdint>
#include <span>
#include <vector>

#include "data/bag_sampler.hpp"
#include "model/model.hpp"

namespace weald {

/// The scores of consecutive units, with a row for each tree. Each column has mean 0.
struct ScoreMatrix {
  std::size_t first_unit;
  std::size_t unit_count;
  std::size_t row_stride;
  float* values;

  float* get_row(std::size_t tree_index) const { return values + tree_index * row_stride; }
};

class BagScores {
 public:
  /// `data` and `options` must reproduce the bags of `model`. It keeps references to `model` and
  /// `data`.
  BagScores(const Model& model, const PreparedData& data, const Options& options);

  std::size_t get_tree_count() const { return model_.trees.size(); }
  /// Includes units of weight 0, whose scores are 0.
  std::size_t get_unit_count() const { return unit_rows_.size(); }
  /// The factor from the sum of squared covariances to the variance of a prediction.
  double get_variance_factor() const;

  /// Fills `scores`. Each call samples every bag.
  void compute_scores(const ScoreMatrix& scores, const ThreadArena& arena) const;

 private:
  void compute_class_fractions();
  /// `class_counts` has the number of samples of each class in each bag.
  void convert_counts(const ScoreMatrix& counts, std::span<const double> class_counts) const;

  const Model& model_;
  const PreparedData& data_;
  BagSampler sampler_;
  std::vector<std::uint32_t> unit_rows_;  ///< The first row of each unit.
  // With shape (n_rows, n_outputs), if balanced class weights determine the bags, or else empty.
  std::vector<std::uint32_t> labels_;
  std::vector<double> class_fractions_;  ///< The row's fraction of the weight of its class.
};

}  // namespace weald
