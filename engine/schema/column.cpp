#include <fmt/format.h>

#include "schema/column_builder.hpp"
#include "weald/error.hpp"
#include "weald/table.hpp"

namespace weald {

Column Column::numbers(std::string name, MatrixView values, ColumnType type) {
  Column column(std::move(name), type, values.column(0));
  if (column.has_dictionary())
    throw OptionError("type", "must be number, boolean, timestamp or duration in Column::numbers");
  return column;
}

Column Column::categories(std::string name, std::span<const std::int32_t> codes,
                          std::vector<std::string> dictionary, ColumnType type,
                          NumberFormat format) {
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (std::cmp_less(codes[row], dictionary.size())) continue;
    throw DataError({.row = row, .column_name = name},
                    fmt::format("the code is {}, expected less than the dictionary size {}",
                                codes[row], dictionary.size()));
  }
  Column column(std::move(name), type, MatrixView::row_major<float>(nullptr, 0, 0));
  if (!column.has_dictionary())
    throw OptionError("type", "must be category, ordinal, string or text in Column::categories");
  column.number_format_ = format;
  column.codes_ = codes;
  column.dictionary_ = std::move(dictionary);
  return column;
}

Column Column::copy_strings(std::string name, const std::vector<std::string_view>& values) {
  StringColumnBuilder builder;
  builder.reserve(values.size());
  for (const std::string_view text : values) builder.add(text);
  return std::move(builder).build(std::move(name), ColumnType::string);
}

}  // namespace weald
