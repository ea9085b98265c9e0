#include "explain/similarity_order.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "util/random.hpp"

namespace weald {
namespace {

struct ProjectedRow {
  float projection;
  std::uint32_t row;

  bool operator<(const ProjectedRow& other) const {
    return projection != other.projection ? projection < other.projection : row < other.row;
  }
};

/// Splits ranges of rows along the first principal component of their one-hot encoded signatures.
class SpectralBisector {
 public:
  SpectralBisector(std::span<const RowSignature> signatures, std::size_t block_row_count,
                   const ThreadArena& arena)
      : signatures_(signatures), block_row_count_(block_row_count), arena_(arena) {}

  // NOLINTBEGIN(misc-no-recursion): each level halves the rows.
  void order_rows(std::span<ProjectedRow> rows) const {
    constexpr std::size_t kClusterRowCount = 64;
    constexpr std::size_t kMinParallelRows = 4096;
    if (rows.size() <= kClusterRowCount) return;
    project_rows(rows);
    const std::size_t step = rows.size() > block_row_count_ ? block_row_count_ : 1;
    const std::size_t middle = ((rows.size() - 1) / step + 1) / 2 * step;
    std::nth_element(rows.begin(), rows.subspan(middle).begin(), rows.end());
    const auto order_half = [&](std::size_t half_index, std::size_t) {
      order_rows(half_index == 0 ? rows.first(middle) : rows.subspan(middle));
    };
    if (rows.size() >= kMinParallelRows) return arena_.parallel_for(2, order_half);
    order_half(0, 0);
    order_half(1, 0);
  }
  // NOLINTEND(misc-no-recursion)

 private:
  static constexpr std::size_t kCodeCount = std::tuple_size_v<RowSignature>;
  /// A coefficient for each value of each code.
  using Direction = std::vector<std::array<float, 256>>;

  float project_row(const Direction& direction, std::uint32_t row) const {
    std::array<float, 4> sums{};
    for (std::size_t index = 0; index < kCodeCount; index += sums.size()) {
      for (std::size_t lane = 0; lane < sums.size(); ++lane)
        sums[lane] += direction[index + lane][signatures_[row][index + lane]];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// Finds the direction by power iteration on a sample of `rows`, and sets their projections.
  void project_rows(std::span<ProjectedRow> rows) const {
    constexpr std::size_t kMaxSampleSize = 256;
    // Each iteration multiplies the magnitudes by at most 2^14, so floats do not overflow.
    constexpr int kIterationCount = 4;
    std::vector<ProjectedRow> sample(std::min(rows.size(), kMaxSampleSize));
    Random random;
    for (std::size_t index = 0; index < sample.size(); ++index) {
      sample[index] = {static_cast<float>(random.uniform()),
                       rows[index * rows.size() / sample.size()].row};
    }
    Direction direction(kCodeCount);
    for (int iteration = 0; iteration < kIterationCount; ++iteration) {
      float mean = 0;
      for (ProjectedRow& entry : sample) {
        if (iteration > 0) entry.projection = project_row(direction, entry.row);
        mean += entry.projection / static_cast<float>(sample.size());
      }
      std::ranges::fill(direction, Direction::value_type{});
      for (const auto [projection, row] : sample) {
        for (std::size_t index = 0; index < kCodeCount; ++index)
          direction[index][signatures_[row][index]] += projection - mean;
      }
    }
    for (ProjectedRow& entry : rows) entry.projection = project_row(direction, entry.row);
  }

  std::span<const RowSignature> signatures_;
  std::size_t block_row_count_;
  const ThreadArena& arena_;
};

}  // namespace

std::vector<std::uint32_t> order_by_similarity(std::span<const RowSignature> signatures,
                                               std::size_t block_row_count,
                                               const ThreadArena& arena) {
  std::vector<ProjectedRow> rows(signatures.size());
  for (std::uint32_t row = 0; row < rows.size(); ++row) rows[row].row = row;
  SpectralBisector(signatures, block_row_count, arena).order_rows(rows);
  std::vector<std::uint32_t> order(rows.size());
  std::ranges::transform(rows, order.begin(), &ProjectedRow::row);
  return order;
}

}  // namespace weald
