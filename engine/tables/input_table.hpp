#pragma once

// Combines a Reader and a ColumnStore: finds columns by name, loads them as the library's typed
// columns, and adds the file and line to errors.

#include <string>
#include <vector>

#include "schema/column_matcher.hpp"
#include "tables/column_store.hpp"
#include "weald/error.hpp"

namespace weald::tables {

using ColumnIndices = std::vector<std::size_t>;

/// Holds either all rows or one batch at a time. Columns are identified by their index in the file.
class InputTable {
 public:
  enum class LoadMode : std::uint8_t { all_rows, one_batch };

  InputTable(std::vector<std::string> paths, ReadOptions options, MissingValues missing_tokens,
             int thread_count, LoadMode load_mode, const MemoryLimits& memory_limits = {});

  const Reader& reader() const { return reader_; }
  ColumnStore& store() { return store_; }
  const MissingValues& missing_values() const { return missing_values_; }
  const std::string& path() const { return reader_.path(); }
  const std::vector<std::string>& names() const { return reader_.names(); }
  const std::string& get_column_name(std::size_t column) const { return names()[column]; }
  std::size_t row_count() const { return store_.row_count(); }

  const ColumnMatcher& matcher() const { return matcher_; }
  /// Returns the index of column `name`. Throws `ErrorType` unless exactly one column matches;
  /// `message_prefix` starts the error message.
  template <class ErrorType>
  std::size_t find_column(const std::string& name, std::string_view message_prefix) const {
    if (const ColumnIndices matches = matcher_.find_all(name); matches.size() == 1)
      return matches.front();
    throw ErrorType(format_lookup_error(name, message_prefix));
  }
  /// Returns the columns named in `name_lists`, the values of `flag`. Each entry holds one name or
  /// a comma-separated list of names.
  ColumnIndices find_columns(const std::vector<std::string>& name_lists, std::string_view flag,
                             bool allow_duplicate_names = false) const;

  /// Returns a request that parses `column` as `feature` or, if `feature` is null, as the column's
  /// own type.
  NumberRequest make_number_request(std::size_t column, const Feature* feature = nullptr) const;
  /// Loads the requested columns in addition to those already loaded.
  void load(const ReadRequest& request);
  /// Returns the trimmed strings of the current batch (the first batch before any load()) without
  /// storing them.
  std::vector<StringColumn> peek_strings(const ColumnIndices& columns) const;
  /// Drops the loaded columns and advances to the next batch. Returns false at the end of the
  /// input.
  bool advance_batch();
  /// Drops the rows with a missing value in any of `columns`, and returns their count.
  std::size_t drop_incomplete_rows(const ColumnIndices& columns);

  /// Returns a loaded column, as strings if it is loaded both as strings and as numbers. The result
  /// is a view that is valid until ColumnStore::unload().
  Column get_column(std::size_t column, std::string name);
  Column get_column(std::size_t column) { return get_column(column, get_column_name(column)); }

  /// Throws DataError if a cell of the loaded column failed to parse. The message includes `advice`
  /// unless the cell's text indicates a more specific cause.
  void check_parsed(const NumberRequest& request, std::string_view advice);
  /// Like check_parsed(), for a regression target. A column of timestamps or durations is first
  /// reparsed as such.
  void check_numeric_target(std::size_t column, std::string_view advice);
  /// Throws DataError with the cell's location and quoted text, followed by `reason`.
  [[noreturn]] void throw_invalid_cell(std::size_t row, std::size_t column,
                                       std::string_view reason);
  /// Rethrows the library's `error` about a row of `column` with the file name and line number.
  [[noreturn]] void throw_with_cell_location(const DataError& error, std::size_t column,
                                             std::string_view advice = {});

 private:
  std::string format_lookup_error(const std::string& name, std::string_view message_prefix) const;
  /// Returns the cell at `row_in_file` and `column`. Side effect: moves the reader to the batch
  /// that contains the row.
  Cell read_cell(std::size_t row_in_file, std::size_t column);

  LoadMode load_mode_;
  Reader reader_;
  MissingValues missing_values_;
  ColumnMatcher matcher_;
  ColumnStore store_;
  std::vector<std::size_t> decoder_bytes_;  ///< For each column, if `load_mode_` is all_rows.
};

}  // namespace weald::tables
