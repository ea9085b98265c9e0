#pragma once

// The interface of a batch of rows. Data files are read batch by batch, so only one batch has to be
// in memory.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema/number_parser.hpp"
#include "tables/arrow_chunks.hpp"
#include "util/buffer.hpp"

namespace weald::tables {

/// Cells that are neither missing nor a finite number.
struct ParseFailures {
  std::size_t count = 0;
  std::size_t first_row = 0;
};

struct NumericColumn {
  std::span<double> values;  ///< NaN where a cell is missing or failed to parse.
  ParseFailures failures{};
};

struct StringColumn {
  std::vector<std::int32_t> codes;  ///< Indices into `categories`; -1 for a null or empty cell.
  /// Distinct strings, in order of first appearance unless the column is ordinal.
  std::vector<std::string> categories;
};

struct NumberRequest {
  std::size_t column;
  NumberParser parser;
};

/// Maps a distinct string to the string to store, or to nullopt for a missing value.
using StringNormalizer = std::function<std::optional<std::string>(std::string_view)>;

struct StringRequest {
  std::size_t column;
  StringNormalizer
      normalizer{};  ///< Applied by ColumnStore. If empty, strings are stored unchanged.
  /// Set for a column that may be free text: ColumnStore may replace long strings by their hashes.
  bool allows_hashing = false;
};

/// The columns to read, by index in the file. A column may be in both lists.
struct ReadRequest {
  std::vector<NumberRequest> numeric_columns{};
  std::vector<StringRequest> string_columns{};
  bool should_keep_padding = true;  ///< Keep the spaces and tabs around a CSV string field.
};

/// Returns the distinct columns of `request`, in ascending order.
inline std::vector<std::size_t> list_columns(const ReadRequest& request) {
  std::vector<std::size_t> columns;
  columns.reserve(request.numeric_columns.size() + request.string_columns.size());
  for (const NumberRequest& entry : request.numeric_columns) columns.push_back(entry.column);
  for (const StringRequest& entry : request.string_columns) columns.push_back(entry.column);
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

/// The parsed columns, in request order. Reading into the same object again reuses its memory.
struct BatchColumns {
  std::size_t row_count = 0;
  std::size_t empty_row_count = 0;  ///< Skipped rows that have all fields, all empty.
  std::vector<NumericColumn> numeric_columns;
  std::vector<StringColumn> string_columns;
  Buffer<double> storage;
};

/// Counts each kParseFailure in `values`, and replaces it by NaN.
inline NumericColumn collect_parse_failures(std::span<double> values) {
  NumericColumn column{values};
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (values[row] != kParseFailure) continue;
    if (column.failures.count++ == 0) column.failures.first_row = row;
    values[row] = kMissingValue;
  }
  return column;
}

struct Cell {
  std::string location;  ///< Such as "in.csv, line 3, column 2 ('age')".
  std::string text;
};

/// Malformed input throws DataError, which names the file and the location in it.
class Batch {
 public:
  virtual ~Batch() = default;

  /// Column names and types are the same in every batch of a file.
  virtual const std::vector<std::string>& names() const = 0;
  virtual ColumnType get_column_type(std::size_t column) const = 0;
  /// The memory that the file's decoder holds between batches while `column` is being read.
  virtual std::size_t get_decoder_bytes(std::size_t /*column*/) const { return 0; }

  virtual void read(const ReadRequest& request, BatchColumns& output) const = 0;
  /// Returns `column` with the type that it has in the file, or nullopt if the format has no types.
  virtual std::optional<ArrowChunks> read_arrow_column(std::size_t /*column*/) const { return {}; }
  virtual Cell get_cell(std::size_t row, std::size_t column) const = 0;
};

}  // namespace weald::tables
