#pragma once

// Training, resource estimates, and extending or merging trained forests.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>

#include "weald/dataset.hpp"
#include "weald/export.hpp"
#include "weald/forest.hpp"
#include "weald/metrics.hpp"
#include "weald/options.hpp"

namespace weald {

struct Progress {
  std::size_t trees_done = 0;
  std::size_t trees = 0;
  std::size_t resumed = 0;  ///< The number of trees loaded from a checkpoint.
};

/// Called after each tree, and once at the start if a checkpoint holds any trees. Calls come from
/// any worker thread, but never concurrently. Returning false makes training throw Cancelled; an
/// exception from the callback propagates to the caller.
using ProgressCallback = std::function<bool(const Progress&)>;

struct TrainResult {
  Forest forest;
  std::optional<OutOfBag> oob;  ///< Absent if Options::oob is false or every bag holds every row.
};

/// The estimated resource use of train(). The sizes assume features that are independent of the
/// target; separable classes give smaller trees.
struct Estimate {
  std::uint64_t memory_bytes = 0;
  std::uint64_t model_bytes = 0;
  /// True if all threads build one tree at a time, to save memory.
  bool trains_out_of_core = false;
  bool spills_trees = false;  ///< True if finished trees are spilled to disk and memory-mapped.
};

/// Throws MemoryLimitError, as train() would at its start, if the job cannot fit.
WEALD_API Estimate estimate(const Dataset& data, const Options& options = {});

/// Throws FileError if the disk lacks space for training and for saving the forest to `output`.
/// If the estimated model size does not fit, it trains one tree to measure the actual size.
WEALD_API void check_disk_space(const Dataset& data, const Options& options,
                                const std::filesystem::path& output);

/// Throws the same DataError as train() if a target is invalid for `options.criterion`.
WEALD_API void check_targets(const Targets& targets, const Options& options);

/// Trains a forest. A request to `stop` throws Cancelled immediately, even while a tree is being
/// built.
WEALD_API TrainResult train(const Dataset& data, const Options& options = {},
                            const ProgressCallback& progress = {},
                            const std::stop_token& stop = {});

/// Extends `forest` to `options.trees` trees. The result is identical to train(data, options).
/// Throws if `data`, or an option that affects the model, differs from the training of `forest`.
/// `calibration` and `decision_threshold` may differ, and are fitted again.
WEALD_API TrainResult add_trees(const Forest& forest, const Dataset& data, const Options& options,
                                const ProgressCallback& progress = {},
                                const std::stop_token& stop = {});

/// Merges forests trained with different `first_tree`, in any order. Throws if `parts` share a tree
/// index, or differ in data or options, or if each was calibrated or thresholded out of bag.
WEALD_API Forest merge(std::span<const Forest> parts);

/// Recomputes the forest's bags and scores `data`, which must be its training data, out of bag.
/// Returns nullopt if every bag holds every row.
WEALD_API std::optional<OutOfBag> out_of_bag(const Forest& forest, const Dataset& data,
                                             bool keep_probabilities = false, int threads = 0,
                                             Bytes memory = {});

/// Whether `data` has the values, targets, weights and groups of training, in the same order.
WEALD_API bool is_training_data(const Forest& forest, const Dataset& data);

/// The instruction set of the kernels in use: "baseline", "avx2", "avx512" or "neon". It is the
/// fastest that the CPU supports, unless the environment variable WEALD_SIMD names another.
WEALD_API std::string_view simd_name();

WEALD_API std::string_view version();

}  // namespace weald
