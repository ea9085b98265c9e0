#include "explain/row_shap_traversal.hpp"

#include <bit>

namespace weald {

/// One traversal of a tree. `PairCount` covers the point group.
template <std::size_t PairCount>
class RowShapTraversal::Pass {
 public:
  Pass(RowShapTraversal& traversal, const Tree& tree, const ShapTree& shap_tree)
      : traversal_(traversal),
        tree_(tree),
        shap_tree_(shap_tree),
        link_format_(traversal.model_.get_link_format()),
        channel_count_(traversal.channels_.size()),
        level_size_((kSumsIndex + channel_count_) * PairCount) {}

  [[gnu::flatten]] void run() {
    Points product;
    product.fill(PointPair{1, 1});
    std::size_t depth = 0;
    for (std::uint32_t node = 0;;) {
      // Descend to the leftmost leaf below `node`.
      for (; tree_.nodes[node].link != LinkFormat::encode_leaf(); ++depth) {
        enter_split(depth, node, product);
        node = start_edge(depth, product);
      }
      finish_leaf_edge(--depth, tree_.nodes[node].payload, product);
      // Ascend to the nearest split whose right child is pending.
      for (; traversal_.path_[depth].side == 1; --depth) {
        const PathElement& element = traversal_.path_[depth];
        traversal_.column_covers_[element.column] = element.cover_before;
        if (depth == 0) return;
        for (std::uint32_t mask = element.channel_mask; mask != 0; mask &= mask - 1) {
          const int channel = std::countr_zero(mask);
          add_child_sum(depth - 1, channel, get_points(depth, kSumsIndex + channel));
        }
      }
      traversal_.path_[depth].side = 1;
      node = start_edge(depth++, product);
    }
  }

 private:
  using Points = std::array<PointPair, PairCount>;

  // Each depth has one array of points for the product at its split, one for the coefficients of
  // its current edge, and one for each channel's sum.
  static constexpr std::size_t kProductIndex = 0;
  static constexpr std::size_t kCoefficientsIndex = 1;
  static constexpr std::size_t kSumsIndex = 2;

  PointPair* get_points(std::size_t depth, std::size_t index) const {
    return traversal_.levels_.data() + depth * level_size_ + index * PairCount;
  }

  std::uint32_t find_child(std::uint32_t node, std::uint32_t column) const {
    return traversal_.evaluator_.find_child(tree_, node, traversal_.feature_values_[column]);
  }

  void enter_split(std::size_t depth, std::uint32_t node, const Points& product) {
    if (depth == traversal_.path_.size()) [[unlikely]] {
      traversal_.path_.resize(2 * depth + 1);
      traversal_.levels_.resize(traversal_.path_.size() * (kSumsIndex + channel_count_) *
                                kMaxQuadraturePoints / 2);
    }
    const SplitInfo split = get_split_info(tree_, link_format_, node);
    const std::uint32_t column = traversal_.columns_.columns_by_feature[split.feature];
    const double cover_before = traversal_.column_covers_[column];
    traversal_.path_[depth] = {
        .column = column,
        .left_child = split.left,
        .side = 0,
        .followed_side = cover_before == kInactive ? 0 : find_child(node, column) - split.left,
        .channel_mask = 0,
        .cover_before = cover_before};
    std::ranges::copy(product, get_points(depth, kProductIndex));
  }

