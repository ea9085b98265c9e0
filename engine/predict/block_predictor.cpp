#include "predict/block_predictor.hpp"

#include <algorithm>
#include <utility>

#include "predict/aggregation.hpp"

namespace weald {
namespace {

/// Adds row node_ids[row] of `table` to row `row` of `totals`, for each of `rows`.
template <class Total>
void add_table_rows(const Total* table, const std::uint8_t* node_ids,
                    std::span<const std::uint32_t> rows, auto width, Total* totals) {
#pragma GCC unroll 4
  for (const std::uint32_t row : rows) {
    const Total* __restrict const source = table + node_ids[row] * std::size_t{width};
    Total* __restrict const destination = totals + row * std::size_t{width};
    for (std::size_t i = 0; i < width; ++i) destination[i] += source[i];
  }
}

/// Calls function(width), with a compile-time constant if `width` is at most `MaxWidth`.
template <std::size_t MaxWidth>
void dispatch_width(std::size_t width, auto function) {
  if constexpr (MaxWidth == 0) {
    function(width);
  } else if (width == MaxWidth) {
    function(std::integral_constant<std::size_t, MaxWidth>());
  } else {
    dispatch_width<MaxWidth - 1>(width, function);
  }
}

/// Prefetches a tree's `array` into L2 if `row_count` rows will access a large fraction of it.
/// Prefetching is then faster than one cache miss per cache line.
void prefetch_if_hot(std::span<const std::byte> array, std::size_t row_count) {
  constexpr std::size_t kCacheMissesPerRow = 4;
  if (row_count * kCacheMissesPerRow < array.size() / kCacheLineBytes) return;
  for (std::size_t i = 0; i < array.size(); i += kCacheLineBytes)
    __builtin_prefetch(&array[i], 0, 2);
}

}  // namespace

BlockPredictor::BlockPredictor(const Model& model)
    : model_(model),
      link_format_(model.get_link_format()),
      prediction_width_(get_prediction_width(model.schema)),
      keys_(model) {}

std::size_t BlockPredictor::choose_block_row_count(const Model& model, std::size_t row_count,
                                                   std::size_t worker_count,
                                                   bool has_missing_values) {
  // Size a block to fit in L2, unless the trees are so large that reloading them for each block
  // would cost more than the L2 misses of a larger block.
  constexpr std::size_t kMinBlockBytes = 512 << 10;
  // Each tree reads the whole block, which is up to 3 times slower beyond a core's share of L3.
  constexpr std::size_t kMaxBlockBytes = 2 << 20;
  constexpr std::size_t kPreferredBlockRows = 1024;
  const std::size_t tree_bytes = model.trees.front().nodes.size() * sizeof(Node);
  const std::size_t key_bytes = model.schema.features.size() * sizeof(std::uint32_t);
  const std::size_t row_bytes = key_bytes + get_prediction_width(model.schema) * sizeof(double);
  // A tree that SIMD code traverses completely is bound by the loads of the keys, so its block must
  // fit in L2 with a margin.
  const bool has_small_trees = model.trees.front().nodes.size() <= SimdPrefixTraversal::kMaxNodes;
  const std::size_t target_bytes =
      std::max({16 * tree_bytes, kMinBlockBytes, kPreferredBlockRows * row_bytes}) /
      (has_small_trees ? 2 : 1);
  // RowKeys stores each key twice if there are missing values.
  const std::size_t stored_row_bytes = row_bytes + (has_missing_values ? key_bytes : 0);
  const std::size_t max_row_count =
      std::min(target_bytes / row_bytes, kMaxBlockBytes / stored_row_bytes) + 1;
  return choose_even_block_row_count(row_count, max_row_count, worker_count);
}

void BlockPredictor::load_block(MatrixView x, std::size_t first_row) {
  x_ = x;
  keys_.load_rows(x, first_row);
}

template <bool HasCategoryMasks>
void BlockPredictor::advance_rows(const Tree& tree, std::size_t active_count) {
  const std::uint32_t* const keys = keys_.data();
  const KeyEvaluator<HasCategoryMasks> evaluator{keys_.get_numeric_masks(), keys_.get_slot_mask(),
                                                 link_format_.get_offset_shift()};
  std::fill_n(&active_states_[active_count], kUnrollFactor - 1,
              TraversalState{tree.nodes.data(), 0, 0});

  // Advance all rows by one node per pass, so that the prefetch of a row's next node overlaps with
  // the processing of the other rows.
  const TraversalState* const end = &active_states_[active_count];
#pragma GCC unroll 1
  for (int step_index = 0; step_index < kStepsPerRound; ++step_index) {
    for (TraversalState* states = active_states_.data(); states < end; states += kUnrollFactor) {
      for (TraversalState& state :
           std::span<TraversalState, kUnrollFactor>(states, kUnrollFactor)) {
        state.node = evaluator.get_next_node(state.node, [&](std::size_t slot) {
          return keys[state.key_offset + slot * kStripRows];
        });
        __builtin_prefetch(state.node);
      }
    }
  }
}

/// Advances the rows whose current node is an extended split. The rows are collected first, so that
/// their cache misses overlap.
void BlockPredictor::advance_extended_splits(const Tree& tree, std::size_t active_count) {
  const std::uint32_t extended_link = link_format_.encode_extended_split();
  const Feature* const features = model_.schema.features.data();
  std::array<TraversalState*, kMaxActiveRows + 1> pending_states;
  std::array<double, kMaxActiveRows> values;
  std::size_t pending_count = 0;
  const auto enqueue_if_extended = [&](TraversalState* state) {
    pending_states[pending_count] = state;
    pending_count += static_cast<std::size_t>(state->node->link == extended_link);
  };
  for (TraversalState& state : std::span(active_states_).first(active_count))
    enqueue_if_extended(&state);
  while (pending_count > 0) {
    const auto current_states = std::span(pending_states).first(std::exchange(pending_count, 0));
    const auto get_split = [&](std::size_t i) -> const ExtendedSplit& {
      return tree.extended_splits[current_states[i]->node->payload];
    };
    x_->visit([&, x = *x_](const auto* data) {
      for (std::size_t i = 0; i < current_states.size(); ++i) {
        values[i] = round_input(data[x.offset(current_states[i]->row, get_split(i).feature)],
                                model_.schema.rounds_to_float32);
        __builtin_prefetch(tree.categories.data() + get_split(i).first_category);
      }
    });
    for (std::size_t i = 0; i < current_states.size(); ++i)
      current_states[i]->node = &tree.nodes[evaluate_extended_split(
          tree, get_split(i), features[get_split(i).feature], values[i])];
    for (TraversalState* const state : current_states) enqueue_if_extended(state);
  }
}

/// Calls on_leaf(state) for each row that has reached a leaf, and removes that row from
/// `active_states_`. Returns the number of remaining rows.
template <class Visitor>
std::size_t BlockPredictor::remove_finished_rows(std::size_t active_count, Visitor& on_leaf) {
  std::array<TraversalState*, kMaxActiveRows> finished_states;
  std::size_t finished_count = 0;
#pragma GCC unroll 8
  for (TraversalState& state : std::span(active_states_).first(active_count)) {
    finished_states[finished_count] = &state;
    finished_count += static_cast<std::size_t>(state.node->link == LinkFormat::encode_leaf());
  }
  while (finished_count > 0) {
    TraversalState& state = *finished_states[--finished_count];
    on_leaf(state);
    state = active_states_[--active_count];
  }
  return active_count;
}

template <class Visitor>
void BlockPredictor::traverse_interleaved(const Tree& tree, std::span<const std::uint32_t> rows,
                                          Visitor on_leaf) {
  prefetch_if_hot(std::as_bytes(tree.nodes), rows.size());
  const auto finish_row = [&](TraversalState state) {
    on_leaf(state.row, static_cast<std::uint32_t>(state.node - tree.nodes.data()),
            state.node->payload);
  };
  const Node* const* const start_nodes = prefix_traversal_.get_nodes().data();
  for (std::size_t active_count = 0; active_count > 0 || !rows.empty();) {
    const auto new_rows = rows.first(std::min(rows.size(), kMaxActiveRows - active_count));
    rows = rows.subspan(new_rows.size());
    const std::uint8_t* const node_ids =
        prefix_traversal_.compute_node_ids(keys_, new_rows.empty() ? 0 : new_rows.back());
    const auto make_state = [=, slot_count = keys_.get_slot_count()](std::uint32_t row) {
      return TraversalState{start_nodes[node_ids[row]], RowKeys::get_key_offset(row, slot_count),
                            row};
    };
    if (!prefix_traversal_.has_mostly_finished_rows()) {
      for (const std::uint32_t row : new_rows) active_states_[active_count++] = make_state(row);
    } else {
      for (const std::uint32_t row : new_rows) {
        const Node* const node = start_nodes[node_ids[row]];
        if (node->link == LinkFormat::encode_leaf()) [[likely]] {
          finish_row({node, 0, row});
        } else {
          active_states_[active_count++] = make_state(row);
        }
      }
      if (active_count < kMaxActiveRows / 2 && !rows.empty()) continue;
    }
    keys_.get_numeric_masks() == nullptr ? advance_rows<false>(tree, active_count)
                                         : advance_rows<true>(tree, active_count);
    if (!tree.extended_splits.empty()) advance_extended_splits(tree, active_count);
    active_count = remove_finished_rows(active_count, finish_row);
  }
}

/// Collects the rows that reach an extended split in `extended_split_rows_`.
template <class Visitor>
void BlockPredictor::traverse_in_lockstep(const Tree& tree, std::span<const std::uint32_t> rows,
                                          Visitor on_leaf) {
  lockstep_traversal_.load_tree(tree, link_format_, keys_, prefix_traversal_);
  const bool has_extended_splits = !tree.extended_splits.empty();
  while (!rows.empty()) {
    const auto batch = rows.first(std::min(rows.size(), LockstepTraversal::kMaxRows));
    rows = rows.subspan(batch.size());
    lockstep_traversal_.advance_rows(keys_, prefix_traversal_.compute_node_ids(keys_, batch.back()),
                                     batch);
    const std::uint32_t* const node_indices = keys_.data() + RowKeys::kNodeIndexOffset;
    const std::uint32_t slot_count = keys_.get_slot_count();
    const auto get_payload = lockstep_traversal_.get_payload_reader();
    for (const std::uint32_t row : batch) {
      const std::uint32_t node_index = node_indices[RowKeys::get_key_offset(row, slot_count)];
      if (has_extended_splits && tree.nodes[node_index].link != LinkFormat::encode_leaf()) {
        extended_split_rows_.push_back(row);
      } else {
        on_leaf(row, node_index, get_payload(node_index));
      }
    }
  }
}

template <class Visitor>
void BlockPredictor::traverse_tree(const Tree& tree, std::span<const std::uint32_t> rows,
                                   Visitor on_leaf) {
  if (!prefix_traversal_.has_mostly_finished_rows() &&
      LockstepTraversal::should_traverse(tree, keys_, rows.size())) {
    extended_split_rows_.clear();
    traverse_in_lockstep(tree, rows, on_leaf);
    rows = extended_split_rows_;
  }
  traverse_interleaved(tree, rows, on_leaf);
}

template <class Total>
void BlockPredictor::accumulate_tree(const Tree& tree, std::span<const std::uint32_t> rows,
                                     Total* totals) {
  // A larger table would not fit in L1, and adding its rows would cost more than sparse votes.
  constexpr std::size_t kMaxTableSize = 4096;
  const std::size_t width = prediction_width_;
  prefix_traversal_.select_splits(tree, link_format_, keys_, x_->rows(), rows);
  const auto nodes = prefix_traversal_.get_nodes();
  if (!prefix_traversal_.is_complete() || nodes.size() * width > kMaxTableSize ||
      nodes.size() > rows.size()) {
    prefetch_if_hot(std::as_bytes(tree.values), rows.size() / 4);
    // A constant width of 1 removes the loop over the outputs of a regression.
    constexpr std::size_t kMaxStaticWidth = std::same_as<Total, double> ? 1 : 0;
    return dispatch_width<kMaxStaticWidth>(width, [&](auto static_width) {
      traverse_tree(tree, rows, [=, &tree](std::size_t row, std::uint32_t, std::uint32_t payload) {
        add_leaf(tree, payload, std::span(totals + row * static_width, static_width));
      });
    });
  }
  std::array<Total, kMaxTableSize> table;
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    if (nodes[id]->link != LinkFormat::encode_leaf()) continue;
    std::fill_n(&table[id * width], width, 0);
    add_leaf(tree, nodes[id]->payload, std::span(&table[id * width], width));
  }
  const std::uint8_t* const node_ids = prefix_traversal_.compute_node_ids(keys_, rows.back());
  dispatch_width<4>(width, [&](auto static_width) {
    add_table_rows(table.data(), node_ids, rows, static_width, totals);
  });
}

template void BlockPredictor::accumulate_tree(const Tree&, std::span<const std::uint32_t>, double*);
template void BlockPredictor::accumulate_tree(const Tree&, std::span<const std::uint32_t>,
                                              std::uint64_t*);

std::span<const LeafAssignment> BlockPredictor::find_leaf_assignments(
    const Tree& tree, std::span<const std::uint32_t> rows) {
  assignments_.ensure_capacity(x_->rows());
  prefix_traversal_.select_splits(tree, link_format_, keys_, x_->rows(), rows);
  LeafAssignment* next_assignment = assignments_.data();
  traverse_tree(tree, rows, [&](std::uint32_t row, std::uint32_t leaf, std::uint32_t payload) {
    *next_assignment++ = {row, leaf, payload};
  });
  return assignments_.span().first(rows.size());
}

}  // namespace weald
