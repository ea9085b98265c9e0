#include "train/tree/tree_builder.hpp"

#include <algorithm>
#include <queue>

#include "train/tree/chance_gain.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

// A split that meets a limit exactly must not fail it because of rounding.
constexpr double kRoundingToleranceFactor = 1 - 1e-10;

}  // namespace

SubtreeTask SubtreeTask::make_root(const TrainingContext& context, const Bag& bag,
                                   std::uint32_t tree_index) {
  return {.tree_index = tree_index,
          .sample = &bag.get_sample(),
          .rows = bag.get_rows(),
          .random = Random::for_tree(context.options.seed, tree_index, Random::kRoot),
          .depth = 0,
          .state = {.target_scale = bag.get_target_scale(), .bounds = {}},
          .bag_weight = bag.get_weight()};
}

TreeBuilder::TreeBuilder(const TrainingContext& context, std::stop_token stop)
    : context_(context),
      stop_(std::move(stop)),
      max_tile_rows_(get_max_tile_rows(context)),
      summarizes_all_nodes_(context.should_summarize_all_nodes()),
      tile_(context),
      workspace_(context),
      split_finder_(context, workspace_),
      small_node_splitter_(context, workspace_),
      leaf_writer_(context, tree_),
      summaries_{NodeSummary(context), NodeSummary(context)} {
  tree_.reserve_leaves(context.estimate_leaf_capacity(context.data.row_count));
}

PendingNode TreeBuilder::start_subtree(const SubtreeTask& task, bool is_depth_first) {
  task_ = &task;
  is_depth_first_ = is_depth_first;
  max_batch_rows_ = small_node_splitter_.get_max_row_count(*task.sample);
  min_weight_ =
      context_.options.min_weight_fraction_leaf * kRoundingToleranceFactor * task.bag_weight;
  workspace_.feature_sampler.start_tree(
      context_.features_per_tree,
      Random::for_tree(context_.options.seed, task.tree_index, Random::kFeatures));
  task_row_offset_ = task_end_row_offset_;
  task_end_row_offset_ += task.rows.row_count;
  leave_tile();
  tree_.clear();
  tree_.nodes.emplace_back();
  pending_.clear();
  states_.assign(1, task.state);
  if (summarizes_all_nodes_) {
    workspace_.median_splitter
        ? workspace_.median_splitter->summarize_rows(*sample_, rows_, summaries_[0])
        : summaries_[0].summarize_rows(*sample_, rows_);
    leaf_writer_.write_leaf(0, rows_.row_count, summaries_[0], task.state.bounds);
  }
  return {.random = task.random,
          .node_index = 0,
          .depth = task.depth,
          .first_row = 0,
          .row_count = task.rows.row_count,
          .state_index = 0};
}

MutableTree& TreeBuilder::build_subtree(const SubtreeTask& task) {
  const auto& max_leaves = context_.options.max_leaf_nodes;
  const PendingNode root = start_subtree(task, !max_leaves);
  if (max_leaves) {
    build_best_first(root, *max_leaves);
  } else {
    add_node(root);
    build_depth_first();
  }
  return tree_;
}

MutableTree& TreeBuilder::build_single_split(const SubtreeTask& task,
                                             std::vector<SubtreeTask>& children) {
  assert(task.rows.row_count > kMaxSmallNodeRows);
  expand_node(start_subtree(task, false));
  for (; !pending_.empty(); pending_.pop_back()) {
    const PendingNode& node = pending_.back();
    SubtreeTask& child = children.emplace_back(SubtreeTask{.tree_index = task.tree_index,
                                                           .sample = task.sample,
                                                           .rows = {},
                                                           .random = node.random,
                                                           .depth = node.depth,
                                                           .state = states_[node.state_index],
                                                           .bag_weight = task.bag_weight});
    child.rows = child.row_buffer.copy_rows(get_node_rows(node));
  }
  return tree_;
}

void TreeBuilder::enter_tile(PendingNode& node) {
  tile_.fill_tile(*sample_, get_node_rows(node));
  sample_ = &tile_.get_sample();
  rows_ = tile_.get_rows();
  global_row_offset_ += std::exchange(node.first_row, 0);
}

void TreeBuilder::leave_tile() {
  sample_ = task_->sample;
  rows_ = task_->rows;
  global_row_offset_ = task_row_offset_;
}