  /// Sets `product` to the product at the current child of `depth`, and returns that child.
  std::uint32_t start_edge(std::size_t depth, Points& product) {
    const PathElement& element = traversal_.path_[depth];
    const std::uint32_t child = element.left_child + element.side;
    if (traversal_.channels_.is_empty_leaf(tree_.nodes[child])) return child;
    const double cover_fraction = shap_tree_.cover_fractions[child];
    const PointPair* const split_product = get_points(depth, kProductIndex);
    const double cover_before = element.cover_before;
    if (cover_before == kInactive) {
      for (std::size_t i = 0; i < PairCount; ++i) product[i] = split_product[i] * cover_fraction;
      return child;
    }
    const double cover_after = cover_before * cover_fraction;
    PointPair* const coefficients = get_points(depth, kCoefficientsIndex);
    const auto apply_terms = [&](PointPair EdgeTerms::*factor, PointPair EdgeTerms::*coefficient) {
      for (std::size_t i = 0; i < PairCount; ++i) {
        const EdgeTerms terms = traversal_.points_.compute_edge_terms(i, cover_before, cover_after);
        product[i] = split_product[i] * terms.*factor;
        coefficients[i] = terms.*coefficient;
      }
    };
    const bool follows = element.side == element.followed_side;
    follows ? apply_terms(&EdgeTerms::follow_factor, &EdgeTerms::follow_coefficient)
            : apply_terms(&EdgeTerms::diverge_factor, &EdgeTerms::diverge_coefficient);
    traversal_.column_covers_[element.column] = follows ? cover_after : kInactive;
    return child;
  }

  void finish_leaf_edge(std::size_t depth, std::uint32_t payload, const Points& product) {
    traversal_.channels_.visit_leaf(tree_, shap_tree_, payload,
                                    [&](std::uint32_t channel, double value) {
                                      Points sum;
                                      for (std::size_t i = 0; i < PairCount; ++i)
                                        sum[i] = product[i] * value;
                                      add_child_sum(depth, channel, sum.data());
                                    });
  }

  /// Attributes `child_sum` to the feature at `depth`, and adds it to the sum at `depth`.
  void add_child_sum(std::size_t depth, std::uint32_t channel, const PointPair* child_sum) {
    PathElement& element = traversal_.path_[depth];
    if (element.cover_before != kInactive) {
      const PointPair* const coefficients = get_points(depth, kCoefficientsIndex);
      double contribution = 0;
      for (std::size_t i = 0; i < PairCount; ++i) {
        const PointPair terms = child_sum[i] * coefficients[i];
        contribution = contribution + terms[0] + terms[1];
      }
      traversal_.values_[element.column * channel_count_ + channel] += contribution;
    }
    static constexpr Points kZeros{};
    PointPair* const sum = get_points(depth, kSumsIndex + channel);
    const PointPair* const previous_sum =
        (element.channel_mask >> channel & 1) != 0 ? sum : kZeros.data();
    for (std::size_t i = 0; i < PairCount; ++i) sum[i] = previous_sum[i] + child_sum[i];
    element.channel_mask |= 1U << channel;
  }

  RowShapTraversal& traversal_;
  const Tree& tree_;
  const ShapTree& shap_tree_;
  LinkFormat link_format_;
  std::size_t channel_count_;
  std::size_t level_size_;
};

RowShapTraversal::RowShapTraversal(const Model& model, const ShapColumns& columns)
    : model_(model),
      columns_(columns),
      evaluator_(model),
      channels_(model.schema),
      column_covers_(columns.features.size(), 1) {}

void RowShapTraversal::start_row(const double* feature_values, double* values) {
  feature_values_ = feature_values;
  values_ = values;
}

void RowShapTraversal::add_tree(const Tree& tree, const ShapTree& shap_tree) {
  // A tree with only a root has no points.
  for (auto points = shap_tree.points; !points.empty();) {
    points_.take_points(points);
    run_pass(tree, shap_tree);
  }
}

void RowShapTraversal::run_pass(const Tree& tree, const ShapTree& shap_tree) {
  const std::size_t pair_count = (points_.size() + 1) / 2;
  if (pair_count <= 2) return Pass<2>(*this, tree, shap_tree).run();
  if (pair_count <= 3) return Pass<3>(*this, tree, shap_tree).run();
  if (pair_count <= 4) return Pass<4>(*this, tree, shap_tree).run();
  if (pair_count <= 6) return Pass<6>(*this, tree, shap_tree).run();
  Pass<kMaxQuadraturePoints / 2>(*this, tree, shap_tree).run();
}

}  // namespace weald
