#include "python/binding/numpy_columns.hpp"

#include <nanobind/stl/string.h>

#include <cstring>

#include "python/binding/attributes.hpp"
#include "python/binding/object_columns.hpp"
#include "schema/column_builder.hpp"
#include "weald/error.hpp"

namespace weald::python {
namespace {

/// The selected rows of one column of an array.
struct StridedColumn {
  std::size_t get_source_row(std::size_t row) const {
    return row_indices != nullptr ? row_indices[row] : row;
  }

  template <class T>
  T load(std::size_t row) const {
    T item;
    std::memcpy(&item, data + static_cast<std::ptrdiff_t>(get_source_row(row)) * stride, sizeof(T));
    return item;
  }

  const char* data = nullptr;
  std::ptrdiff_t stride = 0;
  std::size_t row_count = 0;
  const std::int32_t* row_indices = nullptr;  ///< Null selects all rows.
};

StridedColumn select_column(const Py_buffer& view, int column_axis, std::size_t column_index,
                            RowSelection rows) {
  const int row_axis = view.ndim == 1 ? 0 : 1 - column_axis;
  const std::ptrdiff_t offset =
      view.ndim == 1 ? 0 : static_cast<std::ptrdiff_t>(column_index) * view.strides[column_axis];
  return {static_cast<const char*>(view.buf) + offset, view.strides[row_axis],
          rows ? rows->size() : static_cast<std::size_t>(view.shape[row_axis]),
          rows ? rows->data() : nullptr};
}

/// Calls add(builder, item) for each row of `source`, and adds a missing value instead for each row
/// where `mask` is true. A `mask` with null `data` masks no rows.
template <class Item, Real T>
NumberColumnBuilder<T> copy_items(const StridedColumn& source, const StridedColumn& mask,
                                  auto add) {
  NumberColumnBuilder<T> builder;
  builder.reserve(source.row_count);
  for (std::size_t row = 0; row < source.row_count; ++row)
    mask.data != nullptr&& mask.load<char>(row) != 0 ? builder.add_missing()
                                                     : add(builder, source.load<Item>(row));
  return builder;
}

template <class Signed>
NumberColumnBuilder<double> copy_integers(const StridedColumn& source, const StridedColumn& mask,
                                          bool is_signed) {
  const auto add = [](auto& builder, auto item) { builder.add_integer(item); };
  return is_signed ? copy_items<Signed, double>(source, mask, add)
                   : copy_items<std::make_unsigned_t<Signed>, double>(source, mask, add);
}

}  // namespace

NumpyColumns::NumpyColumns(nb::handle array, int column_axis, nb::handle mask)
    : column_axis_(column_axis), array_(normalize_dtype(array)) {
  if (!mask.is_none()) mask_.emplace(mask);
}

/// Sets `kind_`, and returns the array in a native dtype that the buffer protocol can export.
nb::object NumpyColumns::normalize_dtype(nb::handle array) {
  const nb::object dtype = get_attribute<"dtype">(array);
  kind_ = nb::cast<char>(get_attribute<"kind">(dtype));
  const auto convert_to = [&](const std::string& name) {
    return get_attribute<"astype">(array)(name);
  };
  if (kind_ == 'M' || kind_ == 'm') {
    // The dtype string has a form such as <M8[ns] or <m8[15s]. Units below 1 ns are rounded to ns.
    const auto dtype_text = nb::cast<std::string>(get_attribute<"str">(dtype));
    const std::size_t text_size = dtype_text.size();
    const bool is_subsecond =
        dtype_text.ends_with("s]") && std::isalpha(dtype_text[text_size - 3] & 0xff) != 0;
    const char prefix = is_subsecond ? dtype_text[text_size - 3] : '\0';
    time_unit_.ticks_per_second = !is_subsecond   ? 1
                                  : prefix == 'm' ? 1'000
                                  : prefix == 'u' ? 1'000'000
                                                  : 1'000'000'000;
    const std::string unit = !is_subsecond   ? "s"
                             : prefix == 'm' ? "ms"
                             : prefix == 'u' ? "us"
                                             : "ns";
    const std::string native_dtype = std::string{'<', kind_} + "8[" + unit + ']';
    return (dtype_text == native_dtype ? nb::borrow(array) : convert_to(native_dtype))
        .attr("view")("int64");
  }
  if (kind_ == 'U' || kind_ == 'T' || kind_ == 'S') {
    const bool is_bytes = std::exchange(kind_, 'O') == 'S';
    return is_bytes ? convert_to("U").attr("astype")("O") : convert_to("O");
  }
  if (kind_ == 'f') {
    const auto item_size = nb::cast<std::size_t>(get_attribute<"itemsize">(dtype));
    const bool is_native_float =
        (item_size == sizeof(float) || item_size == sizeof(double)) &&
        nb::cast<bool>(get_attribute<"isnative">(dtype)) &&
        nb::cast<bool>(get_attribute<"aligned">(get_attribute<"flags">(array)));
    return is_native_float ? nb::borrow(array)
                           : convert_to(item_size <= sizeof(float) ? "float32" : "float64");
  }
  if (kind_ == 'i' || kind_ == 'u')
    return nb::cast<bool>(get_attribute<"isnative">(dtype)) ? nb::borrow(array)
                                                            : convert_to({kind_, '8'});
  // Any other dtype is converted to objects, so that convert_objects() reports the row and column
  // of the first unsupported value.
  if (kind_ == 'b' || std::exchange(kind_, 'O') == 'O') return nb::borrow(array);
  return convert_to("O");
}

std::size_t NumpyColumns::get_column_count() const {
  return array_.get_buffer().ndim == 1 ? 1 : array_.get_buffer().shape[column_axis_];
}

std::optional<MatrixView> NumpyColumns::get_matrix() const {
  if (kind_ != 'f' || mask_) return {};
  const MatrixView matrix = array_.get_matrix();
  if (array_.get_buffer().ndim == 1 || column_axis_ == 1) return matrix;
  return matrix.visit([&](const auto* data) {
    return MatrixView::strided(data, matrix.columns(), matrix.rows(), matrix.column_stride(),
                               matrix.row_stride());
  });
}

Column NumpyColumns::convert_column(std::string name, std::size_t column_index,
                                    RowSelection rows) const {
  if (const auto matrix = get_matrix(); matrix && !rows)
    return Column::numbers(std::move(name), matrix->column(column_index));
  const StridedColumn source = select_column(array_.get_buffer(), column_axis_, column_index, rows);
  if (kind_ == 'O') {
    return convert_objects(std::move(name), source.row_count, [&](std::size_t row) {
      return static_cast<PyObject*>(source.load<void*>(row));
    });
  }
  const StridedColumn mask =
      mask_ ? select_column(mask_->get_buffer(), 0, 0, rows) : StridedColumn{};
  const auto add_value = [](auto& builder, auto item) { builder.add(item); };
  const std::size_t item_size = array_.get_buffer().itemsize;
  if (kind_ == 'b')
    return copy_items<bool, float>(source, mask, add_value)
        .build(std::move(name), ColumnType::boolean);
  if (kind_ == 'f' && item_size == sizeof(float))
    return copy_items<float, float>(source, mask, add_value)
        .build(std::move(name), ColumnType::number);
  if (kind_ == 'M' || kind_ == 'm') {
    constexpr std::int64_t kNotATime = std::numeric_limits<std::int64_t>::min();
    const auto add_ticks = [&](auto& builder, std::int64_t ticks) {
      builder.add(ticks == kNotATime ? kMissingValue : convert_to_seconds(ticks, time_unit_));
    };
    return copy_items<std::int64_t, double>(source, mask, add_ticks)
        .build(std::move(name), kind_ == 'M' ? ColumnType::timestamp : ColumnType::duration);
  }
  const bool is_signed = kind_ == 'i';
  return (kind_ == 'f'     ? copy_items<double, double>(source, mask, add_value)
          : item_size == 1 ? copy_integers<std::int8_t>(source, mask, is_signed)
          : item_size == 2 ? copy_integers<std::int16_t>(source, mask, is_signed)
          : item_size == 4 ? copy_integers<std::int32_t>(source, mask, is_signed)
                           : copy_integers<std::int64_t>(source, mask, is_signed))
      .build(std::move(name), ColumnType::number);
}

}  // namespace weald::python
