#include "api/c/table.hpp"

#include <fmt/format.h>

#include "api/c/handles.hpp"
#include "data/validation.hpp"
#include "schema/arrow_stream.hpp"
#include "schema/arrow_table.hpp"
#include "schema/column_builder.hpp"

namespace weald::c {
namespace {

template <class T>
Column copy_numbers(std::string name, std::span<const T> values) {
  NumberColumnBuilder<std::conditional_t<Real<T>, T, double>> builder;
  builder.reserve(values.size());
  for (const T value : values) {
    if constexpr (Real<T>)
      builder.add(value);
    else
      builder.add_integer(value);
  }
  return std::move(builder).build(std::move(name), ColumnType::number);
}

Column copy_nullable_strings(std::string name, std::span<const char* const> values) {
  StringColumnBuilder builder;
  builder.reserve(values.size());
  for (const char* const text : values) text == nullptr ? builder.add_missing() : builder.add(text);
  return std::move(builder).build(std::move(name), ColumnType::string);
}

template <class Struct>
Struct& require_unreleased(std::string_view name, Struct* arrow_struct) {
  if (require_pointer(name, arrow_struct)->release == nullptr)
    throw ArgumentError(fmt::format("{} is already released", name));
  return *arrow_struct;
}

}  // namespace

std::vector<std::string> copy_string_array(std::string_view name, const char* const* strings,
                                           std::size_t count) {
  std::vector<std::string> copies;
  for (const char* const text : require_array<const char* const>(name, strings, count)) {
    if (text == nullptr) throw_null_argument(fmt::format("{}[{}]", name, copies.size()));
    copies.emplace_back(text);
  }
  return copies;
}

Column copy_column(const weald_column& column) {
  const std::string name = copy_optional_string(column.name);
  std::optional<Column> numbers;
  visit_numbers(column, [&](auto values) { numbers = copy_numbers(name, values); });
  if (numbers) return *std::move(numbers);
  if (column.type == WEALD_TYPE_STRING) {
    return copy_nullable_strings(name, require_array<const char* const>(
                                           "weald_column.values", column.values, column.row_count));
  }
  if (column.type != WEALD_TYPE_CATEGORY && column.type != WEALD_TYPE_ORDINAL)
    throw_invalid_enumerator("weald_column.type", column.type, "a WEALD_TYPE_ constant");
  const auto codes =
      require_array<const std::int32_t>("weald_column.values", column.values, column.row_count);
  return make_dictionary_column(
      name, {codes.begin(), codes.end()},
      copy_string_array("weald_column.categories", column.categories, column.category_count),
      column.type == WEALD_TYPE_ORDINAL ? ColumnType::ordinal : ColumnType::category);
}

Table import_record_batch(const ArrowSchema* schema, const ArrowArray* batch, DictionaryScope scope,
                          int thread_count, const std::shared_ptr<const void>& owner) {
  check_thread_count_argument(thread_count);
  require_unreleased("batch", batch);
  return import_arrow_table(require_unreleased("schema", schema), {&batch, 1}, scope, thread_count,
                            owner);
}

extern "C" {

WEALD_C_API weald_status weald_table_create(const weald_column* columns, size_t column_count,
                                            weald_table** table) {
  return create_handle("table", table, [&] {
    Table copies;
    for (const auto& column : require_array<const weald_column>("columns", columns, column_count)) {
      check_length(fmt::format("column {}", copies.size()), column.row_count, columns->row_count);
      copies.push_back(copy_column(column));
    }
    return copies;
  });
}

WEALD_C_API weald_status weald_table_import_arrow(const ArrowSchema* schema,
                                                  const ArrowArray* batch, int thread_count,
                                                  weald_table** table) {
  return create_handle("table", table, [&] {
    return import_record_batch(schema, batch, DictionaryScope::all_entries, thread_count);
  });
}

WEALD_C_API weald_status weald_table_import_arrow_stream(ArrowArrayStream* stream, int thread_count,
                                                         weald_table** table) {
  return create_handle("table", table, [&] {
    check_thread_count_argument(thread_count);
    return ArrowBatches(require_unreleased("stream", stream))
        .import_table(DictionaryScope::all_entries, thread_count);
  });
}

WEALD_C_API weald_status weald_table_get_shape(const weald_table* table, size_t* row_count,
                                               size_t* column_count) {
  return translate_exceptions([&] {
    const Table& columns = require_pointer("table", table)->columns;
    *require_pointer("row_count", row_count) = columns.empty() ? 0 : columns.front().rows();
    *require_pointer("column_count", column_count) = columns.size();
  });
}

}  // extern "C"

}  // namespace weald::c
