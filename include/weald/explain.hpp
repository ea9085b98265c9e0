#pragma once

// Model explanation: importances, SHAP values and partial dependence. No result depends
// on `threads`, where 0 uses every usable core. A request to `stop` makes a call throw Cancelled.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "weald/dataset.hpp"
#include "weald/export.hpp"
#include "weald/forest.hpp"
#include "weald/train.hpp"

namespace weald {

/// For each feature, the increase in a tree's error when the feature is permuted among the tree's
/// out-of-bag rows. The error is the misclassification rate, or the mean squared error.
struct PermutationImportance {
  std::vector<double> mean;       ///< The mean over trees.
  std::vector<double> deviation;  ///< The standard deviation between trees.
  std::size_t trees = 0;          ///< The number of trees with out-of-bag rows.
};

/// Throws unless `data` is the forest's training data. `memory` is a limit like Options::memory.
/// Only the first `max_tree_count` trees are used; 0 uses all.
WEALD_API PermutationImportance oob_permutation_importance(
    const Forest& forest, const Dataset& data, int threads = 0, const std::stop_token& stop = {},
    Bytes memory = {}, const ProgressCallback& progress = {}, std::size_t max_tree_count = 0);

struct CorrectedImportanceOptions {
  /// The number of row permutations. With 1, p-values come from the negative importances of other
  /// features. 0 chooses by the feature count.
  std::int64_t permutation_count = 0;
  /// The number of trees to train for each permutation. 0 is 100, or 2,000 for one permutation.
  std::int64_t tree_count = 0;
  // The following fields are as in Options.
  int threads = 0;
  Bytes memory{};
  std::string scratch{};
};

/// Bias-corrected impurity importance (actual impurity reduction).
struct CorrectedImportance {
  /// For each feature, its fraction of the total impurity decrease, minus that of a copy with
  /// permuted rows. Noise scores 0 on average.
  std::vector<double> importances;
  /// For the null hypothesis that the feature is independent of the targets and the other features.
  std::vector<double> p_values;
  std::size_t permutation_count = 0;
  std::size_t tree_count = 0;  ///< For each permutation.
};

/// Trains temporary forests with the options of `forest` on `data` and permuted copies of its
/// features. Throws unless `data` is the forest's training data.
WEALD_API CorrectedImportance compute_corrected_importance(
    const Forest& forest, const Dataset& data, const CorrectedImportanceOptions& options = {},
    const ProgressCallback& progress = {}, const std::stop_token& stop = {});

/// Exact path-dependent SHAP values. It is immutable, cheap to copy and thread-safe.
class WEALD_API Explainer {
 public:
  explicit Explainer(const Forest& forest, int threads = 0);

  /// The trees' mean prediction over their bags: a probability for each class, or a value for each
  /// output. A row's SHAP values sum to its prediction minus the base values.
  const std::vector<double>& base_values() const;

  /// Writes `values` with shape (n_rows, n_features, base_values().size()).
  void shap_values(FeatureView x, std::span<double> values, int threads = 0,
                   const std::stop_token& stop = {}) const;
  std::vector<double> shap_values(FeatureView x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// For each row of `points`, the mean prediction over the `background` rows with their `features`
/// set to that point's values. The result has shape (n_points, n_classes), or (n_points, n_outputs)
/// in regression.
WEALD_API std::vector<double> partial_dependence(const Forest& forest, MatrixView background,
                                                 std::span<const std::size_t> features,
                                                 MatrixView points, int threads = 0);

}  // namespace weald
