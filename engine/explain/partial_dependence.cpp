#include "explain/partial_dependence.hpp"

#include <algorithm>

#include "predict/predictor.hpp"

namespace weald {

std::vector<double> compute_partial_dependence(const Model& model, MatrixView background,
                                               std::span<const std::size_t> features,
                                               MatrixView points, int thread_count) {
  // Predict several points per batch, so that the trees are loaded into cache less often.
  constexpr std::size_t kBatchValueCount = 1 << 20;
  const std::size_t row_count = background.rows();
  const std::size_t column_count = background.columns();
  const std::size_t prediction_width = get_prediction_width(model.schema);
  const std::size_t points_per_batch =
      kBatchValueCount / (row_count * (column_count + prediction_width)) + 1;
  std::vector<double> means(points.rows() * prediction_width);
  std::vector<double> batch_values;
  std::vector<double> predictions;
  for (std::size_t first_point = 0; first_point < points.rows(); first_point += points_per_batch) {
    const std::size_t batch_row_count =
        std::min(points_per_batch, points.rows() - first_point) * row_count;
    batch_values.resize(batch_row_count * column_count);
    predictions.resize(batch_row_count * prediction_width);
    for (std::size_t row = 0; row < batch_row_count; ++row) {
      for (std::size_t column = 0; column < column_count; ++column)
        batch_values[row * column_count + column] = background(row % row_count, column);
      for (std::size_t i = 0; i < features.size(); ++i)
        batch_values[row * column_count + features[i]] = points(first_point + row / row_count, i);
    }
    const auto x = MatrixView::row_major(batch_values.data(), batch_row_count, column_count);
    predict_rows(model, x, thread_count, [&](std::size_t row, const double* prediction) {
      std::copy_n(prediction, prediction_width, &predictions[row * prediction_width]);
    });
    for (std::size_t i = 0; i < predictions.size(); ++i)
      means[(first_point + i / prediction_width / row_count) * prediction_width +
            i % prediction_width] += predictions[i];
  }
  for (double& mean : means) mean /= static_cast<double>(row_count);
  return means;
}

}  // namespace weald
