#pragma once

// The sums of leaf values or votes for a block of rows.

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "predict/aggregation.hpp"
#include "predict/early_stopping.hpp"
#include "util/buffer.hpp"
#include "weald/error.hpp"

namespace weald {

class BlockTotals {
 public:
  explicit BlockTotals(const Model& model)
      : model_(model), width_(get_prediction_width(model.schema)) {}

  /// Sums the trees in order for `rows`, which lists all rows of the block.
  /// traversal.accumulate_tree(tree, rows, totals) must add the leaf of each of its `rows` to that
  /// row of `totals`, which has shape (n_rows, get_prediction_width()).
  void accumulate_trees(auto& traversal, std::span<const std::uint32_t> rows,
                        EarlyStopping early_stopping, const std::stop_token& stop) {
    const bool is_regression = has_numeric_outputs(model_.schema.task);
    is_regression ? sums_.assign(rows.size() * width_, 0) : votes_.assign(rows.size() * width_, 0);
    std::size_t group_end = get_tree_group_end(model_, early_stopping, 0, 1);
    for (std::size_t tree_index = 0; tree_index < model_.trees.size(); ++tree_index) {
      if (stop.stop_requested()) throw Cancelled();
      if (tree_index == group_end) {
        rows = select_undecided_rows(rows, tree_index);
        if (rows.empty()) return;
        group_end = get_tree_group_end(model_, early_stopping, tree_index, 2);
      }
      const Tree& tree = model_.trees[tree_index];
      is_regression ? traversal.accumulate_tree(tree, rows, sums_.data())
                    : traversal.accumulate_tree(tree, rows, votes_.data());
    }
  }

  /// Writes the probabilities or means of `row`. Call after accumulate_trees().
  void compute_row_prediction(std::size_t row, double* prediction) const {
    const std::size_t tree_count = model_.trees.size();
    if (has_numeric_outputs(model_.schema.task)) {
      convert_sums_to_means(&sums_[row * width_], width_, tree_count, prediction);
    } else {
      convert_votes_to_probabilities(model_.schema, &votes_[row * width_], tree_count, prediction);
    }
  }

 private:
  /// `rows` may be the result of the previous call.
  std::span<const std::uint32_t> select_undecided_rows(std::span<const std::uint32_t> rows,
                                                       std::size_t voted_tree_count) {
    undecided_rows_.ensure_capacity(rows.size());
    std::size_t undecided_count = 0;
    for (const std::uint32_t row : rows) {
      undecided_rows_[undecided_count] = row;
      undecided_count += static_cast<std::size_t>(
          !is_class_decided(model_, &votes_[row * width_], voted_tree_count));
    }
    return undecided_rows_.span().first(undecided_count);
  }

  const Model& model_;
  std::size_t width_;
  std::vector<std::uint64_t> votes_;
  std::vector<double> sums_;
  Buffer<std::uint32_t> undecided_rows_;
};

}  // namespace weald
