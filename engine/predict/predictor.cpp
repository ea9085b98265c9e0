#include "predict/predictor.hpp"

#include <array>
#include <cmath>
#include <memory_resource>
#include <numeric>

#include "predict/block_predictor.hpp"
#include "predict/block_totals.hpp"
#include "predict/column_traversal.hpp"
#include "predict/dense_rows.hpp"
#include "predict/row_predictor.hpp"
#include "predict/sparse_predictor.hpp"
#include "predict/zero_path_traversal.hpp"

namespace weald {
namespace {

// Smaller inputs cannot fill the interleaved traversal of a block, and are predicted row by row.
constexpr std::size_t kMinBlockRows = 24;
// Rows per task in row-by-row prediction.
constexpr std::size_t kUnblockedRowsPerTask = 64;

/// Whether to use the BlockPredictor. It encodes every value of `x` as a key, which is wasteful if
/// the trees read only a small fraction of the values.
bool should_use_blocks(const Model& model, const FeatureView& x) {
  if (x.rows() < kMinBlockRows) return false;
  if (x.dense() != nullptr) return !reads_few_values(model);
  // Splits on sparse data separate only a few rows each, so the trees are much deeper.
  const double estimated_depth = std::sqrt(static_cast<double>(model.trees.front().nodes.size()));
  return static_cast<double>(x.columns()) <=
         2 * estimated_depth * static_cast<double>(model.trees.size());
}

bool should_traverse_columns(const Model& model, const FeatureView& x) {
  return x.dense() != nullptr && ColumnTraversal::should_traverse(model, *x.dense());
}

/// Throws DataError if `x` contains an infinity, unless skips_unread_values().
void check_unread_values(const Model& model, MatrixView x, std::size_t first_row) {
  if (!skips_unread_values(model)) check_no_infinity(model.schema, x, first_row);
}

/// Calls visit(worker's state, block, block-relative row indices) for each block. make_state()
/// creates the state of a worker.
void for_each_block(const ThreadArena& arena, std::size_t row_count, std::size_t block_row_count,
                    auto make_state, auto visit) {
  std::vector<std::uint32_t> rows(block_row_count);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<decltype(make_state())> states(arena.size());
  arena.parallel_for_ranges(row_count, block_row_count,
                            [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
                              if (!states[worker_index]) states[worker_index] = make_state();
                              visit(*states[worker_index],
                                    RowBlock{worker_index, begin, end - begin},
                                    std::span<const std::uint32_t>(rows).first(end - begin));
                            });
}

/// Calls visit(BlockPredictor, block, block-relative row indices) for each block. Missing values
/// double the keys and are found only on loading, so a block that has them may be split.
void visit_key_blocks(const Model& model, std::size_t row_count, const DenseRowReader& reader,
                      const ThreadArena& arena, std::size_t max_block_row_count, auto visit) {
  const auto choose_block_row_count = [&](bool has_missing_values) {
    return std::min(max_block_row_count, BlockPredictor::choose_block_row_count(
                                             model, row_count, arena.size(), has_missing_values));
  };
  const std::size_t max_split_row_count = choose_block_row_count(true);
  std::vector<std::vector<double>> buffers(arena.size());
  for_each_block(
      arena, row_count, choose_block_row_count(false),
      [&] { return std::make_unique<BlockPredictor>(model); },
      [&](BlockPredictor& predictor, const RowBlock& block, auto rows) {
        const MatrixView x =
            reader.read_block(block.first_row, block.row_count, buffers[block.worker_index]);
        if (!predictor.has_missing_values()) {
          predictor.load_block(x, block.first_row);
          if (!predictor.has_missing_values() || x.rows() <= max_split_row_count)
            return visit(predictor, block, rows);
        }
        const std::size_t step = choose_even_block_row_count(x.rows(), max_split_row_count, 1);
        for (std::size_t begin = 0; begin < x.rows(); begin += step) {
          const RowBlock part{block.worker_index, block.first_row + begin,
                              std::min(step, x.rows() - begin)};
          predictor.load_block(x.slice(begin, part.row_count), part.first_row);
          visit(predictor, part, rows.first(part.row_count));
        }
      });
}

/// If a block traversal suits the input, calls visit(traversal, block, block-relative row indices)
/// for each block and returns true.
bool try_visit_blocks(const Model& model, const FeatureView& x, const DenseRowReader& reader,
                      const ThreadArena& arena, std::size_t max_block_row_count, auto visit) {
  const auto start_and_visit = [&](auto& traversal, const RowBlock& block, auto rows) {
    traversal.start_block(block.first_row);
    visit(traversal, block, rows);
  };
  if (should_traverse_columns(model, x)) {
    for_each_block(
        arena, x.rows(), std::min(max_block_row_count, ColumnTraversal::kMaxBlockRows),
        [&] { return std::make_unique<ColumnTraversal>(model, *x.dense()); }, start_and_visit);
    return true;
  }
  if (x.rows() < kMinBlockRows) return false;
  if (x.sparse() != nullptr) {
    const CompressedSparseMatrix& csr = reader.get_sparse_rows();
    const std::size_t block_row_count = std::min(
        max_block_row_count, ZeroPathTraversal::choose_block_row_count(model, csr, arena.size()));
    if (ZeroPathTraversal::should_traverse(model, csr, block_row_count)) {
      for_each_block(
          arena, x.rows(), block_row_count,
          [&] { return std::make_unique<ZeroPathTraversal>(model, csr); }, start_and_visit);
      return true;
    }
  }
  if (!should_use_blocks(model, x)) return false;
  visit_key_blocks(model, x.rows(), reader, arena, max_block_row_count, visit);
  return true;
}

void predict_row_by_row(const Model& model, MatrixView x, std::size_t begin, std::size_t end,
                        EarlyStopping early_stopping, const PredictionSink& sink) {
  // No heap allocation unless the model has more than about 1000 classes.
  alignas(double) std::array<std::byte, 16 << 10> stack_buffer;
  std::pmr::monotonic_buffer_resource memory_resource(stack_buffer.data(), stack_buffer.size());
  std::pmr::vector<std::uint64_t> votes(get_class_count(model.schema), &memory_resource);
  std::pmr::vector<double> prediction(get_prediction_width(model.schema), &memory_resource);
  check_unread_values(model, x.slice(begin, end - begin), begin);
  for (std::size_t row = begin; row < end; ++row) {
    predict_row(model, x.slice(row, 1), row, early_stopping, votes.data(), prediction.data());
    sink(row, prediction.data());
  }
}

}  // namespace

int choose_thread_count(const Model& model, std::size_t row_count, int thread_count) {
  constexpr std::size_t kMinParallelTraversals = 8192;
  return row_count * model.trees.size() < kMinParallelTraversals ? 1 : thread_count;
}

void predict_uncalibrated_rows(const Model& model, FeatureView x, int thread_count,
                               const PredictionSink& sink, EarlyStopping early_stopping) {
  check_column_count(model.schema, x);
  if (x.dense() != nullptr && x.rows() <= kUnblockedRowsPerTask && !should_use_blocks(model, x) &&
      !should_traverse_columns(model, x))
    return predict_row_by_row(model, *x.dense(), 0, x.rows(), early_stopping, sink);
  const ThreadArena arena(choose_thread_count(model, x.rows(), thread_count));
  const DenseRowReader reader(model, x);
  std::vector<std::optional<BlockTotals>> worker_totals(arena.size());
  const auto predict_block = [&](auto& traversal, const RowBlock& block, auto rows) {
    auto& optional_totals = worker_totals[block.worker_index];
    BlockTotals& totals = optional_totals ? *optional_totals : optional_totals.emplace(model);
    totals.accumulate_trees(traversal, rows, early_stopping, arena.get_stop_token());
    std::vector<double> prediction(get_prediction_width(model.schema));
    for (const std::uint32_t row : rows) {
      totals.compute_row_prediction(row, prediction.data());
      sink(block.first_row + row, prediction.data());
    }
  };
  if (try_visit_blocks(model, x, reader, arena, x.rows(), predict_block)) return;
  if (x.sparse() != nullptr)
    return predict_sparse_rows(model, reader.get_sparse_rows(), arena, early_stopping, sink);
  arena.parallel_for_ranges(
      x.rows(), kUnblockedRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
        predict_row_by_row(model, *x.dense(), begin, end, early_stopping, sink);
      });
}

