#include "explain/tree_shap_traversal.hpp"

#include <algorithm>
#include <cstring>

#include "predict/node_evaluator.hpp"

namespace weald {

TreeShapTraversal::TreeShapTraversal(const Model& model, const ShapColumns& columns,
                                     std::uint32_t row_count)
    : model_(model),
      columns_(columns),
      row_count_(row_count),
      channels_(model.schema),
      last_element_by_column_(columns.features.size()),
      top_sum_indices_(channels_.size(), kNoIndex) {}

void TreeShapTraversal::start_block(const double* feature_values, std::size_t valid_row_count,
                                    double* values) {
  feature_values_ = feature_values;
  values_ = values;
  std::fill(std::fill_n(valid_row_mask_.begin(), valid_row_count, 1.0), valid_row_mask_.end(), 0.0);
}

void TreeShapTraversal::add_tree(const Tree& tree, const ShapTree& shap_tree) {
  tree_ = &tree;
  shap_tree_ = &shap_tree;
  for (auto points = shap_tree.points; !points.empty();) {
    points_.take_points(points);
    traverse_tree();
  }
}

void TreeShapTraversal::traverse_tree() {
  double* const root_product = allocate_frame();
  std::fill_n(root_product, points_.size() * row_count_, 1.0);
  enter_split(0, root_product);
  while (depth_ > 0) {
    PathElement& element = *path_[depth_ - 1];
    if (element.side == 2) {
      free_frames_.push_back(element.product);
      last_element_by_column_[element.column] = element.previous;
      if (--depth_ > 0) finish_edge(*path_[depth_ - 1]);
      continue;
    }
    start_edge(element);
    const std::uint32_t child = element.split.left + element.side;
    if (tree_->nodes[child].link == LinkFormat::encode_leaf()) {
      add_leaf(element, tree_->nodes[child].payload);
      finish_edge(element);
    } else {
      double* const product = allocate_frame();
      kernels_.extend_path(element.edge, element.product, 1, product);
      enter_split(child, product);
    }
  }
  for (; !sums_.empty(); sums_.pop_back()) {
    top_sum_indices_[sums_.back().channel] = kNoIndex;
    free_frames_.push_back(sums_.back().frame);
  }
}

void TreeShapTraversal::enter_split(std::uint32_t node, double* product) {
  if (depth_ == path_.size()) path_.push_back(std::make_unique<PathElement>());
  PathElement& element = *path_[depth_++];
  element.split = get_split_info(*tree_, model_.get_link_format(), node);
  element.column = columns_.columns_by_feature[element.split.feature];
  element.side = 0;
  element.previous = std::exchange(last_element_by_column_[element.column], &element);
  element.product = product;
  element.first_sum_index = sums_.size();
  element.edge.point_count = points_.size();
  element.edge.row_count = row_count_;
  const double* const active_mask = element.previous == nullptr
                                        ? valid_row_mask_.data()
                                        : element.previous->get_next_active_mask();
  element.edge.active_mask = active_mask;
  element.child_row_counts = {};
  if (active_mask == nullptr) return;
  RowMask& left_mask = element.child_masks[0];
  RowMask& right_mask = element.child_masks[1];
  compute_right_mask(tree_->nodes[node], element.split.feature, right_mask);
  double left_row_count = 0;
  double right_row_count = 0;
#pragma omp simd reduction(+ : left_row_count, right_row_count)
  for (std::size_t row = 0; row < row_count_; ++row) {
    right_row_count += right_mask[row] *= active_mask[row];
    left_row_count += left_mask[row] = active_mask[row] - right_mask[row];
  }
  element.child_row_counts = {left_row_count, right_row_count};
}

void TreeShapTraversal::compute_right_mask(const Node& node, std::uint32_t feature,
                                           RowMask& right_mask) const {
  const double* const feature_values =
      feature_values_ + std::size_t{columns_.columns_by_feature[feature]} * row_count_;
  const LinkFormat link_format = model_.get_link_format();
  const bool is_extended = node.link == link_format.encode_extended_split();
  if (model_.schema.features[feature].categorical) {
    const NodeEvaluator<false> evaluator(model_);
    for (std::size_t row = 0; row < row_count_; ++row) {
      // Right children have even node indices.
      const Node* const child = evaluator.get_next_node(
          *tree_, &node, [&](std::uint32_t) { return feature_values[row]; });
      right_mask[row] = static_cast<double>((child - tree_->nodes.data() + 1) & 1);
    }
    return;
  }
  const double threshold =
      is_extended ? tree_->extended_splits[node.payload].threshold : decode_key(node.payload);
  const bool is_missing_right = is_extended
                                    ? tree_->extended_splits[node.payload].missing_right != 0
                                    : link_format.is_missing_right(node);
  // NOLINTNEXTLINE(bugprone-branch-clone): false positive caused by the pragmas.
  if (is_missing_right) {
#pragma omp simd
    for (std::size_t row = 0; row < row_count_; ++row)
      right_mask[row] = feature_values[row] <= threshold ? 0.0 : 1.0;
  } else {
#pragma omp simd
    for (std::size_t row = 0; row < row_count_; ++row)
      right_mask[row] = feature_values[row] > threshold ? 1.0 : 0.0;
  }
}

void TreeShapTraversal::start_edge(PathElement& element) {
  ShapEdge& edge = element.edge;
  edge.follow_mask = element.child_masks[element.side].data();
  edge.inactive_factor = shap_tree_->cover_fractions[element.split.left + element.side];
  element.first_child_sum_index = sums_.size();
  if (edge.active_mask == nullptr) return;
  const double cover_before = element.previous == nullptr ? 1 : element.previous->cover;
  const double cover_after = element.cover = cover_before * edge.inactive_factor;
  for (std::size_t i = 0; i < points_.size(); i += 2) {
    const EdgeTerms terms = points_.compute_edge_terms(i / 2, cover_before, cover_after);
    std::memcpy(&edge.follow_factor[i], &terms.follow_factor, sizeof(PointPair));
    std::memcpy(&edge.diverge_factor[i], &terms.diverge_factor, sizeof(PointPair));
    std::memcpy(&edge.follow_coefficient[i], &terms.follow_coefficient, sizeof(PointPair));
    std::memcpy(&edge.diverge_coefficient[i], &terms.diverge_coefficient, sizeof(PointPair));
  }
}

void TreeShapTraversal::add_leaf(const PathElement& element, std::uint32_t payload) {
  channels_.visit_leaf(*tree_, *shap_tree_, payload, [&](std::uint32_t channel, double value) {
    double* const frame = allocate_frame();
    kernels_.extend_path(element.edge, element.product, value, frame);
    push_sum(channel, frame);
  });
}

/// Attributes the sums of the current child to the feature of `element`, merges them into the sums
/// of the sibling, and advances `element.side`.
void TreeShapTraversal::finish_edge(PathElement& element) {
  double* const values = values_ + element.column * channels_.size() * row_count_;
  std::size_t kept_count = element.first_child_sum_index;
  for (const SubtreeSum sum : std::span(sums_).subspan(kept_count)) {
    const bool should_merge = sum.previous_index >= element.first_sum_index &&
                              sum.previous_index < element.first_child_sum_index;
    kernels_.add_edge_contribution(element.edge, sum.frame,
                                   values + std::size_t{sum.channel} * row_count_,
                                   should_merge ? sums_[sum.previous_index].frame : nullptr);
    top_sum_indices_[sum.channel] = should_merge ? sum.previous_index : kept_count;
    should_merge ? free_frames_.push_back(sum.frame) : void(sums_[kept_count++] = sum);
  }
  sums_.resize(kept_count);
  ++element.side;
}

void TreeShapTraversal::push_sum(std::uint32_t channel, double* frame) {
  const std::size_t previous_index = std::exchange(top_sum_indices_[channel], sums_.size());
  sums_.push_back({channel, frame, previous_index});
}

double* TreeShapTraversal::allocate_frame() {
  if (free_frames_.empty()) return frames_.emplace_back(kMaxQuadraturePoints * row_count_).data();
  double* const frame = free_frames_.back();
  free_frames_.pop_back();
  return frame;
}

}  // namespace weald
