#pragma once

// Copies input values into column-major sort keys, in the prepared row order.

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "data/sort_key.hpp"
#include "weald/matrix.hpp"

namespace weald {

/// The number of rows and of columns that transpose_rows() transposes in registers.
inline constexpr std::size_t kTransposeSize = 4;

/// Sets keys[column * key_stride + i] to the bits of element `column` of row row_indices[i],
/// converted to T. `first_column` is the first of `column_count` adjacent columns. Both
/// `column_count` and `row_count` must be at least kTransposeSize. Later entries of `row_indices`
/// are prefetched.
template <class T, class Source>
void transpose_rows(const Source* first_column, std::ptrdiff_t row_stride, std::size_t column_count,
                    std::span<const std::uint32_t> row_indices, std::size_t row_count,
                    SortKeyType<T>* keys, std::size_t key_stride) {
  constexpr std::size_t kPrefetchRows = 24;
  // NOLINTBEGIN(modernize-use-using): GCC ignores the attribute in a dependent alias.
  typedef Source SourceVector __attribute__((vector_size(kTransposeSize * sizeof(Source))));
  typedef T Vector __attribute__((vector_size(kTransposeSize * sizeof(T))));
  // NOLINTEND(modernize-use-using)
  // The last block in each direction overlaps the previous one.
  for (std::size_t next_row = 0; next_row < row_count; next_row += kTransposeSize) {
    const std::size_t row = std::min(next_row, row_count - kTransposeSize);
    std::array<const Source*, kTransposeSize> sources{};
    for (std::size_t i = 0; i < kTransposeSize; ++i) {
      sources[i] = first_column + row_indices[row + i] * row_stride;
      const Source* const prefetch_source =
          first_column +
          row_indices[std::min(row + i + kPrefetchRows, row_indices.size() - 1)] * row_stride;
      for (std::size_t column = 0; column < column_count; column += 64 / sizeof(Source))
        __builtin_prefetch(prefetch_source + column);
      __builtin_prefetch(prefetch_source + column_count - 1);
    }
    for (std::size_t next_column = 0; next_column < column_count; next_column += kTransposeSize) {
      const std::size_t column = std::min(next_column, column_count - kTransposeSize);
      Vector block[kTransposeSize];  // NOLINT(*-avoid-c-arrays)
      for (std::size_t i = 0; i < kTransposeSize; ++i) {
        SourceVector values;
        std::memcpy(&values, sources[i] + column, sizeof values);
        block[i] = __builtin_convertvector(values, Vector);
      }
      // Transpose `block` by interleaving its vectors twice.
      for (int round = 0; round < 2; ++round) {
        const auto [a, b, c, d] = block;
        block[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
        block[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
        block[2] = __builtin_shufflevector(b, d, 0, 4, 1, 5);
        block[3] = __builtin_shufflevector(b, d, 2, 6, 3, 7);
      }
      for (std::size_t i = 0; i < kTransposeSize; ++i)
        std::memcpy(keys + (column + i) * key_stride + row, &block[i], sizeof(Vector));
    }
  }
}

/// Whether `columns` are consecutive columns of one row-major matrix.
inline bool are_columns_adjacent(std::span<const MatrixView> columns) {
  const auto get_address = [](MatrixView column, std::size_t offset) {
    return column.visit([=](const auto* values) {
      return std::pair(static_cast<const void*>(values + offset), sizeof *values);
    });
  };
  return std::ranges::adjacent_find(columns, [&](MatrixView left, MatrixView right) {
           return get_address(left, 1) != get_address(right, 0) ||
                  left.row_stride() != right.row_stride();
         }) == columns.end();
}

/// Sets keys[column * key_stride + i] to the key of row row_indices[i] of columns[column].
template <class T>
void load_keys(std::span<const MatrixView> columns, std::span<const std::uint32_t> row_indices,
               SortKeyType<T>* keys, std::size_t key_stride) {
  // The input values and the keys of kTileRows rows stay in L1 from one column to the next.
  constexpr std::size_t kTileRows = 128;
  const bool can_transpose = columns.size() >= kTransposeSize && are_columns_adjacent(columns);
  for (; !row_indices.empty();
       row_indices = row_indices.subspan(std::min(kTileRows, row_indices.size()))) {
    const std::size_t row_count = std::min(kTileRows, row_indices.size());
    if (can_transpose && row_count >= kTransposeSize) {
      columns[0].visit([&](const auto* values) {
        transpose_rows<T>(values, columns[0].row_stride(), columns.size(), row_indices, row_count,
                          keys, key_stride);
      });
    } else {
      for (SortKeyType<T>* column_keys = keys; const MatrixView column : columns) {
        column.visit([&](const auto* values) {
          for (std::size_t i = 0; i < row_count; ++i)
            column_keys[i] = std::bit_cast<SortKeyType<T>>(
                static_cast<T>(values[column.offset(row_indices[i], 0)]));
        });
        column_keys += key_stride;
      }
    }
    // Encode the keys in a separate loop, so that the compiler vectorizes the encoding.
    for (std::size_t column = 0; column < columns.size(); ++column) {
      for (SortKeyType<T>& key : std::span(keys + column * key_stride, row_count))
        key = SortKey<T>::encode(std::bit_cast<T>(key));
    }
    keys += row_count;
  }
}

}  // namespace weald
