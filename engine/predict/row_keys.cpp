#include "predict/row_keys.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/dispatch.hpp"
#include "util/message_format.hpp"

namespace weald {

namespace {

/// Copies `row_count` x `column_count` values of `x` from `origin` into the column-major `tile`.
/// Pads to kStripRows rows by repeating the last row.
template <Real T>
void transpose_tile(const T* origin, MatrixView x, std::size_t row_count, std::size_t column_count,
                    T* tile) {
  if (x.row_stride() == 1 && row_count == kStripRows) {
    for (std::size_t i = 0; i < column_count; ++i) {
      __builtin_prefetch(origin + x.offset(kStripRows, i));
      std::memcpy(tile + i * kStripRows, origin + x.offset(0, i), kStripRows * sizeof(T));
    }
    return;
  }
  for (std::size_t row = 0; row < kStripRows; ++row) {
    const T* const values = origin + x.offset(std::min(row, row_count - 1), 0);
    for (std::size_t i = 0; i < column_count; i += 64 / sizeof(T))
      __builtin_prefetch(values + x.offset(kStripRows, i), 0, 2);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < column_count; ++i)
      tile[i * kStripRows + row] = values[x.offset(0, i)];
  }
}

/// Fast SIMD check with false positives but no false negatives.
template <Real T>
bool may_have_infinity(const T* values, MatrixView x) {
  // The 32-bit word of an infinity that contains the exponent.
  constexpr Code kInfinityBits = std::same_as<T, float> ? 0x7f800000 : 0x7ff00000;
  const bool is_row_major = x.column_stride() == 1;
  if (!is_row_major && (x.row_stride() != 1 || x.rows() < kPadding)) return true;
  const std::size_t word_count = (is_row_major ? x.columns() : x.rows()) * sizeof(T) / sizeof(Code);
  const Kernels& kernels = get_active_kernels();
  for (std::size_t outer_index = 0; outer_index < (is_row_major ? x.rows() : x.columns());
       ++outer_index) {
    const T* const first_value =
        values + (is_row_major ? x.offset(outer_index, 0) : x.offset(0, outer_index));
    if (kernels.has_magnitude(first_value, word_count, kInfinityBits)) return true;
  }
  return false;
}

}  // namespace

void check_no_infinity(const Schema& schema, MatrixView x, std::size_t first_row) {
  x.visit([&](const auto* values) {
    if (!may_have_infinity(values, x)) return;
    for (std::size_t row = 0; row < x.rows(); ++row) {
      for (std::size_t column = 0; column < x.columns(); ++column) {
        const auto value = values[x.offset(row, column)];
        if (!std::isinf(value) ||
            is_masked_value(schema.features[column], schema.missing_values, value))
          continue;
        throw_infinite_value(first_row + row, column, schema.features[column]);
      }
    }
  });
}

RowKeys::RowKeys(const Model& model)
    : schema_(model.schema),
      layout_(model.shared_schema.get_layout()),
      missing_right_flag_(model.get_link_format().get_flag_mask()),
      slot_count_(static_cast<std::uint32_t>(model.schema.features.size() + 2)) {}

/// Returns false if a value has no key: an infinity, or a NaN without `has_missing_values_`.
template <Real T>
bool RowKeys::load_numeric_values(const T* values, MatrixView x) {
  // Values are transposed through a tile that fits in L1, so that key encoding vectorizes.
  constexpr std::size_t kTileColumns = 64;
  std::array<T, kTileColumns * kStripRows> tile;
  // Includes padding for the last SIMD traversal batch and its prefetch.
  keys_.ensure_capacity((x.rows() + 2 * kTraversalBlockRows) * slot_count_ - kNodeIndexOffset);
  bool all_encoded = true;
  for (std::size_t first_row = 0; first_row < x.rows(); first_row += kStripRows) {
    std::fill_n(&get_key(first_row, 0), kStripRows, 0);
    if (has_missing_values_) std::fill_n(&get_key(first_row, missing_right_flag_), kStripRows, 0);
    for (std::size_t first_column = 0; first_column < x.columns(); first_column += kTileColumns) {
      const std::size_t column_count = std::min(kTileColumns, x.columns() - first_column);
      transpose_tile(values + x.offset(first_row, first_column), x,
                     std::min<std::size_t>(kStripRows, x.rows() - first_row), column_count,
                     tile.data());
      const std::size_t value_count = column_count * kStripRows;
      std::uint32_t* const keys = &get_key(first_row, first_column + 1);
      all_encoded &=
          has_missing_values_
              ? encode_key_pairs(tile.data(), value_count, schema_.rounds_to_float32, keys,
                                 keys + std::size_t{missing_right_flag_} * kStripRows)
              : encode_keys(tile.data(), value_count, schema_.rounds_to_float32, keys);
    }
    // The caller loads the block again.
    if (!all_encoded && !has_missing_values_) return false;
  }
  return all_encoded;
}

/// Returns whether every value is a known category.
bool RowKeys::load_categories(MatrixView x) {
  bool all_known = true;
  for (const std::uint32_t feature_index : layout_.bitmask_features) {
    for (std::size_t row = 0; row < x.rows(); ++row) {
      const KeyPair keys =
          encode_category_keys(schema_.features[feature_index], x(row, feature_index));
      set_keys(row, feature_index, keys);
      all_known &= keys.missing_left == keys.missing_right;
    }
  }
  return all_known;
}

void RowKeys::load_rows(MatrixView x, std::size_t first_row) {
  x.visit([&](const auto* values) {
    if (!has_missing_values_) {
      if (load_numeric_values(values, x) && load_categories(x)) return;
      has_missing_values_ = true;
      slot_count_ += missing_right_flag_;
    }
    if (!load_numeric_values(values, x)) check_no_infinity(schema_, x, first_row);
    load_categories(x);
  });
}

}  // namespace weald
