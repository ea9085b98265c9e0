#include "python/binding/frame_table.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <functional>

#include "python/binding/attributes.hpp"
#include "python/binding/bindings.hpp"
#include "schema/column_builder.hpp"
#include "schema/column_tasks.hpp"

namespace weald::python {
namespace {

std::string get_column_name(const nb::list& names, std::size_t index) {
  return index < names.size() ? nb::cast<std::string>(names[index]) : std::string();
}

DictionaryScope get_dictionary_scope(bool is_for_training) {
  return is_for_training ? DictionaryScope::all_entries : DictionaryScope::used_entries;
}

/// Returns the Arrow stream in `capsule`. The capsule releases the stream when the capsule is
/// destroyed.
ArrowArrayStream& get_stream(nb::handle capsule) {
  void* const stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw nb::python_error();
  return *static_cast<ArrowArrayStream*>(stream);
}

/// Returns a capsule with the Arrow stream of `values`, a PyArrow-backed pandas array.
nb::object export_arrow_stream(nb::handle values) {
  return get_attribute<"_pa_array">(values).attr(get_interned_name<"__arrow_c_stream__">())();
}

template <bool ShouldWarn>
EncodedMatrix encode_table(nb::pointer_and_handle<FrameTable> table, const Forest& forest,
                           int thread_count) {
  // Skip encoding for a float matrix of plain numeric features: the column names are already
  // validated, and the predictor itself treats sentinel values as missing.
  const auto is_plain_number = [](const Feature& feature) { return is_plain_numeric(feature); };
  if (table.p->get_matrix() && std::ranges::all_of(forest.schema().features, is_plain_number))
    return {nb::borrow(table.h), table.p->get_matrix(), {}};
  Diagnostics diagnostics;
  EncodedMatrix encoded;
  {
    const GilRelease gil_release;
    encoded.values = forest.encode(table.p->get_columns(), &diagnostics, thread_count);
  }
  if (ShouldWarn) issue_warnings(diagnostics);
  return encoded;
}

nb::list get_column_names(const FrameTable& table) {
  nb::list names;
  for (const Column& column : table.get_columns()) names.append(column.name());
  return names;
}

/// Converts a column of times to seconds. Returns None for a column of any other type.
nb::object convert_times_to_seconds(nb::handle array) {
  const NumpyColumns source(array, 1);
  const Column column = source.convert_column({}, 0);
  if (column.type() != ColumnType::timestamp && column.type() != ColumnType::duration)
    return nb::none();
  std::vector<double> seconds(column.rows());
  for (std::size_t row = 0; row < seconds.size(); ++row) seconds[row] = column.values()(row, 0);
  return to_numpy_array<double>(seconds, std::identity());
}

}  // namespace

void issue_warnings(const Diagnostics& diagnostics) {
  if (!diagnostics.empty())
    nb::module_::import_("weald._warnings").attr("issue_warnings")(diagnostics);
}

// pandas has no public access to its arrays that is fast enough for one row, so this reads the
// block manager. A block is a 2-D array with a row for each of its columns, or one extension array.
FrameTable FrameTable::from_pandas(nb::handle frame, const nb::list& names, bool is_for_training,
                                   int thread_count) {
  FrameTable table;
  const nb::object manager = get_attribute<"_mgr">(frame);
  const auto blocks = nb::cast<nb::tuple>(get_attribute<"blocks">(manager));
  // For each column, the index of its block and its index within that block.
  const auto block_indices =
      BufferView(get_attribute<"blknos">(manager)).copy_elements<std::size_t>();
  const auto offsets_in_block =
      BufferView(get_attribute<"blklocs">(manager)).copy_elements<std::size_t>();
  const DictionaryScope scope = get_dictionary_scope(is_for_training);
  std::vector<const NumpyColumns*> arrays(blocks.size());
  table.columns_.reserve(offsets_in_block.size());
  std::deque<std::pair<std::size_t, ArrowBatches>> arrow_columns;
  for (std::size_t column = 0; column < offsets_in_block.size(); ++column) {
    std::string name = get_column_name(names, column);
    const NumpyColumns*& array = arrays.at(block_indices[column]);
    if (array == nullptr) {
      const nb::object values = get_attribute<"values">(blocks[block_indices[column]]);
      if (has_attribute<"_pa_array">(values)) {
        arrow_columns.emplace_back(column, get_stream(export_arrow_stream(values)));
        table.columns_.push_back(make_missing_column(std::move(name), 0));
        continue;
      }
      if (has_attribute<"categories">(values)) {
        table.columns_.push_back(table.convert_categorical(std::move(name), values, scope));
        continue;
      }
      array = &table.retain_pandas_array(values);
    }
    table.columns_.push_back(array->convert_column(std::move(name), offsets_in_block[column]));
  }
  // Arrow columns need no Python objects, so large ones are converted in parallel.
  process_columns(arrow_columns.size(),
                  arrow_columns.empty() ? 0 : arrow_columns.front().second.count_rows(),
                  thread_count, nullptr, [&](std::size_t i, Diagnostics&) {
                    Column& column = table.columns_[arrow_columns[i].first];
                    column = arrow_columns[i].second.import_column(column.name(), scope);
                  });
  if (arrays.size() == 1 && arrays.front() != nullptr && std::ranges::is_sorted(offsets_in_block))
    table.matrix_ = arrays.front()->get_matrix();
  return table;
}

Column FrameTable::convert_categorical(std::string name, nb::handle values, DictionaryScope scope) {
  const nb::object dtype = get_attribute<"dtype">(values);
  const nb::object categories = get_attribute<"_values">(get_attribute<"categories">(dtype));
  const bool is_ordered = nb::bool_(get_attribute<"ordered">(dtype)).is(nb::bool_(true));
  std::vector<std::int32_t> codes =
      BufferView(get_attribute<"_ndarray">(values)).copy_elements<std::int32_t>();
  // Converting only the categories in use keeps the time independent of their total number.
  std::vector<std::int32_t> used_codes;
  const bool should_convert_all =
      (is_ordered && scope == DictionaryScope::all_entries) || nb::len(categories) <= codes.size();
  for (std::int32_t& code : std::span(codes).first(should_convert_all ? 0 : codes.size())) {
    if (code >= 0)
      used_codes.push_back(std::exchange(code, static_cast<std::int32_t>(used_codes.size())));
  }
  const RowSelection rows = should_convert_all ? RowSelection() : used_codes;
  const Column entries = [&] {
    if (!has_attribute<"_pa_array">(categories))
      return retain_pandas_array(categories).convert_column(name, 0, rows);
    const ArrowBatches chunks(get_stream(export_arrow_stream(categories)));
    return rows ? chunks.import_rows(name, *rows) : chunks.import_column(name, scope);
  }();
  return gather_categories(std::move(name), std::move(codes), entries, is_ordered);
}

const NumpyColumns& FrameTable::retain_pandas_array(nb::handle values) {
  if (PyObject_CheckBuffer(values.ptr()) != 0) return arrays_.emplace_front(values, 0);
  if (has_attribute<"_mask">(values))
    return arrays_.emplace_front(get_attribute<"_data">(values), 0, get_attribute<"_mask">(values));
  // Read `_ndarray` directly, because numpy.asarray() would convert timestamps with a time zone to
  // objects. A period array, which has `asi8` but no `unit`, still needs numpy.asarray(), because
  // its `_ndarray` holds raw ordinals.
  const bool wraps_ndarray = has_attribute<"_ndarray">(values) &&
                             (has_attribute<"unit">(values) || !has_attribute<"asi8">(values));
  return arrays_.emplace_front(wraps_ndarray
                                   ? get_attribute<"_ndarray">(values)
                                   : nb::module_::import_("numpy").attr("asarray")(values),
                               0);
}

FrameTable FrameTable::from_array(nb::handle array, const nb::list& names) {
  FrameTable table;
  const NumpyColumns& source = table.arrays_.emplace_front(array, 1);
  for (std::size_t index = 0; index < source.get_column_count(); ++index)
    table.columns_.push_back(source.convert_column(get_column_name(names, index), index));
  return table;
}

FrameTable FrameTable::from_arrow(nb::handle frame, bool is_for_training, int thread_count) {
  const nb::object capsule = get_attribute<"__arrow_c_stream__">(frame)();
  ArrowArrayStream& stream = get_stream(capsule);
  FrameTable table;
  {
    // Release the GIL, because a stream implemented in Python acquires it, possibly on another
    // thread.
    const GilRelease gil_release;
    table.columns_ =
        ArrowBatches(stream).import_table(get_dictionary_scope(is_for_training), thread_count);
  }
  return table;
}

void bind_table(nb::module_& module) {
  nb::class_<FrameTable>(module, "Table")
      .def_static("from_pandas", &FrameTable::from_pandas)
      .def_static("from_array", &FrameTable::from_array)
      .def_static("from_arrow", &FrameTable::from_arrow)
      .def_prop_ro("column_names", &get_column_names)
      .def("__len__", [](const FrameTable& table) { return table.get_columns().size(); })
      .def("encode", &encode_table<true>)
      .def("encode_without_warnings", &encode_table<false>);
  nb::class_<EncodedMatrix>(module, "EncodedMatrix");  // NOLINT(bugprone-unused-raii)
  nb::enum_<Diagnostic::Kind>(module, "DiagnosticKind")
      .value("unseen_category", Diagnostic::Kind::unseen_category)
      .value("normalized_value", Diagnostic::Kind::normalized_value)
      .value("identifier_column", Diagnostic::Kind::identifier_column)
      .value("date_column", Diagnostic::Kind::date_column)
      .value("unit_column", Diagnostic::Kind::unit_column)
      .value("date_like_categories", Diagnostic::Kind::date_like_categories)
      .value("similar_categories", Diagnostic::Kind::similar_categories)
      .value("row_number_column", Diagnostic::Kind::row_number_column);
  nb::class_<Diagnostic>(module, "Diagnostic")
      .def_ro("kind", &Diagnostic::kind)
      .def_ro("column", &Diagnostic::column)
      .def_ro("column_name", &Diagnostic::column_name)
      .def_ro("row_count", &Diagnostic::row_count)
      .def("format_message", &Diagnostic::format_message);
  module.def("convert_times_to_seconds", &convert_times_to_seconds);
}

}  // namespace weald::python
