#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "cli/output/row_writer.hpp"
#include "schema/text.hpp"
#include "tables/parquet/arrow_export.hpp"
#include "tables/parquet/parquet_writer.hpp"

namespace weald::cli {
namespace {

/// Throws OptionError for a repeated name, since most Parquet readers reject such a file.
std::vector<std::string> list_unique_names(const tables::InputTable& table,
                                           const OutputLayout& layout) {
  std::vector<std::string> names;
  for (const std::size_t column : layout.passthrough_indices)
    names.push_back(table.get_column_name(column));
  for (const OutputColumn& column : layout.computed_columns) names.push_back(column.name);
  for (std::unordered_set<std::string_view> seen_names; const std::string& name : names) {
    if (seen_names.insert(name).second) continue;
    throw OptionError(
        fmt::format("the output would have two columns named {}, but Parquet needs unique names; "
                    "remove one from --keep or --quantiles, or write CSV",
                    quote_text(name)));
  }
  return names;
}

/// Returns the rows [first_row, first_row + row_count) of `column`.
tables::ArrowChunks slice_column(const tables::ArrowChunks& column, std::int64_t first_row,
                                 std::int64_t row_count) {
  tables::ArrowChunks result{.field = column.field};
  // The first slice accounts for the buffers that all slices share.
  if (first_row == 0) result.estimated_bytes = column.estimated_bytes;
  for (const auto& [slice, owner] : column.chunks) {
    const std::int64_t begin = std::max<std::int64_t>(first_row, 0);
    const std::int64_t end = std::min(first_row + row_count, slice.row_count);
    if (begin < end)
      result.chunks.push_back({{slice.array, slice.first_row + begin, end - begin}, owner});
    first_row -= slice.row_count;
  }
  return result;
}

class ParquetRowWriter final : public RowWriter {
 public:
  ParquetRowWriter(const RowOutputArguments& output, const tables::InputTable& table,
                   const OutputLayout& layout)
      : table_(table), layout_(layout), writer_(output.path, list_unique_names(table, layout)) {
    for (const OutputColumn& column : layout.computed_columns) {
      label_exporters_.emplace_back();
      if (column.classes != nullptr) label_exporters_.back().emplace(*column.classes);
    }
  }

  void start_batch() override {
    passthrough_columns_.clear();
    std::vector<tables::StringColumn> strings;
    for (std::size_t i = 0; const std::size_t column : layout_.passthrough_indices) {
      std::optional<tables::ArrowChunks> chunks = table_.reader().read_arrow_column(column);
      if (!chunks) {
        if (strings.empty()) strings = table_.peek_strings(layout_.passthrough_indices);
        chunks = tables::export_strings(strings[i].codes, strings[i].categories);
      }
      passthrough_columns_.push_back(std::move(*chunks));
      ++i;
    }
  }

  void write_rows(std::size_t first_row, std::size_t row_count, const RowGetter& get_row) override {
    constexpr std::size_t kRowsPerTask = 1 << 10;
    std::vector<std::vector<double>> values(label_exporters_.size());
    for (std::vector<double>& column_values : values) column_values.resize(row_count);
    table_.reader().arena().parallel_for_ranges(
        row_count, kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
          std::vector<double> fields(values.size());
          for (std::size_t row = begin; row < end; ++row) {
            get_row(row, fields);
            for (std::size_t i = 0; i < fields.size(); ++i) values[i][row] = fields[i];
          }
        });
    std::vector<tables::ArrowChunks> columns;
    columns.reserve(passthrough_columns_.size() + values.size());
    for (const tables::ArrowChunks& column : passthrough_columns_) {
      columns.push_back(slice_column(column, static_cast<std::int64_t>(first_row),
                                     static_cast<std::int64_t>(row_count)));
    }
    for (std::size_t i = 0; const auto& exporter : label_exporters_) {
      std::vector<double>& column_values = values[i++];
      columns.push_back(exporter ? exporter->export_labels(column_values)
                                 : tables::export_numbers(std::move(column_values)));
    }
    writer_.write(columns);
  }

  void commit() override { writer_.commit(); }

 private:
  const tables::InputTable& table_;
  const OutputLayout& layout_;
  tables::ParquetWriter writer_;
  /// One for each computed column; unset for a column of numbers.
  std::vector<std::optional<tables::LabelExporter>> label_exporters_;
  std::vector<tables::ArrowChunks> passthrough_columns_;
};

}  // namespace

std::unique_ptr<RowWriter> create_parquet_writer(const RowOutputArguments& output,
                                                 const tables::InputTable& table,
                                                 const OutputLayout& layout) {
  return std::make_unique<ParquetRowWriter>(output, table, layout);
}

}  // namespace weald::cli
