#pragma once

// Out-of-bag predictions and metrics.

#include <optional>

#include "data/bag_sampler.hpp"
#include "data/oob_mask.hpp"
#include "data/out_of_core_plan.hpp"
#include "data/prepared_data.hpp"
#include "evaluate/vote_buffer.hpp"
#include "model/model.hpp"
#include "weald/metrics.hpp"

namespace weald {

/// Returns nullopt if every bag contains every row. Masks missing from `oob_mask` are recomputed.
std::optional<OutOfBag> score_out_of_bag(const Model& model, const PreparedData& data,
                                         const std::optional<OutOfCorePlan>& out_of_core_plan,
                                         OobMask& oob_mask, bool keep_probabilities,
                                         const ThreadArena& arena);

/// Scores the first `stage_tree_counts[i]` trees of `model` for each i; the counts must be
/// ascending. If `vote_buffer` is not null, the results include the votes that it holds, and the
/// votes of `model` are added to it.
std::vector<OutOfBag> score_stages(const Model& model, const PreparedData& data,
                                   const std::optional<OutOfCorePlan>& out_of_core_plan,
                                   const BagSampler& bag_sampler, OobMask& oob_mask,
                                   std::span<const std::size_t> stage_tree_counts,
                                   bool keep_probabilities, const ThreadArena& arena,
                                   const VoteBuffer* vote_buffer = nullptr);

/// Adds the votes of `shard` to `vote_buffer`. Returns the complete forest's result if
/// `is_last_shard`, and nullopt otherwise.
std::optional<OutOfBag> score_shard(const Model& shard, const PreparedData& data,
                                    const std::optional<OutOfCorePlan>& out_of_core_plan,
                                    const VoteBuffer& vote_buffer, bool is_last_shard,
                                    bool keep_probabilities, const ThreadArena& arena);

}  // namespace weald
