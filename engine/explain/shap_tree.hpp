#pragma once

// The formulas and per-tree data of path-dependent TreeSHAP, which both traversals share.
//
// For a leaf and a feature j on its path, let z be the fraction of the training weight that follows
// all of the path's splits on j, and let o be 1 if the row follows them and 0 otherwise.
// With f(t) = z (1 - t) + o t, the leaf's contribution to feature i is
//
//     value * (o - z) * the integral from 0 to 1 of the product of f(t) over all j != i.
//
// The integrand is a polynomial, so quadrature is exact with half as many points as the path has
// features. On descent, the traversal maintains the product at each point. On ascent, it maintains
// the sum over the leaves of value * product, and attributes the change in (o - z) / f(t) to each
// edge's feature. No factor exceeds 1 and no factor is removed by division, so precision does not
// degrade with depth.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "explain/quadrature.hpp"
#include "kernels/kernels.hpp"
#include "model/model.hpp"

namespace weald {

/// Precomputed data of one tree.
struct ShapTree {
  /// For each node, its weight divided by the weight of its parent.
  std::vector<double> cover_fractions;
  std::vector<double> mean;  ///< Weighted mean of the leaves, by class or output.
  std::span<const QuadraturePoint> points;
};

/// The features that can have nonzero SHAP values. Traversals index their arrays by *column*, the
/// index into `features`, so that their time does not depend on the other features.
struct ShapColumns {
  explicit ShapColumns(const Model& model)
      : features(list_readable_features(model)), columns_by_feature(model.schema.features.size()) {
    for (std::uint32_t column = 0; column < features.size(); ++column)
      columns_by_feature[features[column]] = column;
  }

  std::vector<std::uint32_t> features;
  std::vector<std::uint32_t> columns_by_feature;
};

/// The values at two consecutive quadrature points. Every instruction set has vectors of this size.
using PointPair = double __attribute__((vector_size(2 * sizeof(double))));

/// The change of f(t) (factor) and of the weighted (o - z) / f(t) (coefficient) along an edge. See
/// ShapEdge for *follow* and *diverge*.
struct EdgeTerms {
  PointPair follow_factor;
  PointPair diverge_factor;
  PointPair follow_coefficient;
  PointPair diverge_coefficient;
};

/// The quadrature points of one traversal. The integral is a sum over the points, so a tree with
/// more than kMaxQuadraturePoints is traversed several times.
class PointGroup {
 public:
  /// Removes the group's points from the front of `points`.
  void take_points(std::span<const QuadraturePoint>& points) {
    size_ = static_cast<std::uint32_t>(std::min<std::size_t>(points.size(), kMaxQuadraturePoints));
    // Padding has weight 0, so it contributes exactly 0.
    constexpr QuadraturePoint kPaddingPoint{.abscissa = 0.5, .complement = 0.5, .weight = 0};
    for (std::size_t i = 0; i < kMaxQuadraturePoints; ++i) {
      const QuadraturePoint& point = i < size_ ? points[i] : kPaddingPoint;
      abscissas_[i / 2][i % 2] = point.abscissa;
      complements_[i / 2][i % 2] = point.complement;
      weights_[i / 2][i % 2] = point.weight;
      weight_over_complement_[i / 2][i % 2] = point.weight / point.complement;
    }
    points = points.subspan(size_);
  }

  std::uint32_t size() const { return size_; }

  /// `cover_before` and `cover_after` are z without and with the edge.
  EdgeTerms compute_edge_terms(std::size_t pair, double cover_before, double cover_after) const {
    const PointPair f_after = cover_after * complements_[pair] + abscissas_[pair];
    const PointPair inverse_f_product =
        1 / ((cover_before * complements_[pair] + abscissas_[pair]) * f_after);
    const PointPair inverse_f_before = inverse_f_product * f_after;
    return {.follow_factor = f_after * inverse_f_before,
            .diverge_factor = cover_after * complements_[pair] * inverse_f_before,
            .follow_coefficient = weights_[pair] * (cover_before - cover_after) * inverse_f_product,
            .diverge_coefficient = -weight_over_complement_[pair] * inverse_f_before};
  }

 private:
  std::uint32_t size_ = 0;
  std::array<PointPair, kMaxQuadraturePoints / 2> abscissas_{}, complements_{}, weights_{},
      weight_over_complement_{};
};

/// Maps leaves to the values of their channels: the outputs in regression, and the classes in
/// classification. The first class of each output is omitted, because its contribution is the
/// negated sum of the contributions of the other classes.
class LeafChannels {
 public:
  explicit LeafChannels(const Schema& schema) : size_(get_prediction_width(schema)) {
    for (const Output& output : schema.outputs) {
      for (std::size_t class_id = 0; class_id < output.classes.size(); ++class_id)
        is_first_class_.push_back(class_id == 0 ? 1 : 0);
    }
  }

  std::size_t size() const { return size_; }

  /// Whether `node` is a pure leaf of the first class, for which visit_leaf() visits nothing.
  bool is_empty_leaf(Node node) const {
    return ((node.link ^ LinkFormat::encode_leaf()) | node.payload) == 0 &&
           !is_first_class_.empty();
  }

  /// Calls visit(channel, value) for the channels of the leaf with `payload`. A class that is not
  /// visited has the value 0.
  void visit_leaf(const Tree& tree, const ShapTree& shap_tree, std::uint32_t payload,
                  auto visit) const {
    if (is_first_class_.empty()) {
      // Shapley values are shift-invariant. Subtracting the mean preserves precision for large
      // targets.
      for (std::uint32_t output_index = 0; output_index < size_; ++output_index)
        visit(output_index, tree.values[payload + output_index] - shap_tree.mean[output_index]);
      return;
    }
    for_each_vote(tree, payload, size_, [&](std::uint32_t class_index, std::int64_t vote) {
      if (is_first_class_[class_index] == 0)
        visit(class_index, static_cast<double>(vote) / Vote::kFixedPointOne);
    });
  }

 private:
  std::size_t size_;
  std::vector<std::uint8_t> is_first_class_;
};

}  // namespace weald