/// Builds all pending nodes. Splits all queued small nodes before entering or leaving a tile,
/// because their `first_row` is relative to `rows_`.
void TreeBuilder::build_depth_first() {
  const std::size_t max_tile_rows = sample_->row_codes == nullptr ? 0 : max_tile_rows_;
  std::size_t outer_node_count = 0;  // The pending nodes that are outside the current tile.
  while (true) {
    write_small_leaves();
    const bool is_in_tile = sample_->storage == SampleStorage::tile;
    const bool has_node = pending_.size() > outer_node_count;
    const bool should_enter_tile = has_node && !is_in_tile &&
                                   pending_.back().row_count <= max_tile_rows &&
                                   pending_.back().row_count > kMaxSmallNodeRows;
    if (!small_node_splitter_.empty() &&
        (!has_node || should_enter_tile || small_node_splitter_.is_full())) {
      split_small_nodes();
    } else if (has_node) {
      PendingNode node = pending_.back();
      pending_.pop_back();
      if (should_enter_tile) {
        enter_tile(node);
        outer_node_count = pending_.size();
      }
      expand_node(node);
    } else if (is_in_tile) {
      leave_tile();
      outer_node_count = 0;
    } else {
      return;
    }
  }
}

/// Splits each visited node, but visits the children of only the highest-gain splits. The splits
/// that remain in `frontier` are reverted to leaves.
void TreeBuilder::build_best_first(const PendingNode& root, std::int64_t max_leaves) {
  // Ordered by gain, then by lower node index. The children of split k are `pending_[2k]` and
  // `pending_[2k + 1]`.
  std::priority_queue<std::pair<double, std::int64_t>> frontier;
  const auto expand_and_enqueue = [&](const PendingNode& node) {
    const std::int64_t node_index = node.node_index;
    const bool is_small = node.row_count <= max_batch_rows_ && can_split(node);
    if (is_small ? expand_small_node(node) : expand_node(node))
      frontier.emplace(tree_.splits.back().gain, -node_index);
  };
  expand_and_enqueue(root);
  for (std::int64_t leaf_count = 1; leaf_count < max_leaves && !frontier.empty(); ++leaf_count) {
    const std::size_t split_index = tree_.nodes[-frontier.top().second].split_index;
    frontier.pop();
    expand_and_enqueue(pending_[2 * split_index + 1]);
    expand_and_enqueue(pending_[2 * split_index]);
  }
  for (; !frontier.empty(); frontier.pop())
    tree_.nodes[-frontier.top().second].split_index = MutableNode::kLeaf;
}

/// Returns true if each output has a single class in `rows`. Only for classification; the splitters
/// detect constant regression targets.
bool TreeBuilder::is_pure(const NodeRows& rows) const {
  const int weight_bits = sample_->weight_encoding.weight_bits;
  const auto has_other_label = [=](std::uint32_t a, std::uint32_t b) {
    return (a ^ b) >> weight_bits != 0;
  };
  // The rows of a single output are sorted by class.
  if (rows.output_count == 1)
    return !has_other_label(get_statistics(rows, 0).front(), get_statistics(rows, 0).back());
  for (std::size_t output = 0; output < rows.output_count; ++output) {
    const auto statistics = get_statistics(rows, output);
    if (std::ranges::adjacent_find(statistics, has_other_label) != statistics.end()) return false;
  }
  return true;
}

/// Uses `&` instead of `&&` to avoid branching on unpredictable conditions.
bool TreeBuilder::can_split(const PendingNode& node) const {
  return (static_cast<int>(node.depth < context_.max_depth) &
          static_cast<int>(node.row_count >= context_.min_samples_split) &
          static_cast<int>(context_.is_regression || !is_pure(get_node_rows(node)))) != 0;
}

/// Inlining keeps `node` in registers. A copy from memory would stall on the stores that built it.
[[gnu::always_inline]] void TreeBuilder::add_node(PendingNode node) {
  const bool is_splittable = can_split(node);
  if (!is_depth_first_ || node.row_count > max_batch_rows_)
    return add_large_node(node, is_splittable);
  small_node_splitter_.add_node(node, is_splittable);
  copy_fields(node, small_leaves_[small_leaf_count_]);
  small_leaf_count_ += static_cast<std::size_t>(!is_splittable);
}

void TreeBuilder::add_large_node(PendingNode node, bool is_splittable) {
  is_splittable || !is_depth_first_ ? pending_.push_back(node) : write_leaf(node);
}

