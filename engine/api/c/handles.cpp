// Destructors of all handles, and the accessors of those that only hold a result.

#include "api/c/handles.hpp"

static_assert(WEALD_DIAGNOSTIC_UNSEEN_CATEGORY ==
                  static_cast<int>(weald::Diagnostic::Kind::unseen_category) &&
              WEALD_DIAGNOSTIC_ROW_NUMBER_COLUMN ==
                  static_cast<int>(weald::Diagnostic::Kind::row_number_column));

weald_diagnostics::weald_diagnostics(weald::Diagnostics source) : diagnostics(std::move(source)) {
  messages.reserve(diagnostics.size());  // A reallocation would move the short strings.
  for (const weald::Diagnostic& diagnostic : diagnostics) {
    entries.push_back({.kind = static_cast<weald_diagnostic_kind>(diagnostic.kind),
                       .message = messages.emplace_back(diagnostic.format_message()).c_str(),
                       .column = diagnostic.column,
                       .column_name = diagnostic.column_name.c_str(),
                       .row_count = diagnostic.row_count,
                       .value = diagnostic.value.c_str(),
                       .match = diagnostic.match.c_str()});
  }
}

namespace weald::c {
extern "C" {

WEALD_C_API weald_status weald_diagnostics_get_entries(const weald_diagnostics* diagnostics,
                                                       const weald_diagnostic** entries,
                                                       size_t* entry_count) {
  return translate_exceptions([&] {
    return_array(require_pointer("diagnostics", diagnostics)->entries, "entries", entries,
                 "entry_count", entry_count);
  });
}

WEALD_C_API weald_status weald_buffer_get_bytes(const weald_buffer* buffer, const void** bytes,
                                                size_t* byte_count) {
  return translate_exceptions([&] {
    return_array(require_pointer("buffer", buffer)->bytes, "bytes", bytes, "byte_count",
                 byte_count);
  });
}

WEALD_C_API weald_status weald_encoded_table_get_matrix(const weald_encoded_table* encoded_table,
                                                        weald_matrix* matrix) {
  return translate_exceptions([&] {
    const Matrix& source = require_pointer("encoded_table", encoded_table)->matrix;
    weald_matrix view{};
    view.layout = WEALD_LAYOUT_COLUMN_MAJOR;
    view.value_type = WEALD_TYPE_FLOAT64;
    view.row_count = source.rows;
    view.column_count = source.columns;
    view.values = source.values.data();
    *require_pointer("matrix", matrix) = view;
  });
}

WEALD_C_API void weald_buffer_free(weald_buffer* buffer) {
  delete buffer;
}

WEALD_C_API void weald_dataset_free(weald_dataset* dataset) {
  delete dataset;
}

WEALD_C_API void weald_diagnostics_free(weald_diagnostics* diagnostics) {
  delete diagnostics;
}

WEALD_C_API void weald_encoded_table_free(weald_encoded_table* encoded_table) {
  delete encoded_table;
}

WEALD_C_API void weald_explainer_free(weald_explainer* explainer) {
  delete explainer;
}

WEALD_C_API void weald_forest_free(weald_forest* forest) {
  delete forest;
}

WEALD_C_API void weald_oob_free(weald_oob* oob) {
  delete oob;
}

WEALD_C_API void weald_options_free(weald_options* options) {
  delete options;
}

WEALD_C_API void weald_table_free(weald_table* table) {
  delete table;
}

}  // extern "C"
}  // namespace weald::c
