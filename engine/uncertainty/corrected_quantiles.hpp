#pragma once

// Conditional quantiles that are calibrated out of bag. The quantile of a row at probability p is
//
//   slope * prediction + Q(h(p)),
//
// where Q is the quantile function of its neighbors' scores, and h is the quantile function of the
// out-of-bag PITs. quantile_calibration.hpp defines these terms.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "predict/tree_visit.hpp"
#include "uncertainty/order_statistics.hpp"
#include "uncertainty/quantile_calibration.hpp"
#include "weald/metrics.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// Whether `model` has out-of-bag rows, or else splits that depend so little on any one row that
/// leaving the row out of its neighbors is enough. Throws if the model has no stored targets.
bool can_correct_quantiles(const Model& model);

class CorrectedQuantiles {
 public:
  /// Requires can_correct_quantiles().
  CorrectedQuantiles(const Model& model, const ThreadArena& arena);

  /// Writes `quantiles` with shape (n_rows, probabilities.size()).
  void predict(const Model& model, FeatureView x, std::span<const double> probabilities,
               double* quantiles, const ThreadArena& arena) const;
  /// The same for the training rows, each from the trees for which it is out of bag. A row that is
  /// in every bag gets NaN.
  void predict_out_of_bag(const Model& model, std::span<const double> probabilities,
                          double* quantiles, const ThreadArena& arena) const;

  /// Empty if the model has no out-of-bag rows.
  const std::optional<OutOfBag>& get_out_of_bag() const { return oob_; }

 private:
  /// What the trees give for a block of rows.
  struct BlockWindows {
    /// Shape (row count, tree count). A tree that did not visit the row has an empty window.
    std::vector<NeighborWindow> windows;
    std::vector<double> prediction_sums;
  };

  CorrectedQuantiles(const Model& model, const PreparedData& data, const ThreadArena& arena);

  void find_target_support(const StoredTargets& stored_targets);
  /// Returns a visitor that writes the quantiles of each block once its last tree is visited.
  TreeVisitor make_visitor(const Model& model, std::span<const double> probabilities,
                           double* quantiles, const ThreadArena& arena) const;
  void write_quantiles(const BlockWindows& block, std::span<const double> pits, double* quantiles,
                       const ThreadArena& arena) const;
  /// The inverse of the PIT. `ranks` holds indices into `distinct_scores_`.
  double compute_score(OrderStatistics& ranks, double pit) const;
  /// Returns the value nearest to `value` that a target can take.
  double project_to_support(double value) const;

  OobMask oob_mask_;
  NeighborIndex neighbor_index_;  ///< Its entries are indices into `distinct_scores_`.
  std::optional<OutOfBag> oob_;
  QuantileCalibration calibration_;
  std::vector<double> distinct_scores_;  ///< Ascending.
  /// Ascending: the distinct targets if `is_discrete_`, and otherwise the smallest and the largest.
  std::vector<double> support_;
  bool is_discrete_ = false;
};

}  // namespace weald
