#pragma once

// Predicts survival and cumulative hazard curves. A leaf's curves have a step only at its own
// events, so the index grows with the in-bag events, and not as leaves times event times.

#include <cstdint>
#include <span>
#include <vector>

#include "data/bag_sampler.hpp"
#include "data/time_axis.hpp"
#include "model/model.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// Throws OptionError unless `model` is a survival forest with stored targets.
TimeAxis load_time_axis(const Model& model);

class CurveIndex {
 public:
  enum class Curve : std::uint8_t { survival, cumulative_hazard };

  CurveIndex(const Model& model, const ThreadArena& arena);

  /// Writes `values` with shape (n_rows, times.size()). `times` must not contain NaN.
  void predict(const Model& model, FeatureView x, Curve curve, std::span<const double> times,
               double* values, const ThreadArena& arena) const;

 private:
  /// The values of a leaf's curves from one of its event times on.
#pragma pack(push, 4)
  struct Step {
    double event_probability;  ///< 1 minus the Kaplan-Meier estimate, so both curves start at 0.
    double cumulative_hazard;
    std::uint32_t time_index;
  };
#pragma pack(pop)

  struct TreeSteps {
    /// For each leaf payload, its offset into `steps`. The last element is the step count.
    std::vector<std::uint32_t> starts;
    std::vector<Step> steps;  ///< In ascending order of time within each leaf.
  };

  class RowAccumulator;

  static TreeSteps index_tree_steps(const Tree& tree, const BagSampler& bag_sampler,
                                    const TimeAxis& axis);

  std::vector<double> training_times_;
  std::vector<TreeSteps> trees_;
};

}  // namespace weald
