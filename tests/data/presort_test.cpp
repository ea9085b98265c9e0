#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "data/prepared_data.hpp"
#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// Compares each column's codes and distinct values with those from std::sort and binary search.
void expect_reference_ranks(MatrixView x, int thread_count = 1) {
  // Interleaved classes make the prepared order differ from the original order.
  std::vector<int> labels(x.rows());
  for (std::size_t row = 0; row < x.rows(); ++row) labels[row] = static_cast<int>(row % 3);
  const Dataset dataset(x, Classes(labels), {.threads = thread_count});
  const PreparedData& data = dataset.prepared();
  // Infinity is invalid input, so -infinity can represent NaN, which ranks first.
  const auto replace_nan = [](double value) { return std::isnan(value) ? -kInfinity : value; };
  for (std::size_t column = 0; column < x.columns(); ++column) {
    SCOPED_TRACE(testing::Message() << "row_count " << x.rows() << ", column " << column);
    std::vector<double> values;
    for (const std::uint32_t row : data.original_row_indices)
      values.push_back(replace_nan(x(row, column)));
    std::vector<double> distinct_values = values;
    std::ranges::sort(distinct_values);
    distinct_values.erase(std::unique(distinct_values.begin(), distinct_values.end()),
                          distinct_values.end());

    const EncodedColumn& encoded_column = data.columns[column];
    ASSERT_EQ(encoded_column.get_distinct_count(), distinct_values.size());
    ASSERT_EQ(encoded_column.has_missing, distinct_values.front() == -kInfinity);
    for (std::size_t code = 0; code < distinct_values.size(); ++code)
      ASSERT_EQ(replace_nan(encoded_column.get_value(code)), distinct_values[code]);
    for (std::size_t row = 0; row < x.rows(); ++row)
      ASSERT_EQ(encoded_column.get_code(row),
                std::ranges::lower_bound(distinct_values, values[row]) - distinct_values.begin());
  }
}

/// Returns a row-major matrix with one column for each distribution.
template <class T>
std::vector<T> generate_distributions(std::size_t row_count) {
  std::mt19937_64 generator(row_count);
  const auto sample_normal = [&] { return std::normal_distribution<double>()(generator); };
  const auto sample_integer = [&](std::size_t exclusive_bound) {
    return static_cast<double>(generator() % exclusive_bound);
  };
  constexpr double kEpsilon = std::numeric_limits<T>::epsilon();
  const std::vector<std::function<double()>> distributions{
      sample_normal, [] { return 0.1; }, [] { return kNaN; }, [&] { return sample_integer(2); },
      [&] { return sample_integer(300); }, [&] { return sample_integer(9) / 10 - 0.4; },
      [&] { return sample_integer(2) == 0 ? 0.0 : -0.0; },
      [&] { return sample_integer(10) == 0 ? sample_normal() : 0; },
      [&] { return sample_integer(4) == 0 ? kNaN : sample_normal(); },
      [&] { return std::ldexp(sample_normal(), static_cast<int>(sample_integer(270)) - 150); },
      // Values that differ only in their least significant bits, without and with distant values.
      [&] { return 1 + kEpsilon * sample_integer(row_count); },
      [&] { return sample_integer(50) == 0 ? -1e30 : 1 + kEpsilon * sample_integer(row_count); },
      [&] { return std::exp2(sample_integer(5)) * (1 + kEpsilon * sample_integer(100)); }};
  std::vector<T> values;
  for (std::size_t row = 0; row < row_count; ++row) {
    for (const auto& sample_value : distributions) values.push_back(static_cast<T>(sample_value()));
  }
  return values;
}

template <class T>
void expect_reference_ranks_at_all_sizes() {
  for (const std::size_t row_count :
       {1,   3,   4,   5,   8,   9,   17,  63,   64,   65,   82,   100,
        128, 130, 200, 255, 256, 257, 500, 1023, 1024, 1025, 5000, 70'001}) {
    const std::vector<T> values = generate_distributions<T>(row_count);
    expect_reference_ranks(
        MatrixView::row_major(values.data(), row_count, values.size() / row_count));
  }
}

TEST(Presort, FloatCodesMatchReferenceRanks) {
  expect_reference_ranks_at_all_sizes<float>();
}

TEST(Presort, DoubleCodesMatchReferenceRanks) {
  expect_reference_ranks_at_all_sizes<double>();
}

void expect_reference_ranks_in_every_layout(std::ptrdiff_t row_count, std::ptrdiff_t column_count) {
  std::vector<float> floats(row_count * column_count);
  std::iota(floats.begin(), floats.end(), -1000.5F);
  std::ranges::shuffle(floats, std::mt19937(1));
  const std::vector<double> doubles(floats.begin(), floats.end());
  const float* const last_row = &floats[(row_count - 1) * column_count];
  for (const MatrixView x :
       {MatrixView::row_major(floats.data(), row_count, column_count),
        MatrixView::row_major(doubles.data(), row_count, column_count),
        MatrixView::column_major(floats.data(), row_count, column_count),
        MatrixView::strided(floats.data(), row_count, 5, column_count, 1),
        MatrixView::strided(floats.data(), row_count, column_count / 2, column_count, 2),
        MatrixView::strided(last_row, row_count, column_count, -column_count, 1)}) {
    expect_reference_ranks(x, 2);
  }
}

TEST(Presort, CodesMatchReferenceRanksInEveryLayout) {
  expect_reference_ranks_in_every_layout(2051, 71);
}

TEST(Presort, ShortColumnCodesMatchReferenceRanksInEveryLayout) {
  expect_reference_ranks_in_every_layout(82, 1003);
}

TEST(Presort, ColumnsInHugePageChunksMatchReferenceRanks) {
  constexpr std::size_t kRowCount = 70'000;
  constexpr std::size_t kColumnCount =
      2 * ArenaAllocator::kHugeChunkThresholdBytes / (8 * kRowCount);
  std::vector<float> values(kRowCount * kColumnCount);
  std::iota(values.begin(), values.end(), 0.0F);
  std::ranges::shuffle(values, std::mt19937(1));
  expect_reference_ranks(MatrixView::row_major(values.data(), kRowCount, kColumnCount));
}

}  // namespace
}  // namespace weald::test
