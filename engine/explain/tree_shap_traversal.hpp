#pragma once

// Path-dependent TreeSHAP for one tree and a block of rows; see shap_tree.hpp.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "explain/shap_tree.hpp"
#include "kernels/dispatch.hpp"
#include "model/model.hpp"
#include "util/buffer.hpp"

namespace weald {

inline constexpr std::uint32_t kMaxShapRows = 64;

/// Computes the SHAP values of one tree at a time. Not thread-safe: use one instance per worker.
class TreeShapTraversal {
 public:
  /// `row_count` must be a multiple of the SIMD width in doubles, and at most kMaxShapRows.
  TreeShapTraversal(const Model& model, const ShapColumns& columns, std::uint32_t row_count);

  /// `feature_values` has shape (n_columns, row_count); rows from `valid_row_count` on are
  /// padding. `values` has shape (n_columns, n_classes or n_outputs, row_count).
  void start_block(const double* feature_values, std::size_t valid_row_count, double* values);
  /// Adds the tree's contributions to `values`, for the channels of LeafChannels.
  void add_tree(const Tree& tree, const ShapTree& shap_tree);

 private:
  using RowMask = std::array<double, kMaxShapRows>;
  static constexpr std::size_t kNoIndex = ~std::size_t{0};

  /// A split on the current path.
  struct PathElement {
    /// Returns the mask of active rows at the next split on this feature, or null if no row is
    /// active.
    const double* get_next_active_mask() const {
      return child_row_counts[side] > 0 ? edge.follow_mask : nullptr;
    }

    SplitInfo split;
    std::uint32_t column;
    std::uint32_t side;           ///< The child being traversed; 2 when both are done.
    const PathElement* previous;  ///< Nearest ancestor with the same feature, or null.
    double* product;
    double cover;  ///< z in shap_tree.hpp, including this edge.
    std::size_t first_sum_index;
    std::size_t first_child_sum_index;
    ShapEdge edge;
    std::array<RowMask, 2> child_masks;  ///< By side.
    std::array<double, 2> child_row_counts;
  };

  /// A subtree's sum for one channel (class or output). A class that is absent from the subtree has
  /// no SubtreeSum.
  struct SubtreeSum {
    std::uint32_t channel;
    double* frame;
    std::size_t previous_index;  ///< The channel's previous entry in `sums_`, or kNoIndex.
  };

  void traverse_tree();
  void enter_split(std::uint32_t node, double* product);
  void compute_right_mask(const Node& node, std::uint32_t feature, RowMask& right_mask) const;
  void start_edge(PathElement& element);
  void add_leaf(const PathElement& element, std::uint32_t payload);
  void finish_edge(PathElement& element);
  void push_sum(std::uint32_t channel, double* frame);
  double* allocate_frame();

  const Kernels& kernels_ = get_active_kernels();
  const Model& model_;
  const ShapColumns& columns_;
  const std::uint32_t row_count_;
  const LeafChannels channels_;
  RowMask valid_row_mask_{};

  const Tree* tree_ = nullptr;
  const ShapTree* shap_tree_ = nullptr;
  const double* feature_values_ = nullptr;
  double* values_ = nullptr;
  PointGroup points_;

  std::vector<std::unique_ptr<PathElement>> path_;
  std::size_t depth_ = 0;
  std::vector<const PathElement*> last_element_by_column_;
  std::vector<SubtreeSum> sums_;  ///< Used as a stack.
  /// For each channel, the index of its last entry in `sums_`, or kNoIndex.
  std::vector<std::size_t> top_sum_indices_;
  std::vector<Buffer<double>> frames_;
  std::vector<double*> free_frames_;
};

}  // namespace weald
