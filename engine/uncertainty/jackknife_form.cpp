#include "uncertainty/jackknife_form.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"

namespace weald {
namespace {

using PanelProducts = std::array<float, kProductRows * kPanelColumns>;

std::size_t pad_to_product_rows(std::size_t row_count) {
  return (row_count + kProductRows - 1) / kProductRows * kProductRows;
}

/// The offset in `gram_strips_` of the strip that starts at `first_row`.
std::size_t get_gram_strip_offset(std::size_t first_row) {
  return first_row * (first_row + kProductRows) / 2;
}

bool should_use_gram_matrix(const BagScores& scores) {
  return 2 * scores.get_unit_count() > scores.get_tree_count();
}

}  // namespace

double JackknifeForm::estimate_bytes(const BagScores& scores) {
  const std::size_t tree_count = scores.get_tree_count();
  const std::size_t column_count =
      std::min(scores.get_unit_count(), tree_count / 2) + kUnitsPerChunk;
  return static_cast<double>(sizeof(float) * tree_count * column_count);
}

JackknifeForm::JackknifeForm(const BagScores& scores, double max_score_bytes,
                             const ThreadArena& arena)
    : tree_count_(scores.get_tree_count()),
      padded_tree_count_(pad_to_product_rows(tree_count_)),
      diagonal_(tree_count_) {
  const std::size_t unit_count = scores.get_unit_count();
  if (should_use_gram_matrix(scores)) {
    gram_strips_.resize(get_gram_strip_offset(padded_tree_count_));
  } else {
    transposed_scores_.resize(pad_to_product_rows(unit_count) * padded_tree_count_);
  }
  const auto max_chunk_count =
      static_cast<std::size_t>(max_score_bytes) / (sizeof(float) * tree_count_ * kUnitsPerChunk);
  const std::size_t stride =
      std::min(unit_count, std::max<std::size_t>(max_chunk_count, 1) * kUnitsPerChunk);
  const Buffer<float> buffer(padded_tree_count_ * stride);
  std::ranges::fill(buffer.span().subspan(tree_count_ * stride), 0.0F);
  for (std::size_t first_unit = 0; first_unit < unit_count; first_unit += stride) {
    const ScoreMatrix matrix{first_unit, std::min(stride, unit_count - first_unit), stride,
                             buffer.data()};
    scores.compute_scores(matrix, arena);
    add_moments(matrix, arena);
    if (!gram_strips_.empty()) {
      arena.parallel_for_ranges(tree_count_, kPanelColumns,
                                [&](std::size_t begin, std::size_t, std::size_t) {
                                  add_gram_columns(matrix, begin, arena);
                                });
      continue;
    }
    arena.parallel_for(matrix.unit_count, [&](std::size_t unit, std::size_t) {
      float* const row = &transposed_scores_[(first_unit + unit) * padded_tree_count_];
      for (std::size_t index = 0; index < tree_count_; ++index)
        row[index] = matrix.get_row(index)[unit];
    });
  }
}

void JackknifeForm::add_moments(const ScoreMatrix& scores, const ThreadArena& arena) {
  arena.parallel_for(tree_count_, [&](std::size_t tree_index, std::size_t) {
    double sum = diagonal_[tree_index];
    for (const double score : std::span(scores.get_row(tree_index), scores.unit_count))
      sum += score * score;
    diagonal_[tree_index] = sum;
  });
  std::vector<double> square_sums(scores.unit_count);
  std::vector<double> fourth_power_sums(scores.unit_count);
  arena.parallel_for_ranges(
      scores.unit_count, kUnitsPerChunk, [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t tree_index = 0; tree_index < tree_count_; ++tree_index) {
          for (std::size_t unit = begin; unit < end; ++unit) {
            const double score = scores.get_row(tree_index)[unit];
            square_sums[unit] += score * score;
            fourth_power_sums[unit] += (score * score) * (score * score);
          }
        }
      });
  const auto tree_count = static_cast<double>(tree_count_);
  for (std::size_t unit = 0; unit < scores.unit_count; ++unit) {
    const double variance = square_sums[unit] / (tree_count - 1);
    moments_.variance_sum += variance;
    moments_.max_variance = std::max(moments_.max_variance, variance);
    // Products of distinct trees only, since the squared sample variance is biased.
    moments_.squared_variance_sum +=
        (square_sums[unit] * square_sums[unit] - fourth_power_sums[unit]) /
        (tree_count * (tree_count - 1));
  }
}

