#pragma once

// Recomputes the bootstrap samples (bags) of a trained forest.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "weald/export.hpp"
#include "weald/forest.hpp"
#include "weald/target.hpp"

namespace weald {

/// The training inputs that bags depend on. They must equal the inputs passed to training.
struct BagInputs {
  Targets targets{};  ///< Needed only if `class_weight` changes which rows are sampled.
  std::span<const double> weights{};
  std::span<const std::int64_t> groups{};
};

/// Recomputes a forest's bags, without the features.
class WEALD_API Bags {
 public:
  explicit Bags(const Forest& forest, const BagInputs& inputs = {});

  /// The number of times each training row was sampled for the tree at `tree_index`.
  std::vector<std::uint32_t> counts(std::size_t tree_index) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace weald
