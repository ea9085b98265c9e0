#pragma once

// Chooses how to train within a memory budget. The plan never changes the model.

#include <optional>

#include "train/training_context.hpp"

namespace weald {

struct MemoryPlan {
  std::size_t worker_count = 1;  ///< For training; may be reduced to fit the memory budget.
  std::optional<OutOfCorePlan>
      out_of_core_training{};  ///< Unset if one tree per worker fits in memory.
  std::optional<OutOfCorePlan>
      out_of_core_scoring{};  ///< Unset if the data and all trees fit together.
  bool spills_trees = false;  ///< Whether finished trees must be written to disk.
  double peak_bytes = 0;
  double model_bytes = 0;  ///< Assumes pure-noise targets.
};

/// Results that the caller keeps in memory in addition to the planned forest.
struct RetainedResults {
  double model_bytes = 0;  ///< The size of other forests; spilled if the planned forest is spilled.
  std::size_t oob_count = 0;
  double resident_bytes = 0;  ///< The size of other arrays, which are never spilled.
};

/// Throws MemoryLimitError if no plan fits `context.options.memory`.
MemoryPlan plan_memory(const TrainingContext& context, std::size_t max_worker_count,
                       RetainedResults retained = {});

/// Like plan_memory, for OOB scoring of a trained forest. `mapped_model_bytes` is the forest's size
/// if it is spilled.
std::optional<OutOfCorePlan> plan_oob_scoring(const TrainingContext& context,
                                              std::size_t worker_count,
                                              double mapped_model_bytes = 0);

}  // namespace weald
