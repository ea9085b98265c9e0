#include "cli/output/field_formatter.hpp"
#include "cli/output/row_writer.hpp"
#include "cli/output/terminal.hpp"
#include "tables/csv/csv_output.hpp"

namespace weald::cli {
namespace {

class CsvRowWriter final : public RowWriter {
 public:
  CsvRowWriter(const RowOutputArguments& output, const tables::InputTable& table,
               const OutputLayout& layout)
      : table_(table), layout_(layout), formatter_(output) {
    for (const OutputColumn& column : layout.computed_columns) {
      std::vector<std::string>& labels = labels_.emplace_back();
      if (column.classes == nullptr) continue;
      for (const std::string& label : column.classes->classes)
        labels.push_back(formatter_.format_text(label));
    }
    for (const std::size_t column : layout.passthrough_indices)
      header_.append(formatter_.format_text(table.get_column_name(column))) +=
          formatter_.separator();
    for (const OutputColumn& column : layout.computed_columns)
      header_.append(formatter_.format_text(column.name)) += formatter_.separator();
    header_.back() = '\n';
    if (!output.path.empty()) file_.emplace(output.path);
  }

  void start_batch() override {
    passthrough_columns_ = table_.peek_strings(layout_.passthrough_indices);
    for (auto& column : passthrough_columns_) {
      for (std::string& category : column.categories) category = formatter_.format_text(category);
    }
  }

  void write_rows(std::size_t first_row, std::size_t row_count, const RowGetter& get_row) override {
    constexpr std::size_t kFieldsPerTask = 1 << 13;
    // The header is written only after the first batch has been read without error.
    write_text(std::exchange(header_, {}));
    const std::size_t rows_per_task =
        kFieldsPerTask / (passthrough_columns_.size() + labels_.size()) + 1;
    std::vector<std::string> blocks(row_count / rows_per_task + 1);
    table_.reader().arena().parallel_for_ranges(
        row_count, rows_per_task, [&](std::size_t begin, std::size_t end, std::size_t) {
          std::string block;
          std::vector<double> fields(labels_.size());
          for (std::size_t row = begin; row < end; ++row) {
            get_row(row, fields);
            append_line(block, first_row + row, fields);
          }
          blocks[begin / rows_per_task] = std::move(block);
        });
    for (const std::string& block : blocks) write_text(block);
  }

  void commit() override {
    if (file_) file_->commit();
    formatter_.warn_about_escaping();
  }

 private:
  void append_line(std::string& text, std::size_t row, std::span<const double> fields) const {
    for (const auto& [codes, categories] : passthrough_columns_)
      text.append(codes[row] < 0 ? std::string_view() : categories[codes[row]]) +=
          formatter_.separator();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (labels_[i].empty()) {
        formatter_.append_number(text, fields[i]);
      } else {
        text.append(labels_[i][static_cast<std::size_t>(fields[i])]) += formatter_.separator();
      }
    }
    text.back() = '\n';
  }

  void write_text(std::string_view text) { file_ ? file_->write(text) : write_output(text); }

  const tables::InputTable& table_;
  const OutputLayout& layout_;
  FieldFormatter formatter_;
  /// The formatted labels of each computed column; empty for a column of numbers.
  std::vector<std::vector<std::string>> labels_;
  std::string header_;
  std::optional<tables::TextFile> file_;
  std::vector<tables::StringColumn> passthrough_columns_;
};

}  // namespace

std::unique_ptr<RowWriter> create_csv_writer(const RowOutputArguments& output,
                                             const tables::InputTable& table,
                                             const OutputLayout& layout) {
  return std::make_unique<CsvRowWriter>(output, table, layout);
}

}  // namespace weald::cli
