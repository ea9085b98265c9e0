#include "schema/arrow_table.hpp"

#include <fmt/format.h>

#include "schema/column_tasks.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

std::string get_field_name(const ArrowSchema& field) {
  return field.name == nullptr ? "" : field.name;
}

void check_record_batch(const ArrowSchema& schema, const ArrowArray& batch) {
  if (batch.n_children != schema.n_children) {
    throw DataError(fmt::format("the Arrow record batch has {} columns, but its schema has {}",
                                batch.n_children, schema.n_children));
  }
  if (batch.length < 0 || batch.offset < 0) {
    throw DataError(
        fmt::format("the Arrow record batch has length {} and offset {}, expected 0 or more",
                    batch.length, batch.offset));
  }
  if (batch.null_count != 0 && batch.buffers[0] != nullptr)
    throw DataError("the Arrow data has null rows, expected record batches");
  for (std::int64_t i = 0; i < batch.n_children; ++i) {
    const ArrowSchema& field = *schema.children[i];
    const ArrowArray& array = *batch.children[i];
    if (array.length - batch.offset < batch.length) {
      throw DataError({.column = i, .column_name = get_field_name(field)},
                      fmt::format("the Arrow array has length {}, but its record batch has offset "
                                  "{} and length {}",
                                  array.length, batch.offset, batch.length));
    }
    if ((field.dictionary == nullptr) != (array.dictionary == nullptr)) {
      throw DataError({.column = i, .column_name = get_field_name(field)},
                      "only one of the Arrow array and its schema has a dictionary");
    }
  }
}

}  // namespace

Table import_arrow_table(const ArrowSchema& schema, std::span<const ArrowArray* const> batches,
                         DictionaryScope scope, int thread_count,
                         const std::shared_ptr<const void>& owner) {
  if (std::string_view(schema.format) != "+s")
    throw DataError("the Arrow data contains a single column, expected a table");
  std::size_t row_count = 0;
  for (const ArrowArray* batch : batches) {
    check_record_batch(schema, *batch);
    row_count += batch->length;
  }
  std::vector<std::optional<Column>> columns(schema.n_children);
  process_columns(
      columns.size(), row_count, thread_count, nullptr, [&](std::size_t i, Diagnostics&) {
        std::vector<ArrowSlice> slices;
        for (const ArrowArray* batch : batches)
          slices.push_back({batch->children[i], batch->offset, batch->length});
        const ArrowSchema& field = *schema.children[i];
        columns[i] = import_arrow_column(get_field_name(field), field, slices, scope, owner);
      });
  Table table;
  table.reserve(columns.size());
  for (std::optional<Column>& column : columns) table.push_back(std::move(column).value());
  return table;
}

}  // namespace weald
