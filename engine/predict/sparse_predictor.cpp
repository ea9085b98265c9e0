#include "predict/sparse_predictor.hpp"

#include <optional>

#include "predict/row_predictor.hpp"
#include "predict/zero_path_index.hpp"

namespace weald {
namespace {

/// Calls visit(block, densifier) for each block of at most kRowsPerTask rows.
void for_each_sparse_block(const Model& model, const CompressedSparseMatrix& rows,
                           const ThreadArena& arena, auto visit) {
  constexpr std::size_t kRowsPerTask = 64;
  std::vector<std::optional<RowDensifier>> densifiers(arena.size());
  arena.parallel_for_ranges(rows.get_outer_size(), kRowsPerTask,
                            [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
                              auto& densifier = densifiers[worker_index];
                              if (!densifier) densifier.emplace(rows, model.schema.features.size());
                              visit(RowBlock{worker_index, begin, end - begin}, *densifier);
                            });
}

/// If a ZeroPathIndex suits the input, predicts with it and returns true.
bool try_predict_with_index(const Model& model, const CompressedSparseMatrix& rows,
                            const ThreadArena& arena, const PredictionSink& sink) {
  // Building the index costs about as much as predicting ten rows.
  constexpr std::size_t kMinIndexedRows = 128;
  if (!has_numeric_outputs(model.schema.task) || rows.get_outer_size() < kMinIndexedRows)
    return false;
  const ZeroPathIndex index(model);
  if (!index.skips_most_trees(rows)) return false;
  for_each_sparse_block(model, rows, arena, [&](const RowBlock& block, RowDensifier& densifier) {
    std::vector<std::uint32_t> payloads;
    std::vector<double> prediction(get_prediction_width(model.schema));
    for (std::size_t row = block.first_row; row < block.first_row + block.row_count; ++row) {
      index.predict_row(rows.get_indices(row), densifier.densify_row(row), payloads, prediction);
      sink(row, prediction.data());
    }
  });
  return true;
}

}  // namespace

const std::vector<double>& RowDensifier::densify_row(std::size_t row) {
  for (const std::uint32_t column : written_columns_) dense_row_[column] = 0;
  written_columns_ = rows_.get_indices(row);
  const auto values = rows_.get_values(row);
  for (std::size_t i = 0; i < values.size(); ++i) dense_row_[written_columns_[i]] = values[i];
  return dense_row_;
}

void predict_sparse_rows(const Model& model, const CompressedSparseMatrix& rows,
                         const ThreadArena& arena, EarlyStopping early_stopping,
                         const PredictionSink& sink) {
  if (try_predict_with_index(model, rows, arena, sink)) return;
  for_each_sparse_block(model, rows, arena, [&](const RowBlock& block, RowDensifier& densifier) {
    std::vector<std::uint64_t> votes(get_class_count(model.schema));
    std::vector<double> prediction(get_prediction_width(model.schema));
    for (std::size_t row = block.first_row; row < block.first_row + block.row_count; ++row) {
      predict_row(model, MatrixView::one_row(densifier.densify_row(row)), row, early_stopping,
                  votes.data(), prediction.data());
      sink(row, prediction.data());
    }
  });
}

void visit_sparse_rows(const Model& model, const CompressedSparseMatrix& rows,
                       const ThreadArena& arena, const TraversalFilter& filter,
                       const TreeVisitor& visit) {
  for_each_sparse_block(model, rows, arena, [&](const RowBlock& block, RowDensifier& densifier) {
    const auto get_row = [&](std::size_t row) {
      return MatrixView::one_row(densifier.densify_row(row));
    };
    visit_row_by_row(model, block, get_row, filter, visit);
  });
}

}  // namespace weald
