#pragma once

// Support for forests that are distributed over several processes. A shard is a forest of
// consecutive trees of a larger forest, such as train() returns if `first_tree` is set.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weald/dataset.hpp"
#include "weald/export.hpp"
#include "weald/forest.hpp"
#include "weald/metrics.hpp"
#include "weald/options.hpp"

namespace weald {

/// The size in bytes of the `votes` argument of add_out_of_bag_votes().
WEALD_API std::size_t get_vote_buffer_size(const Dataset& data, const Options& options);

/// Scores a forest out of bag one shard at a time, with results bit-identical to train()'s.
///
/// `options` describes the complete forest; `options.memory` does not cover `votes` or `shard`.
/// `votes` starts as zeros, is updated by each call, and may be copied to another process that runs
/// the same version. Shards must be added in tree order; the call for the last shard returns the
/// result, and sets `postprocessing` if it is not null. Throws OptionError if every bag holds every
/// row.
WEALD_API std::optional<OutOfBag> add_out_of_bag_votes(const Forest& shard, const Dataset& data,
                                                       const Options& options,
                                                       std::span<std::byte> votes,
                                                       Postprocessing* postprocessing = nullptr);

/// Returns `forest` with the `postprocessing` that add_out_of_bag_votes() fitted for `options`.
WEALD_API Forest attach_postprocessing(const Forest& forest, const Options& options,
                                       const Postprocessing& postprocessing);

/// Splits `forest` into shards that share its nodes, and whose merge() gives the same predictions.
/// The shards have no importances or quantiles. Each shard has one tree, or trees of at most
/// max(`shard_size`, 8 * schema size) bytes in total.
WEALD_API std::vector<Forest> split_for_prediction(const Forest& forest, std::size_t shard_size);

/// Forest::from_bytes without a copy. `owner` must keep `bytes` alive and unchanged. Throws
/// DataError unless `bytes` is aligned to 8 bytes.
WEALD_API Forest view_forest(std::span<const std::byte> bytes,
                             const std::shared_ptr<const void>& owner);

/// The approximate number of bytes that the dataset occupies, including mapped memory.
WEALD_API std::size_t get_memory_size(const Dataset& data);

}  // namespace weald
