#pragma once

// Small seeded datasets. They use no standard distribution or math function whose results vary by
// platform.

#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "weald/weald.hpp"

namespace weald::test {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

class Rng {
 public:
  explicit Rng(std::uint64_t seed) : generator_(seed) {}
  double uniform() { return static_cast<double>(generator_() >> 11) * 0x1p-53; }
  std::size_t uniform_int(std::size_t bound) { return generator_() % bound; }
  /// Returns an approximately normal sample with mean 0 and variance 1.
  double normal();

 private:
  std::mt19937_64 generator_;
};

/// Parameters of a SyntheticDataset.
struct DatasetSpec {
  std::size_t row_count = 300;
  std::size_t numeric_count = 5;      ///< Columns cycle through double, float, integer and binary.
  std::size_t categorical_count = 0;  ///< Categorical columns follow the numeric columns.
  std::size_t category_count = 6;
  std::size_t class_count = 2;  ///< 0 for regression.
  std::size_t output_count = 1;
  double missing_fraction = 0;  ///< Probability that a feature value is NaN.
  bool is_weighted = false;
  std::size_t group_count = 0;
  std::uint64_t seed = 1;
};

/// A dataset with a noisy target that depends on the first and last columns. Regression targets are
/// non-negative. A categorical value is a category index, and every category and class occurs.
struct SyntheticDataset {
  explicit SyntheticDataset(const DatasetSpec& requested_spec);

  MatrixView get_view() const { return x; }
  bool is_categorical(std::size_t column) const { return column >= spec.numeric_count; }
  double get_weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  Targets make_targets() const;
  Dataset make_dataset(int thread_count = 0) const;

  DatasetSpec spec;
  Matrix x;
  std::vector<std::vector<double>> y;  ///< Indexed by [output][row].
  std::vector<double> weights;
  std::vector<std::int64_t> groups;
};

/// Returns `options` modified to train one exact tree on all rows and features.
Options make_single_tree_options(Options options = {});

template <Real T>
MatrixView make_column_view(const std::vector<T>& values) {
  return MatrixView::column_major(values.data(), values.size(), 1);
}

}  // namespace weald::test
