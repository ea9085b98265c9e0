#pragma once

// A batch of CSV or TSV records that is parsed in parallel.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tables/csv/csv_scanner.hpp"
#include "tables/sources.hpp"

namespace weald::tables {

/// The location of a block of text in its file.
struct CsvLocation {
  std::string path;
  ReadOptions options{};  ///< `delimiter` is always set.
  std::size_t preceding_line_count = 0;
  std::shared_ptr<const std::vector<std::string>> names{};  ///< Null at the start of the file.
};

/// Complete records of a CSV or TSV file, split into chunks that are parsed independently. Records
/// whose fields are all empty are skipped.
class CsvBatch final : public Batch {
 public:
  CsvBatch(CsvLocation start, std::string text, const ThreadArena& arena);

  CsvLocation get_end_location() const;

  const std::vector<std::string>& names() const override { return *location_.names; }
  ColumnType get_column_type(std::size_t) const override { return ColumnType::text; }
  void read(const ReadRequest& request, BatchColumns& output) const override;
  Cell get_cell(std::size_t row, std::size_t column) const override;

 private:
  /// Calls `visit` for each record, processing chunks in parallel. Each record has one field per
  /// column. Returns the number of empty rows.
  using RecordVisitor = std::function<void(std::size_t chunk_index, std::span<const Field> record)>;
  std::size_t for_each_record(const RecordVisitor& visit) const;

  void check_encoding() const;
  void check_no_title(std::string_view text) const;
  void read_header(std::string_view& remaining);
  bool read_fields(CsvScanner& scanner, std::vector<Field>& fields) const;
  bool resize_to_column_count(std::vector<Field>& fields) const;
  std::string format_location(const char* position) const;
  std::string format_location(const char* position, std::size_t column) const;

  CsvLocation location_;
  std::string text_;
  const ThreadArena& arena_;
  char delimiter_;
  /// The number of columns up to and including the last named column. Later fields are optional.
  std::size_t named_column_count_ = 0;
  std::size_t header_line_count_ = 0;
  std::vector<std::string_view> chunks_;
  std::vector<std::size_t> chunk_line_counts_;
};

}  // namespace weald::tables
