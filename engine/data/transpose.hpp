#pragma once

// Converts column-major codes to row-major search codes.

#include <algorithm>

#include "data/prepared_data.hpp"

namespace weald {

/// Copies the codes of `column_count` columns, starting at `first_column`, into `row_count`
/// row-major rows at `destination`. Output row i is prepared row get_prepared_row(i).
void transpose_codes(const PreparedData& data, std::size_t first_column, std::size_t column_count,
                     std::size_t row_count, auto get_prepared_row, std::byte* destination) {
  // A tile of the output stays in L1 while each of its columns is written.
  constexpr std::size_t kTileRows = 256;
  constexpr std::size_t kTileColumns = 64;
  const std::size_t total_column_count = data.columns.size();
  const auto copy_column = [&](std::size_t column, std::size_t begin, std::size_t end) {
    visit_codes(destination, data.row_code_width, [&]<class RowCode>(RowCode* row_codes) {
      visit_codes(data.columns[column].codes.data(), data.columns[column].bytes_per_code,
                  [=, shift = data.columns[column].get_search_shift()](const auto* source) {
                    for (std::size_t i = begin; i < end; ++i)
                      row_codes[i * total_column_count + column] = static_cast<RowCode>(reduce_code(
                          source[get_prepared_row(i)], sizeof *source == 4 ? shift : 0));
                  });
    });
  };
  for (std::size_t column_offset = 0; column_offset < column_count; column_offset += kTileColumns) {
    for (std::size_t row = 0; row < row_count; row += kTileRows) {
      for (std::size_t column = column_offset;
           column < std::min(column_count, column_offset + kTileColumns); ++column)
        copy_column(first_column + column, row, std::min(row_count, row + kTileRows));
    }
  }
}

}  // namespace weald
