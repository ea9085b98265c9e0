#include "schema/column_builder.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "schema/time_text.hpp"

namespace weald {
namespace {

template <Real T>
std::string format_typed_value(T value, ColumnType type) {
  if (type == ColumnType::boolean) return value != 0 ? "True" : "False";
  if (type == ColumnType::timestamp) return format_timestamp(value);
  if (type == ColumnType::duration) return format_duration(value);
  // A float has a shorter representation than the same value as a double: 0.1, not 0.10000000149.
  return std::trunc(value) == value ? format_category(value) : fmt::to_string(value);
}

}  // namespace

Column make_dictionary_column(std::string name, std::vector<std::int32_t> codes,
                              std::vector<std::string> categories, ColumnType type) {
  const auto storage = std::make_shared<const std::vector<std::int32_t>>(std::move(codes));
  Column column = Column::categories(std::move(name), *storage, std::move(categories), type);
  column.set_storage(storage);
  return column;
}

std::string format_category(double value) {
  return std::trunc(value) == value ? fmt::format("{:.0f}", value + 0.0) : fmt::to_string(value);
}

Column convert_to_categories(const Column& column) {
  const MatrixView values = column.values();
  const auto rounding_errors = column.rounding_errors();
  StringDictionary dictionary;
  std::unordered_map<double, std::int32_t> code_by_value;
  std::vector<std::int32_t> codes(column.rows(), -1);
  values.visit([&](const auto* data) {
    for (std::size_t row = 0; row < codes.size(); ++row) {
      const auto value = data[values.offset(row, 0)];
      if (std::isnan(value)) continue;
      if (!rounding_errors.empty() && rounding_errors[row] != 0) {
        const long double exact_value = static_cast<long double>(value) + rounding_errors[row];
        codes[row] = dictionary.intern(
            exact_value < 0 ? std::to_string(static_cast<std::int64_t>(exact_value))
                            : std::to_string(static_cast<std::uint64_t>(exact_value)));
        continue;
      }
      const auto [entry, is_new] = code_by_value.try_emplace(value);
      if (is_new) entry->second = dictionary.intern(format_typed_value(value, column.type()));
      codes[row] = entry->second;
    }
  });
  return make_dictionary_column(column.name(), std::move(codes),
                                std::move(dictionary).release_values(), ColumnType::category);
}

Column gather_categories(std::string name, std::vector<std::int32_t> entry_indices,
                         const Column& entries, bool is_ordered) {
  std::optional<Column> converted_entries;
  const Column& source = entries.has_dictionary()
                             ? entries
                             : converted_entries.emplace(convert_to_categories(entries));
  for (std::int32_t& index : entry_indices) index = index < 0 ? -1 : source.codes()[index];
  return make_dictionary_column(std::move(name), std::move(entry_indices), source.dictionary(),
                                is_ordered ? ColumnType::ordinal : ColumnType::category);
}

Column make_missing_column(std::string name, std::size_t row_count) {
  static constexpr float kValue = std::numeric_limits<float>::quiet_NaN();
  return Column::numbers(std::move(name), MatrixView::strided(&kValue, row_count, 1, 0, 0));
}

}  // namespace weald