void TreeBuilder::write_small_leaves() {
  // The loop over a leaf's rows ends unpredictably, which keeps its cache misses from overlapping.
  constexpr std::uint32_t kPrefetchRowCount = 8;
  for (std::size_t i = 0; context_.is_regression && i < small_leaf_count_; ++i) {
    const PendingNode& leaf = small_leaves_[i];
    for (std::uint32_t row = 0; row < kPrefetchRowCount; ++row) {
      const std::size_t sample_index =
          rows_.sample_indices[leaf.first_row + std::min(row, leaf.row_count - 1)];
      __builtin_prefetch(sample_->targets + sample_index * rows_.output_count);
    }
  }
  for (const PendingNode& node :
       std::span(small_leaves_).first(std::exchange(small_leaf_count_, 0)))
    write_leaf(node);
}

bool TreeBuilder::expand_node(PendingNode node) {
  if (stop_.stop_requested()) throw Cancelled();
  const NodeSplit* node_split = nullptr;
  SubtreeState state = states_[node.state_index];
  if (can_split(node)) {
    node_split = split_finder_.split_node(
        {*sample_, get_node_rows(node), global_row_offset_ + node.first_row, node.random,
         node.depth == 0, min_weight_},
        state);
  }
  if (node_split == nullptr) {
    write_leaf(node);
    return false;
  }
  if (state.target_scale != states_[node.state_index].target_scale) {
    node.state_index = static_cast<std::uint32_t>(states_.size());
    states_.push_back(state);
  }
  return apply_split(node, *node_split);
}

bool TreeBuilder::expand_small_node(PendingNode node) {
  using Outcome = SmallNodeSplitter::Outcome;
  for (small_node_splitter_.add_node(node);;) {
    const auto& result = small_node_splitter_.split_batch({*sample_, rows_, min_weight_})[0];
    if (result.outcome == Outcome::split) return apply_split(node, result.split);
    if (result.outcome == Outcome::deferred) return expand_node(node);
    if (result.outcome == Outcome::leaf) return false;
  }
}

void TreeBuilder::split_small_nodes() {
  using Outcome = SmallNodeSplitter::Outcome;
  while (!small_node_splitter_.empty()) {
    if (stop_.stop_requested()) throw Cancelled();
    for (const auto& [node, outcome, node_split] :
         small_node_splitter_.split_batch({*sample_, rows_, min_weight_})) {
      if (outcome == Outcome::split) apply_split(node, node_split);
      if (outcome == Outcome::leaf) write_leaf(node);
      if (outcome == Outcome::deferred) pending_.push_back(node);
    }
    write_small_leaves();
  }
}

/// Records `node_split` in `tree_`, and adds both children. If the gain is below
/// `min_impurity_decrease`, returns false instead, and `node` remains a leaf.
bool TreeBuilder::apply_split(const PendingNode& node, const NodeSplit& node_split) {
  const std::uint32_t left_row_count = node_split.left_row_count;
  assert(left_row_count > 0 && left_row_count < node.row_count);
  const auto split_index = static_cast<std::uint32_t>(tree_.splits.size());
  SplitSummary summary{node_split.split.gain, {node.state_index, node.state_index}};
  if (summarizes_all_nodes_) {
    summary = summarize_split(node, node_split);
    if (summary.gain < context_.options.min_impurity_decrease * kRoundingToleranceFactor)
      return false;
  }
  tree_.nodes[node.node_index].split_index = split_index;
  tree_.splits.emplace_back(node_split.split).gain = summary.gain;
  if (!node_split.category_codes.empty()) record_categories(node, node_split);
  const auto add_child = [&](std::uint32_t side, std::uint32_t first_row, std::uint32_t row_count) {
    const std::uint32_t node_index = 2 * split_index + 1 + side;
    const std::uint32_t state_index = summary.state_indices[side];
    if (summarizes_all_nodes_)
      leaf_writer_.write_leaf(node_index, row_count, summaries_[side], states_[state_index].bounds);
    add_node({node.random.derive_stream(side), node_index, node.depth + 1, first_row, row_count,
              state_index});
  };
  tree_.nodes.emplace_back();
  tree_.nodes.emplace_back();
  add_child(1, node.first_row + left_row_count, node.row_count - left_row_count);
  add_child(0, node.first_row, left_row_count);
  return true;
}

