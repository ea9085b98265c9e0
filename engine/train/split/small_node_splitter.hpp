#pragma once

// Exact split search for batches of nodes with at most kMaxSmallNodeRows rows. Most nodes of an
// unpruned tree are that small, and a histogram's fixed cost and unpredictable branches would
// dominate their search time.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "train/split/split_workspace.hpp"
#include "train/tree/pending_node.hpp"

namespace weald {

/// Queues nodes by size, and passes them to the batch kernels with one node per SIMD lane. A node's
/// result does not depend on the other nodes in its batch.
class SmallNodeSplitter {
 public:
  SmallNodeSplitter(const TrainingContext& context, SplitWorkspace& workspace);

  /// Returns the maximum row count of a node passed to add_node(), or 0 if the options or weights
  /// do not support batch search.
  std::uint32_t get_max_row_count(const SampleView& sample) const;

  /// The caller must empty the queues once their total row count reaches this limit, so that the
  /// queued rows stay in cache.
  static constexpr std::size_t kMaxQueuedRows = 4096;

  /// Queues `node` if `should_add` is true, without branching.
  void add_node(const PendingNode& node, bool should_add = true) {
    const std::uint32_t index = size_to_queue_[node.row_count];
    assert(pending_row_count_ <= kMaxQueuedRows + 2 * kMaxSmallNodeRows);
    copy_fields(node, *queue_ends_[index]);
    queue_ends_[index] += static_cast<std::size_t>(should_add);
    nonempty_queues_ |= static_cast<std::uint32_t>(should_add) << index;
    pending_row_count_ += node.row_count * static_cast<std::size_t>(should_add);
  }
  bool empty() const { return nonempty_queues_ == 0; }
  bool is_full() const { return pending_row_count_ >= kMaxQueuedRows; }

  enum class Outcome : std::uint8_t {
    split,
    leaf,
    requeued,
    deferred,  ///< Batch search does not support the node; use SplitFinder.
  };

  struct Result {
    PendingNode node;
    Outcome outcome;
    NodeSplit split;
  };

  struct Input {
    const SampleView& sample;
    NodeRows rows;      ///< Contains the rows of all queued nodes.
    double min_weight;  ///< The minimum weight of a child.
  };

  /// Processes the largest queued nodes. The results are valid until the workspace is used again.
  std::span<const Result> split_batch(const Input& input);

 private:
  void dequeue_batch(const Input& input);
  bool needs_split_finder(const Input& input, std::uint32_t lane) const;
  std::uint32_t sample_features(const Input& input);
  std::uint32_t distribute_candidates(std::uint32_t first_lane);
  void gather_codes(const Input& input);
  void encode_candidates(const Input& input);
  void encode_lane(const Input& input, std::uint32_t lane);
  void sample_thresholds();
  void keep_best_candidates();
  std::uint32_t find_best_lane(std::uint32_t node_index) const;
  Outcome retry_with_another_feature(const Input& input, PendingNode node);

  NodeRows get_lane_rows(std::uint32_t lane) const {
    return slice_rows(batch_.rows, batch_.first_row[lane], batch_.row_count[lane]);
  }
  /// The number of the current slots that hold a candidate of `lane`.
  std::uint32_t get_slot_count(std::uint32_t lane) const {
    return std::min(slots_.slot_count,
                    std::max(batch_.candidate_count[lane], slots_.first_slot) - slots_.first_slot);
  }
  void write_slot_codes(std::uint32_t slot, std::uint32_t lane, LaneCodes codes);

  const TrainingContext& context_;
  SplitWorkspace& workspace_;
  /// False if the gathered search codes of all candidates can be searched without re-encoding.
  bool needs_candidate_encoding_;
  bool has_wide_codes_ = false;
  std::array<std::uint8_t, kMaxSmallNodeRows + 1> size_to_queue_{};
  std::array<Buffer<PendingNode>, kBatchRowCapacityCount> queues_;
  std::array<PendingNode*, kBatchRowCapacityCount> queue_ends_{};
  std::uint32_t nonempty_queues_ = 0;  ///< Bit i is set if `queues_[i]` is not empty.
  std::size_t pending_row_count_ = 0;

  std::uint32_t node_count_ = 0;
  /// The number of consecutive lanes among which each node's candidates are distributed. Exceeds 1
  /// only if the batch has few nodes.
  std::uint32_t lanes_per_node_ = 1;
  std::array<Result, kBatchLanes> results_{};
  NodeBatch batch_{};
  BatchCandidates slots_{};
  std::vector<BatchOutput> outputs_;
  Buffer<PerLane<std::uint32_t>> features_;  ///< By slot.
  /// By slot and lane; set only if `needs_candidate_encoding_`.
  std::array<std::array<Candidate, kBatchLanes>, kBatchSlots> candidates_;
  std::array<Candidate, kBatchLanes> best_candidates_;
};

}  // namespace weald
