// Presents a Parquet file as batches. Its columns are imported like those of a data frame.

#include <fmt/format.h>

#include <unordered_map>

#include "schema/column_builder.hpp"
#include "schema/string_dictionary.hpp"
#include "schema/text.hpp"
#include "tables/parquet/parquet_file.hpp"
#include "tables/sources.hpp"

namespace weald::tables {
namespace {

NumericColumn convert_to_numbers(std::span<const Column> chunks, const NumberParser& parser,
                                 std::span<double> values) {
  for (std::size_t first_row = 0; const Column& chunk : chunks) {
    const std::span<double> chunk_values = values.subspan(first_row, chunk.rows());
    first_row += chunk.rows();
    parser.convert_column(chunk, chunk_values);
    const bool has_wrong_type = !chunk.has_dictionary() && !parser.is_compatible_type(chunk.type());
    for (double& value : chunk_values) {
      if (std::isinf(value) || (has_wrong_type && !std::isnan(value))) value = kParseFailure;
    }
  }
  return collect_parse_failures(values);
}

StringColumn convert_to_strings(std::span<const Column> chunks) {
  StringDictionary dictionary;
  std::vector<std::int32_t> codes;
  for (const Column& typed_chunk : chunks) {
    std::optional<Column> converted_chunk;
    const Column& chunk = typed_chunk.has_dictionary()
                              ? typed_chunk
                              : converted_chunk.emplace(convert_to_categories(typed_chunk));
    // A dictionary may have unused entries. They are kept only for an ordinal column.
    if (chunk.type() == ColumnType::ordinal) {
      for (const std::string& category : chunk.dictionary()) dictionary.intern(category);
    }
    std::vector<std::int32_t> new_codes(chunk.dictionary().size(), -1);
    for (const std::int32_t code : chunk.codes()) {
      if (code >= 0 && new_codes[code] < 0)
        new_codes[code] = dictionary.intern(chunk.dictionary()[code]);
      codes.push_back(code < 0 ? -1 : new_codes[code]);
    }
  }
  return {std::move(codes), std::move(dictionary).release_values()};
}

/// Returns no chunks unless `arrays` are decimals.
std::vector<Column> import_decimal_chunks(const ArrowChunks& arrays) {
  std::vector<Column> chunks;
  for (const ArrowChunk& chunk : arrays.chunks) {
    if (auto numbers = import_decimals_as_numbers(*arrays.field, {&chunk.slice, 1}))
      chunks.push_back(std::move(*numbers));
  }
  return chunks;
}

class ParquetBatch final : public Batch {
 public:
  ParquetBatch(std::shared_ptr<ParquetFile> file, RowRange rows)
      : file_(std::move(file)), rows_(rows) {}

  const std::vector<std::string>& names() const override { return file_->names(); }

  ColumnType get_column_type(std::size_t column) const override {
    try {
      const ColumnType type =
          import_arrow_column({}, file_->get_field(column), {}, DictionaryScope::all_entries)
              .type();
      return type == ColumnType::string ? ColumnType::text : type;
    } catch (const DataError&) {
      return ColumnType::text;  // An unsupported type is an error only if the column is read.
    }
  }

  std::size_t get_decoder_bytes(std::size_t column) const override {
    return file_->get_decoder_bytes(column);
  }

  void read(const ReadRequest& request, BatchColumns& output) const override {
    const std::size_t row_count = output.row_count = rows_.row_count;
    const auto& [number_requests, string_requests, should_keep_padding] = request;
    output.numeric_columns.resize(number_requests.size());
    output.string_columns.resize(string_requests.size());
    output.storage.ensure_capacity(row_count * number_requests.size());
    // Maps each column to its indices in the two lists of `request`.
    std::unordered_multimap<std::size_t, std::size_t> number_indices;
    std::unordered_multimap<std::size_t, std::size_t> string_indices;
    for (std::size_t i = 0; i < number_requests.size(); ++i)
      number_indices.emplace(number_requests[i].column, i);
    for (std::size_t i = 0; i < string_requests.size(); ++i)
      string_indices.emplace(string_requests[i].column, i);
    file_->decode(list_columns(request), rows_, [&](std::size_t column, const ArrowChunks& arrays) {
      // Both lists share one import, except that decimals become numbers without formatting.
      std::vector<Column> string_chunks;
      if (string_indices.contains(column)) string_chunks = import_chunks(column, arrays);
      std::vector<Column> number_chunks;
      if (number_indices.contains(column)) {
        number_chunks = import_decimal_chunks(arrays);
        if (number_chunks.empty() && string_chunks.empty())
          number_chunks = import_chunks(column, arrays);
      }
      for (auto [entry, end] = number_indices.equal_range(column); entry != end; ++entry) {
        const std::size_t i = entry->second;
        output.numeric_columns[i] =
            convert_to_numbers(number_chunks.empty() ? string_chunks : number_chunks,
                               request.numeric_columns[i].parser,
                               output.storage.span().subspan(i * row_count, row_count));
      }
      for (auto [entry, end] = string_indices.equal_range(column); entry != end; ++entry)
        output.string_columns[entry->second] = convert_to_strings(string_chunks);
    });
  }

  std::optional<ArrowChunks> read_arrow_column(std::size_t column) const override {
    ArrowChunks result;
    file_->decode({&column, 1}, rows_,
                  [&](std::size_t, const ArrowChunks& chunks) { result = chunks; });
    return result;
  }

  Cell get_cell(std::size_t row, std::size_t column) const override {
    BatchColumns columns;
    read({.string_columns = {{column}}}, columns);
    const StringColumn& strings = columns.string_columns.front();
    const std::int32_t code = strings.codes.at(row);
    return {fmt::format("{}, row {}, column {} ({})", file_->path(), rows_.first_row + row + 1,
                        column + 1, quote_text(names()[column])),
            code < 0 ? "" : strings.categories[code]};
  }

 private:
  std::vector<Column> import_chunks(std::size_t column, const ArrowChunks& arrays) const {
    std::vector<Column> chunks;
    try {
      for (const auto& [slice, owner] : arrays.chunks) {
        chunks.push_back(import_arrow_column({}, *arrays.field, {&slice, 1},
                                             DictionaryScope::all_entries, owner));
      }
    } catch (const DataError& error) {
      throw DataError(
          fmt::format("{}, column {} ({}): {}; in training, pass the column to --ignore",
                      file_->path(), column + 1, quote_text(names()[column]), error.reason()));
    }
    return chunks;
  }

  std::shared_ptr<ParquetFile> file_;
  RowRange rows_;
};

}  // namespace

BatchSource open_parquet(const std::string& path, const ReadOptions& options,
                         const ThreadArena& arena) {
  return [file = std::make_shared<ParquetFile>(path, options, arena), next_row = std::int64_t{0},
          is_first_batch = true]() mutable -> std::unique_ptr<Batch> {
    const RowRange rows = file->get_batch_rows(next_row);
    if (!std::exchange(is_first_batch, false) && rows.row_count == 0) return nullptr;
    next_row += rows.row_count;
    return std::make_unique<ParquetBatch>(file, rows);
  };
}

}  // namespace weald::tables