/// Adds the units of `scores` to the kPanelColumns columns of G from `first_tree_index`.
void JackknifeForm::add_gram_columns(const ScoreMatrix& scores, std::size_t first_tree_index,
                                     const ThreadArena& arena) {
  const Kernels& kernels = get_active_kernels();
  const std::size_t column_count = std::min(kPanelColumns, tree_count_ - first_tree_index);
  std::vector<float> panel(kUnitsPerChunk * kPanelColumns);
  PanelProducts products{};
  for (std::size_t first_unit = 0; first_unit < scores.unit_count; first_unit += kUnitsPerChunk) {
    arena.throw_if_stopped();
    const std::size_t depth = std::min(kUnitsPerChunk, scores.unit_count - first_unit);
    for (std::size_t column = 0; column < column_count; ++column) {
      const float* const source = scores.get_row(first_tree_index + column) + first_unit;
      for (std::size_t unit = 0; unit < depth; ++unit)
        panel[unit * kPanelColumns + column] = source[unit];
    }
    for (std::size_t first_row = first_tree_index; first_row < tree_count_;
         first_row += kProductRows) {
      kernels.multiply_panel(scores.get_row(first_row) + first_unit, scores.row_stride,
                             panel.data(), depth, products.data());
      float* const strip = &gram_strips_[get_gram_strip_offset(first_row) + first_tree_index];
      for (std::size_t row = 0; row < kProductRows; ++row) {
        const std::size_t end_column = std::min(column_count, first_row + row - first_tree_index);
        for (std::size_t column = 0; column < end_column; ++column)
          strip[row * (first_row + kProductRows) + column] +=
              products[row * kPanelColumns + column];
      }
    }
  }
}

std::array<double, kPanelColumns> JackknifeForm::evaluate_panel(
    std::span<const float> panel) const {
  const Kernels& kernels = get_active_kernels();
  std::array<double, kPanelColumns> sums{};
  const auto add_products = [&](double factor, const float* a, const float* b) {
    for (std::size_t column = 0; column < kPanelColumns; ++column)
      sums[column] += factor * a[column] * b[column];
  };
  PanelProducts products{};
  for (std::size_t offset = 0; offset < transposed_scores_.size();
       offset += kProductRows * padded_tree_count_) {
    kernels.multiply_panel(&transposed_scores_[offset], padded_tree_count_, panel.data(),
                           tree_count_, products.data());
    for (std::size_t index = 0; index < products.size(); index += kPanelColumns)
      add_products(1, &products[index], &products[index]);
  }
  for (std::size_t row = 0; get_gram_strip_offset(row) < gram_strips_.size(); row += kProductRows) {
    kernels.multiply_panel(&gram_strips_[get_gram_strip_offset(row)], row + kProductRows,
                           panel.data(), row + kProductRows, products.data());
    for (std::size_t index = 0; index < products.size(); index += kPanelColumns)
      add_products(2, &products[index], &panel[row * kPanelColumns + index]);
  }
  // The Monte Carlo bias is B / (B - 1) times the diagonal terms, which the strips omit.
  const auto degrees_of_freedom = static_cast<double>(tree_count_ - 1);
  const double diagonal_factor = (gram_strips_.empty() ? -1 : 0) - 1 / degrees_of_freedom;
  for (std::size_t row = 0; row < tree_count_; ++row) {
    const float* const values = &panel[row * kPanelColumns];
    add_products(diagonal_factor * diagonal_[row], values, values);
  }
  for (double& sum : sums) sum /= degrees_of_freedom * degrees_of_freedom;
  return sums;
}

}  // namespace weald
