// Parses the requested columns of a CSV batch in parallel, directly into arrays.

#include <algorithm>
#include <utility>

#include "schema/string_dictionary.hpp"
#include "tables/csv/csv_batch.hpp"

namespace weald::tables {
namespace {

/// The output rows of one chunk. Aligned to a cache line to avoid false sharing, since `end` is
/// incremented for each row.
struct alignas(64) CsvRowRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Compacts the chunks' rows into a contiguous range, and counts the parse failures.
NumericColumn compact_column(double* values, std::span<const CsvRowRange> ranges) {
  std::size_t row_count = 0;
  for (const CsvRowRange& range : ranges) {
    if (row_count != range.begin)
      std::copy(values + range.begin, values + range.end, values + row_count);
    row_count += range.end - range.begin;
  }
  return collect_parse_failures({values, row_count});
}

/// A Field packed into eight bytes. `offset` and `size` cannot overflow: the line length limit
/// keeps a batch far below 2 GiB.
struct PackedField {
  std::uint32_t offset;
  std::uint32_t size : 31;
  std::uint32_t is_quoted : 1;
};

StringColumn encode_fields(std::string_view text, const PackedField* fields,
                           std::span<const CsvRowRange> ranges, std::size_t row_count) {
  StringColumn column;
  column.codes.reserve(row_count);
  StringDictionary dictionary;
  for (const CsvRowRange& range : ranges) {
    for (const PackedField field : std::span(fields + range.begin, fields + range.end)) {
      const std::string_view raw = text.substr(field.offset, field.size);
      const bool has_escapes = field.is_quoted != 0 && raw.find('"') != std::string_view::npos;
      // Quotes distinguish an empty string from a null.
      column.codes.push_back(has_escapes ? dictionary.intern(Field{raw, true}.unescape())
                             : raw.empty() && field.is_quoted == 0 ? -1
                                                                   : dictionary.intern(raw));
    }
  }
  column.categories = std::move(dictionary).release_values();
  return column;
}

}  // namespace

void CsvBatch::read(const ReadRequest& request, BatchColumns& output) const {
  std::vector<CsvRowRange> ranges(chunks_.size());
  std::size_t column_stride = 0;
  for (std::size_t chunk_index = 0; chunk_index < ranges.size(); ++chunk_index) {
    ranges[chunk_index] = {column_stride, column_stride};
    // The second bound prevents blank lines in a wide file from reserving memory.
    column_stride +=
        std::min(chunk_line_counts_[chunk_index],
                 chunks_[chunk_index].size() / std::max<std::size_t>(named_column_count_, 1));
  }
  // Use an odd number of cache lines, so that the cells of one row map to different cache sets.
  column_stride = ((column_stride / 8 + 1) | 1) * 8;

  const auto& [number_requests, string_requests, should_keep_padding] = request;
  output.storage.ensure_capacity(column_stride * number_requests.size());
  const Buffer<PackedField> fields(column_stride * string_requests.size());
  output.string_columns.assign(string_requests.size(), {});
  const CsvScanner scanner(text_, delimiter_);
  output.empty_row_count = for_each_record(
      [&, storage = output.storage.data()](std::size_t chunk_index, std::span<const Field> record) {
        const std::size_t row = ranges[chunk_index].end++;
        for (std::size_t i = 0; i < request.numeric_columns.size(); ++i)
          storage[i * column_stride + row] = request.numeric_columns[i].parser.parse(
              record[request.numeric_columns[i].column].raw);
        for (std::size_t i = 0; i < request.string_columns.size(); ++i) {
          Field field = record[request.string_columns[i].column];
          if (request.should_keep_padding) field = scanner.restore_padding(field, text_.data());
          fields[i * column_stride + row] = {
              static_cast<std::uint32_t>(field.raw.data() - text_.data()),
              static_cast<std::uint32_t>(field.raw.size()), field.is_quoted};
        }
      });
  output.row_count = 0;
  for (const CsvRowRange& range : ranges) output.row_count += range.end - range.begin;
  output.numeric_columns.resize(number_requests.size());
  constexpr std::size_t kCellsPerTask = 1 << 14;
  arena_.parallel_for_ranges(
      string_requests.size() + number_requests.size(), kCellsPerTask / column_stride + 1,
      [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t i = begin; i < end; ++i) {
          if (i < request.string_columns.size()) {
            output.string_columns[i] =
                encode_fields(text_, &fields[i * column_stride], ranges, output.row_count);
          } else {
            output.numeric_columns[i - request.string_columns.size()] = compact_column(
                &output.storage[(i - request.string_columns.size()) * column_stride], ranges);
          }
        }
      });
}

}  // namespace weald::tables
