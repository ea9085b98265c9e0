#pragma once

// Converts typed columns to the input matrix of a schema. Shared by training and prediction.

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "schema/category_index.hpp"
#include "weald/diagnostics.hpp"
#include "weald/schema.hpp"
#include "weald/table.hpp"

namespace weald {

/// Returns the column of `table` for each feature, or null for an ignored feature. Throws DataError
/// if a required column is absent or does not have `row_count` rows.
std::vector<const Column*> select_columns(std::span<const Feature> features, const Table& table,
                                          std::size_t row_count);

/// Writes to `values` the index in `feature.categories` of each value of `column`, or NaN if it is
/// missing or unseen. `category_index` is built from `feature.categories`, and `feature_index` is
/// reported in diagnostics.
template <Real T>
void encode_categories(const Feature& feature, std::size_t feature_index,
                       const CategoryIndex& category_index, const MissingValues& missing_values,
                       const Column& column, std::span<T> values, Diagnostics& diagnostics);

/// Writes to `values` the numeric value of each row of `column`. Only the missing values and number
/// format rules of `input_rules` are used. `feature_index` is reported in errors.
void encode_numbers(const Feature& feature, std::size_t feature_index, const Schema& input_rules,
                    const Column& column, std::span<double> values);

/// Holds the category lookup tables of `schema`, which must outlive this object. Thread-safe.
class Encoder {
 public:
  explicit Encoder(const Schema& schema) : schema_(schema) {}

  Matrix encode(const Table& table, Diagnostics* diagnostics, int thread_count) const;

 private:
  void build_category_indexes() const;

  const Schema& schema_;
  /// Indexed by feature, and null for a feature without categories. Built by the first encode().
  mutable std::vector<std::unique_ptr<CategoryIndex>> category_indexes_;
  mutable std::once_flag category_indexes_flag_;
};

}  // namespace weald
