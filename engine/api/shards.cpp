#include "weald/shards.hpp"

#include <fmt/format.h>

#include <bit>

#include "evaluate/oob_traversal.hpp"
#include "evaluate/out_of_bag.hpp"
#include "evaluate/staged_error_accumulator.hpp"
#include "model/postprocessing.hpp"
#include "model/shards.hpp"
#include "pipeline/postprocessing.hpp"
#include "pipeline/training_pipeline.hpp"
#include "storage/model_file.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// Throws DataError unless the trees of `shard` directly follow the trees counted in
/// `previous_header`.
void check_next_shard(const Model& shard, const Options& options,
                      const VoteBuffer::Header& previous_header) {
  if (previous_header.tree_count > 0 && previous_header.fingerprint != shard.fingerprint)
    throw DataError(
        "the vote buffer was filled from a different dataset; start with a zeroed buffer");
  const auto expected_first_index =
      static_cast<std::uint64_t>(options.first_tree) + previous_header.tree_count;
  const auto end_tree_index = static_cast<std::uint64_t>(options.first_tree + options.trees);
  const std::uint64_t first_tree_index = shard.trees.front().index;
  const std::uint64_t last_tree_index = shard.trees.back().index;
  if (first_tree_index == expected_first_index && last_tree_index < end_tree_index &&
      last_tree_index - first_tree_index + 1 == shard.trees.size())
    return;
  throw DataError(fmt::format(
      "the shard has {} trees with indices {} to {}, expected consecutive indices that "
      "start at {} and are below {}",
      shard.trees.size(), first_tree_index, last_tree_index, expected_first_index, end_tree_index));
}

}  // namespace

std::size_t get_vote_buffer_size(const Dataset& data, const Options& options) {
  options.validate();
  return VoteBuffer::get_prefix_size(options.trees) +
         data.rows() * StagedErrorAccumulator::get_row_size(data.schema());
}

std::optional<OutOfBag> add_out_of_bag_votes(const Forest& shard, const Dataset& data,
                                             const Options& options, std::span<std::byte> votes,
                                             Postprocessing* postprocessing) {
  require_labeled_bags(shard.model(), "compute out-of-bag scores");
  if (const std::size_t expected_size = get_vote_buffer_size(data, options);
      votes.size() != expected_size)
    throw DataError(
        fmt::format("vote buffer size is {}, expected {}", votes.size(), expected_size));
  const Model& model = shard.model();
  check_training_data(model, data.prepared());
  check_same_options(model.options, get_model_hyperparameters(options, data.schema().task),
                     "the shard and the complete forest");
  const VoteBuffer buffer(votes, options.trees);
  const VoteBuffer::Header previous_header = buffer.read_header();
  check_next_shard(model, options, previous_header);
  const bool is_last_shard =
      previous_header.tree_count + model.trees.size() == static_cast<std::size_t>(options.trees);

  Options result_options = options;
  result_options.oob = true;
  Options shard_options = add_oob_requirements(data.prepared(), result_options);
  shard_options.trees = model.options.trees;
  const ThreadArena arena(options.threads);
  const std::optional<OutOfCorePlan> out_of_core_plan =
      plan_oob_scoring(TrainingContext(data.prepared(), shard_options), arena.size());
  std::optional<OutOfBag> oob = score_shard(model, data.prepared(), out_of_core_plan, buffer,
                                            is_last_shard, shard_options.oob_probabilities, arena);
  if (!is_last_shard) return {};
  Postprocessing fitted_postprocessing =
      fit_postprocessing(data.prepared(), result_options, options.trees, oob, arena);
  if (postprocessing != nullptr) *postprocessing = std::move(fitted_postprocessing);
  return oob;
}

Forest attach_postprocessing(const Forest& forest, const Options& options,
                             const Postprocessing& postprocessing) {
  require_labeled_bags(forest.model(), "attach postprocessing");
  options.validate();
  return Forest(
      std::make_shared<Model>(replace_postprocessing(forest.model(), options, postprocessing)));
}

std::vector<Forest> split_for_prediction(const Forest& forest, std::size_t shard_size) {
  const std::vector<std::shared_ptr<Model>> shards = split_model(forest.model(), shard_size);
  return {shards.begin(), shards.end()};
}

Forest view_forest(std::span<const std::byte> bytes, const std::shared_ptr<const void>& owner) {
  if (std::bit_cast<std::uintptr_t>(bytes.data()) % alignof(double) != 0)
    throw DataError(
        "the model bytes must be aligned to 8 bytes; copy them with Forest::from_bytes instead");
  return Forest(std::make_shared<Model>(read_model(bytes, owner)));
}

std::size_t get_memory_size(const Dataset& data) {
  return static_cast<std::size_t>(count_heap_bytes(data.prepared())) +
         data.prepared().mapped_region.size_bytes();
}

}  // namespace weald
