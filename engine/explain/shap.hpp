#pragma once

// Parallel TreeSHAP over all trees of a model.

#include <map>
#include <vector>

#include "explain/shap_tree.hpp"
#include "util/thread_arena.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// A model's trees with the precomputed data that TreeSHAP needs.
class ShapForest {
 public:
  ShapForest(const Model& model, const ThreadArena& arena);

  const std::vector<double>& get_base_values() const { return base_values_; }
  /// Writes `values` with shape (n_rows, n_features, n_classes or n_outputs).
  void compute_shap_values(const FeatureView& x, double* values, const ThreadArena& arena) const;

 private:
  const Model& model_;
  ShapColumns columns_;
  std::vector<ShapTree> trees_;
  std::map<std::size_t, std::vector<QuadraturePoint>> rules_;  ///< Keyed by point count.
  std::vector<double> base_values_;
};

}  // namespace weald
