#pragma once

// Converts C arrays and Arrow record batches to typed columns.

#include "api/c/errors.hpp"
#include "schema/arrow_column.hpp"

namespace weald::c {

inline std::string copy_optional_string(const char* text) {
  return text == nullptr ? "" : text;
}

/// Throws ArgumentError if an element is null.
std::vector<std::string> copy_string_array(std::string_view name, const char* const* strings,
                                           std::size_t count);

/// If `column` has a numeric type, calls visitor(span of its values) and returns true.
bool visit_numbers(const weald_column& column, auto visitor) {
  const auto try_type = [&]<class T>(weald_type type, T) {
    if (column.type != type) return false;
    visitor(require_array<const T>("weald_column.values", column.values, column.row_count));
    return true;
  };
  return try_type(WEALD_TYPE_FLOAT32, float()) || try_type(WEALD_TYPE_FLOAT64, double()) ||
         try_type(WEALD_TYPE_INT32, std::int32_t()) || try_type(WEALD_TYPE_INT64, std::int64_t());
}

Column copy_column(const weald_column& column);

/// `owner` is as in import_arrow_column().
Table import_record_batch(const ArrowSchema* schema, const ArrowArray* batch, DictionaryScope scope,
                          int thread_count, const std::shared_ptr<const void>& owner = {});

}  // namespace weald::c
