#include "tables/csv/csv_batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <numeric>

#include "schema/text.hpp"
#include "tables/csv/csv_layout.hpp"
#include "weald/error.hpp"
#include "weald/limits.hpp"

namespace weald::tables {
namespace {

bool is_empty_field(const Field& field) {
  return field.raw.empty();
}

/// Whether all `fields` are empty. A quoted empty field in a single-column table is not blank:
/// pandas writes a missing value as "".
bool is_blank_record(std::span<const Field> fields, std::size_t column_count) {
  return std::ranges::all_of(fields, is_empty_field) &&
         !(column_count == 1 && fields.front().is_quoted);
}

}  // namespace

CsvBatch::CsvBatch(CsvLocation start, std::string text, const ThreadArena& arena)
    : location_(std::move(start)),
      text_(std::move(text)),
      arena_(arena),
      delimiter_(location_.options.delimiter.value()) {
  check_encoding();
  if (text_.empty() || !is_line_terminator(text_.back())) text_ += '\n';
  std::string_view remaining = text_;
  if (!location_.names) read_header(remaining);
  named_column_count_ =
      std::find_if_not(names().rbegin(), names().rend(), std::mem_fn(&std::string::empty)).base() -
      names().begin();
  chunks_ = split_into_chunks(remaining, delimiter_, location_.options.chunk_bytes);
  chunk_line_counts_.resize(chunks_.size());
  arena_.parallel_for(chunks_.size(), [&](std::size_t chunk_index, std::size_t) {
    chunk_line_counts_[chunk_index] = count_line_ends(chunks_[chunk_index]);
  });
}

void CsvBatch::check_encoding() const {
  const std::size_t nul_offset = text_.find('\0');
  const std::size_t invalid_offset =
      nul_offset != std::string::npos ? nul_offset : find_invalid_utf8(text_);
  if (invalid_offset == std::string::npos) return;
  throw DataError(fmt::format("{}: invalid UTF-8; specify the encoding, as in --encoding {}",
                              format_location(&text_[invalid_offset]),
                              nul_offset == invalid_offset ? "utf-16" : "windows-1252"));
}

/// Throws DataError if title lines precede the table. A title line has a value only in its first
/// field, or has fewer fields than the table.
void CsvBatch::check_no_title(std::string_view text) const {
  constexpr std::size_t kMaxSampledRecords = 20;
  struct Record {
    const char* start;
    std::size_t field_count;
    std::size_t trimmed_field_count;  ///< Fields up to the last non-empty one.
  };
  std::vector<Record> records;
  CsvScanner scanner(text, delimiter_);
  for (std::vector<Field> fields;
       records.size() < kMaxSampledRecords && read_fields(scanner, fields);) {
    if (is_blank_record(fields, 0)) continue;
    const std::size_t trimmed_field_count =
        std::find_if_not(fields.rbegin(), fields.rend(), is_empty_field).base() - fields.begin();
    records.push_back({fields.front().raw.data(), fields.size(), trimmed_field_count});
  }
  if (records.size() < 3) return;
  const std::size_t column_count =
      std::ranges::max(records, {}, &Record::trimmed_field_count).trimmed_field_count;
  const auto header = std::ranges::find(records, column_count, &Record::trimmed_field_count);
  // A data row may also have only one non-empty field, and a header written by R lacks exactly one
  // name.
  const auto is_title = [&](const Record& record) {
    return (record.trimmed_field_count == 1 && location_.options.has_header) ||
           record.field_count + 1 < column_count;
  };
  const auto is_in_table = [&](const Record& record) { return record.field_count >= column_count; };
  if (header == records.begin() || header + 1 == records.end() ||
      !std::all_of(records.begin(), header, is_title) ||
      !std::all_of(header, records.end(), is_in_table))
    return;
  const std::size_t preceding_line_count = count_line_ends({text_.data(), header->start});
  throw DataError(fmt::format(
      "{}: this looks like a title above the table, which starts on line {}; pass "
      "--skip-lines {}-{}",
      format_location(records.front().start), preceding_line_count + 1,
      count_line_ends({text_.data(), records.front().start}) + 1, preceding_line_count));
}

void CsvBatch::read_header(std::string_view& remaining) {
  CsvScanner scanner(remaining, delimiter_);
  std::vector<Field> fields;
  do {
    if (!read_fields(scanner, fields)) throw DataError(location_.path + ": the file is empty");
  } while (is_blank_record(fields, 0));
  std::vector<std::string> column_names;
  column_names.reserve(fields.size());
  for (const Field& field : fields)
    column_names.push_back(location_.options.has_header ? normalize_text(field.unescape())
                                                        : fmt::to_string(column_names.size() + 1));
  location_.names = std::make_shared<std::vector<std::string>>(std::move(column_names));
  check_no_title(remaining);
  const std::size_t header_bytes =
      location_.options.has_header ? scanner.position() - remaining.data() : 0;
  header_line_count_ = count_line_ends(remaining.substr(0, header_bytes));
  remaining.remove_prefix(header_bytes);
}

CsvLocation CsvBatch::get_end_location() const {
  CsvLocation end_location = location_;
  end_location.preceding_line_count +=
      std::accumulate(chunk_line_counts_.begin(), chunk_line_counts_.end(), header_line_count_);
  return end_location;
}

std::string CsvBatch::format_location(const char* position) const {
  const std::string_view preceding_text(text_.data(), position - text_.data());
  return fmt::format("{}, line {}", location_.path,
                     location_.preceding_line_count + count_line_ends(preceding_text) + 1);
}

std::string CsvBatch::format_location(const char* position, std::size_t column) const {
  const std::string column_number = fmt::to_string(column + 1);
  const bool has_name = location_.names && column < names().size() && !names()[column].empty() &&
                        names()[column] != column_number;
  return fmt::format("{}, column {}{}", format_location(position), column_number,
                     has_name ? " (" + quote_text(names()[column]) + ")" : "");
}

/// Reads the next record, or returns false at the end.
bool CsvBatch::read_fields(CsvScanner& scanner, std::vector<Field>& fields) const {
  using ReadStatus = CsvScanner::ReadStatus;
  // Allows for the maximum number of features, plus non-feature columns.
  constexpr std::size_t kMaxFields = 2 * limits::columns;
  if (scanner.is_at_end()) return false;
  fields.clear();
  ReadStatus status = ReadStatus::more_fields;
  while (status == ReadStatus::more_fields && fields.size() < kMaxFields)
    status = scanner.read(fields.emplace_back());
  if (status != ReadStatus::end_of_record) {
    throw DataError(format_location(fields.back().raw.data(), fields.size() - 1) +
                    (status == ReadStatus::more_fields
                         ? fmt::format(": the line exceeds the limit of {} fields", kMaxFields)
                     : status == ReadStatus::unclosed_quote
                         ? ": unterminated quoted field"
                         : ": text follows the closing quote; write a quote inside quotes as \"\", "
                           "or pass a title to --skip-lines"));
  }
  if (std::cmp_greater(scanner.position() - fields.front().raw.data(), kMaxLineBytes)) {
    throw DataError(fmt::format("{}: the line exceeds the maximum length of {} MiB",
                                format_location(fields.front().raw.data()), kMaxLineBytes >> 20));
  }
  return true;
}

/// Resizes `fields` to the column count. Returns false if the record is blank.
bool CsvBatch::resize_to_column_count(std::vector<Field>& fields) const {
  if (is_blank_record(fields, named_column_count_)) return false;
  if (fields.size() == names().size()) return true;
  // A trailing delimiter only adds an empty field.
  const std::size_t common_field_count = std::min(fields.size(), names().size());
  if (common_field_count < named_column_count_ ||
      !std::ranges::all_of(std::span(fields).subspan(common_field_count), is_empty_field)) {
    throw DataError(fmt::format(
        "{}: the line has {} fields, but the first line has {}; if it is not data, pass "
        "its number to --skip-lines",
        format_location(fields.back().raw.data(), common_field_count), fields.size(),
        named_column_count_));
  }
  fields.resize(names().size(), {fields.back().raw.substr(0, 0)});
  return true;
}

std::size_t CsvBatch::for_each_record(const RecordVisitor& visit) const {
  // Reports the first error in file order for any thread count. Chunks after `failed_chunk_index`
  // are skipped.
  std::vector<std::exception_ptr> errors(chunks_.size());
  std::atomic<std::size_t> failed_chunk_index = chunks_.size();
  std::atomic<std::size_t> empty_row_count = 0;
  arena_.parallel_for(chunks_.size(), [&](std::size_t chunk_index, std::size_t) {
    if (chunk_index > failed_chunk_index) return;
    CsvScanner scanner(chunks_[chunk_index], delimiter_);
    std::vector<Field> fields;
    try {
      while (read_fields(scanner, fields)) {
        if (resize_to_column_count(fields)) {
          visit(chunk_index, fields);
        } else if (fields.size() >= named_column_count_) {
          ++empty_row_count;
        }
      }
    } catch (const DataError&) {
      errors[chunk_index] = std::current_exception();
      failed_chunk_index = chunk_index;
    }
  });
  for (const auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return empty_row_count;
}

Cell CsvBatch::get_cell(std::size_t row, std::size_t column) const {
  const std::string_view records(chunks_.front().data(), text_.data() + text_.size());
  CsvScanner scanner(records, delimiter_);
  std::vector<Field> fields;
  for (std::size_t rows_read = 0; rows_read <= row && read_fields(scanner, fields);)
    rows_read += static_cast<std::size_t>(resize_to_column_count(fields));
  const Field& field = fields.at(column);
  return {format_location(field.raw.data(), column), field.unescape()};
}

}  // namespace weald::tables