void find_leaves(const Model& model, FeatureView x, int thread_count, std::uint32_t* leaves) {
  check_column_count(model.schema, x);
  if (x.rows() == 1 && x.dense() != nullptr) {
    check_unread_values(model, *x.dense(), 0);
    return find_row_leaves(model, model.trees, *x.dense(), 0, leaves);
  }
  visit_trees(model, x, ThreadArena(choose_thread_count(model, x.rows(), thread_count)),
              [=, tree_count = model.trees.size()](const RowBlock& block, std::size_t tree_index,
                                                   auto assignments) {
                for (const LeafAssignment& assignment : assignments)
                  leaves[(block.first_row + assignment.row) * tree_count + tree_index] =
                      assignment.leaf;
              });
}

void visit_trees(const Model& model, FeatureView x, const ThreadArena& arena,
                 const TreeVisitor& visit, std::size_t max_block_row_count) {
  const DenseRowReader reader(model, x);
  const auto visit_block = [&](auto& traversal, const RowBlock& block, auto rows) {
    for (std::size_t tree_index = 0; tree_index < model.trees.size(); ++tree_index) {
      arena.throw_if_stopped();
      visit(block, tree_index, traversal.find_leaf_assignments(model.trees[tree_index], rows));
    }
  };
  if (try_visit_blocks(model, x, reader, arena, max_block_row_count, visit_block)) return;
  if (x.sparse() != nullptr)
    return visit_sparse_rows(model, reader.get_sparse_rows(), arena, {}, visit);
  const MatrixView dense = *x.dense();
  arena.parallel_for_ranges(x.rows(), kUnblockedRowsPerTask,
                            [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
                              check_unread_values(model, dense.slice(begin, end - begin), begin);
                              visit_row_by_row(
                                  model, {worker_index, begin, end - begin},
                                  [&](std::size_t row) { return dense.slice(row, 1); }, {}, visit);
                            });
}

}  // namespace weald
