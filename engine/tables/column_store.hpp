#pragma once

// Accumulates the batches of a Reader into complete columns, within a memory budget.

#include <optional>
#include <unordered_map>

#include "schema/string_dictionary.hpp"
#include "tables/reader.hpp"
#include "tables/spillable_vector.hpp"

namespace weald::tables {

/// The division of the memory budget for a table that is loaded in full.
struct MemoryLimits {
  /// No limits.
  MemoryLimits() = default;
  /// `limit_bytes` has the same meaning as in MemoryBudget.
  MemoryLimits(std::uint64_t limit_bytes, std::filesystem::path directory);

  std::uint64_t total_bytes = 0;
  std::size_t batch_bytes = SIZE_MAX;    ///< Maximum size of the text of one batch.
  std::size_t decoder_bytes = SIZE_MAX;  ///< Maximum size of the Parquet pages held at once.
  /// Column data beyond this size is spilled to `scratch_directory`. Once the dictionaries exceed
  /// half of `store_bytes`, they store hashes of long strings.
  std::optional<std::size_t> store_bytes;
  std::filesystem::path scratch_directory;
};

/// Complete columns, keyed by column index in the file. Columns that exceed `store_bytes` are
/// spilled to disk and reloaded individually on access.
class ColumnStore {
 public:
  explicit ColumnStore(MemoryLimits memory_limits = {})
      : memory_limits_(std::move(memory_limits)) {}

  /// After this call, reading of a string column other than `exempt_column` stops once it has far
  /// more distinct values than the category limit. The column is then marked as truncated.
  void enable_truncation(std::optional<std::size_t> exempt_column) {
    is_truncation_enabled_ = true;
    exempt_column_ = exempt_column;
  }

  /// Adds the requested columns from the reader's current batch and, if `read_to_end`, from all
  /// following batches.
  void read(Reader& reader, ReadRequest request, bool read_to_end);
  /// Keeps only the given `row_indices`. Call it at most once, after the last read().
  void select_rows(std::vector<std::uint32_t> row_indices) {
    selected_rows_ = std::move(row_indices);
  }
  void remove_strings(std::size_t column) { string_columns_.erase(column); }
  void clear();

  std::size_t row_count() const { return selected_rows_ ? selected_rows_->size() : rows_read_; }
  /// The number of empty rows that the last read() skipped.
  std::size_t empty_row_count() const { return empty_row_count_; }
  std::size_t get_row_in_file(std::size_t row) const {
    return selected_rows_ ? (*selected_rows_)[row] : row;
  }
  bool has_strings(std::size_t column) const { return string_columns_.contains(column); }
  /// `first_row` of the result is a row index in the file, unaffected by select_rows().
  const ParseFailures& get_parse_failures(std::size_t column) const {
    return numeric_columns_.at(column).failures;
  }
  ColumnType get_number_type(std::size_t column) const { return numeric_columns_.at(column).type; }
  const std::vector<std::string>& get_categories(std::size_t column) const {
    return string_columns_.at(column).dictionary.get_values();
  }
  /// True if the column has too many categories, so that only its first rows have codes.
  bool is_truncated(std::size_t column) const { return string_columns_.at(column).is_truncated; }

  /// True if some long strings were replaced by hashes, which preserve only the distinct count.
  bool has_hashed_strings(std::size_t column) const {
    return string_columns_.at(column).has_hashed_strings;
  }

  /// The spans from get_values() and get_codes() are valid until unload().
  std::span<const double> get_values(std::size_t column);
  std::span<const std::int32_t> get_codes(std::size_t column);

  bool is_spilled() const { return file_.has_value(); }
  /// Moves every column to disk.
  void spill();
  /// Frees the memory of the columns that are on disk.
  void unload();

 private:
  struct StoredNumbers {
    SpillableVector<double> values;
    ParseFailures failures;
    ColumnType type = ColumnType::number;
  };

  struct StoredStrings {
    SpillableVector<std::int32_t> values;
    StringDictionary dictionary;
    std::size_t dictionary_bytes = 0;
    bool is_truncated = false;
    bool has_hashed_strings = false;
  };

  void append(const ReadRequest& request, std::size_t capacity, const ThreadArena& arena);
  void append_strings(const StringRequest& request, const StringColumn& batch, bool is_memory_low,
                      StoredStrings& strings) const;
  bool is_memory_low() const;
  void require_column_memory(const ReadRequest& request) const;
  void spill(const ReadRequest& request);
  void unload_all();
  SpillFile& open_spill_file();
  template <class T>
  std::span<const T> load_selected_values(std::size_t column, SpillableVector<T>& store);

  MemoryLimits memory_limits_;
  bool is_truncation_enabled_ = false;
  std::optional<std::size_t> exempt_column_;
  std::unordered_map<std::size_t, StoredNumbers> numeric_columns_;
  std::unordered_map<std::size_t, StoredStrings> string_columns_;
  std::size_t rows_read_ = 0;
  std::size_t empty_row_count_ = 0;
  std::optional<std::vector<std::uint32_t>> selected_rows_;
  std::optional<SpillFile> file_;
  std::vector<std::size_t> loaded_columns_;  ///< Columns that may be both resident and in `file_`.
  BatchColumns batch_;
};

}  // namespace weald::tables