/// Fills `summaries_`, and returns the impurity decrease times weight, summed over the outputs.
double TreeBuilder::summarize_children(const PendingNode& node, std::uint32_t left_row_count) {
  if (workspace_.median_splitter) return workspace_.median_splitter->summarize_children(summaries_);
  summaries_[0].summarize_rows(*sample_, slice_rows(rows_, node.first_row, left_row_count));
  summaries_[1].summarize_rows(*sample_, slice_rows(rows_, node.first_row + left_row_count,
                                                    node.row_count - left_row_count));
  return summaries_[0].compute_split_gain(summaries_[1]);
}

/// Summarizes the children in `summaries_`. If the feature is monotonic, gives them disjoint
/// bounds, so that no later split can violate the order between them.
[[gnu::noinline]] TreeBuilder::SplitSummary TreeBuilder::summarize_split(
    const PendingNode& node, const NodeSplit& node_split) {
  // Divide by the output count and the bag's weight, to match the units of
  // `min_impurity_decrease` and `ccp_alpha`.
  SplitSummary summary{summarize_children(node, node_split.left_row_count) /
                           (context_.output_count * task_->bag_weight),
                       {node.state_index, node.state_index}};
  const int constraint = context_.monotonic_constraints == nullptr
                             ? 0
                             : context_.monotonic_constraints[node_split.split.feature];
  if (constraint == 0) return summary;
  const SubtreeState state = states_[node.state_index];
  const std::uint32_t label = context_.is_regression ? 0 : 1;
  const double midpoint =
      std::clamp(summaries_[0].get_mean(label) / 2 + summaries_[1].get_mean(label) / 2,
                 state.bounds.min_mean, state.bounds.max_mean);
  summary.state_indices[constraint > 0 ? 0 : 1] = static_cast<std::uint32_t>(states_.size());
  states_.emplace_back(state).bounds.max_mean = midpoint;
  summary.state_indices[constraint > 0 ? 1 : 0] = static_cast<std::uint32_t>(states_.size());
  states_.emplace_back(state).bounds.min_mean = midpoint;
  return summary;
}

void TreeBuilder::record_categories(const PendingNode& node, const NodeSplit& node_split) {
  MutableSplit& split = tree_.splits.back();
  const EncodedColumn& column = context_.data.columns[split.feature];
  split.chance_fraction =
      estimate_chance_fraction(context_, node_split, *sample_, get_node_rows(node));
  split.first_category = static_cast<std::uint32_t>(tree_.categories.size());
  split.category_count = static_cast<std::uint32_t>(node_split.category_codes.size());
  for (const Code code : node_split.category_codes)
    tree_.categories.push_back(static_cast<std::uint16_t>(column.get_value(code)));
  std::sort(tree_.categories.begin() + split.first_category, tree_.categories.end());
}

void TreeBuilder::write_leaf(const PendingNode& node) {
  if (summarizes_all_nodes_) return;
  const NodeRows rows = get_node_rows(node);
  // Fast path for a pure leaf (about half of all nodes), whose payload is its class.
  if (!context_.is_regression && rows.output_count == 1 && sample_->weights == nullptr &&
      is_pure(rows)) {
    const auto statistics = get_statistics(rows, 0);
    const std::uint32_t weight_mask = sample_->weight_encoding.get_weight_mask();
    // Most leaves have few rows, so a fixed-length sum avoids an unpredictable loop exit.
    constexpr std::int32_t kHeadCount = 8;
    static_assert(kHeadCount <= kPadding);
    const auto row_count = static_cast<std::int32_t>(rows.row_count);
    std::uint32_t head_weight = 0;
#pragma omp simd reduction(+ : head_weight)
    for (std::int32_t row = 0; row < kHeadCount; ++row)
      head_weight += statistics.data()[row] & weight_mask &
                     static_cast<std::uint32_t>((row - row_count) >> 31);
    std::int64_t weight = head_weight;
    for (std::int32_t row = kHeadCount; row < row_count; ++row)
      weight += statistics[row] & weight_mask;
    tree_.nodes[node.node_index] = {
        .payload = statistics[0] >> sample_->weight_encoding.weight_bits,
        .row_count = rows.row_count,
        .weight = static_cast<double>(weight)};
    return;
  }
  summaries_[0].summarize_rows(*sample_, rows);
  leaf_writer_.write_leaf(node.node_index, rows.row_count, summaries_[0],
                          states_[node.state_index].bounds);
}

}  // namespace weald
