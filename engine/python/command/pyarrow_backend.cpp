#include "python/command/pyarrow_backend.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "weald/error.hpp"

namespace weald::python {
namespace {

namespace nb = nanobind;

/// Calls `function` with the GIL, and translates a Python exception as tables::ParquetBackend
/// specifies.
auto call_python(auto function) {
  const nb::gil_scoped_acquire gil;
  try {
    return function();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
    throw FileError(nb::str(error.value()).c_str());
  }
}

/// A reference to a Python object that may be destroyed without the GIL.
class PythonReference {
 public:
  explicit PythonReference(nb::object object) : object_(std::move(object)) {}
  PythonReference(const PythonReference&) = delete;
  PythonReference& operator=(const PythonReference&) = delete;
  ~PythonReference() {
    const nb::gil_scoped_acquire gil;
    object_.reset();
  }

  nb::handle get() const { return object_; }

 private:
  nb::object object_;
};

/// Moves the struct out of `capsule`, as Arrow's PyCapsule interface specifies.
template <class Struct>
void move_from_capsule(const nb::object& capsule, const char* name, Struct& destination) {
  auto& source = *static_cast<Struct*>(nb::cast<nb::capsule>(capsule).data(name));
  destination = source;
  source.release = nullptr;
}

std::string copy_bytes(const nb::object& object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

class PyArrowDecoder final : public tables::ParquetDecoder {
 public:
  explicit PyArrowDecoder(nb::object decoder) : decoder_(std::move(decoder)) {}

  void export_schema(ArrowSchema& schema) override {
    call_python(
        [&] { move_from_capsule(decoder_.get().attr("export_schema")(), "arrow_schema", schema); });
  }

  std::vector<tables::RowGroupSize> list_row_groups() override {
    std::vector<tables::RowGroupSize> sizes;
    for (const auto [row_count, uncompressed_bytes] : list_tuples<2>("list_row_groups"))
      sizes.push_back({row_count, uncompressed_bytes});
    return sizes;
  }

  std::vector<tables::ColumnChunk> list_column_chunks(int row_group) override {
    std::vector<tables::ColumnChunk> chunks;
    for (const auto [uncompressed_bytes, dictionary_page_offset, data_page_offset] :
         list_tuples<3>("list_column_chunks", row_group))
      chunks.push_back({uncompressed_bytes, dictionary_page_offset, data_page_offset});
    return chunks;
  }

  void export_stream(const std::vector<int>& leaf_indices, int first_row_group,
                     std::int64_t batch_row_count, ArrowArrayStream& stream) override {
    call_python([&] {
      move_from_capsule(
          decoder_.get().attr("export_stream")(leaf_indices, first_row_group, batch_row_count),
          "arrow_array_stream", stream);
    });
  }

 private:
  template <std::size_t Size>
  std::vector<std::array<std::int64_t, Size>> list_tuples(const char* method, auto... arguments) {
    return call_python([&] {
      return nb::cast<std::vector<std::array<std::int64_t, Size>>>(
          decoder_.get().attr(method)(arguments...));
    });
  }

  PythonReference decoder_;
};

class PyArrowEncoder final : public tables::ParquetEncoder {
 public:
  explicit PyArrowEncoder(nb::object encoder) : encoder_(std::move(encoder)) {}

  void append(std::size_t column, ArrowSchema& type, ArrowArray& array) override {
    call_python([&] {
      encoder_.get().attr("append")(column, nb::capsule(&type, "arrow_schema"),
                                    nb::capsule(&array, "arrow_array"));
    });
  }
  std::string encode_row_group() override {
    return call_python([&] { return copy_bytes(encoder_.get().attr("encode_row_group")()); });
  }
  std::string encode_footer() override {
    return call_python([&] { return copy_bytes(encoder_.get().attr("encode_footer")()); });
  }

 private:
  PythonReference encoder_;
};

class PyArrowBackend final : public tables::ParquetBackend {
 public:
  explicit PyArrowBackend(nb::object import_module) : import_module_(std::move(import_module)) {}

  std::size_t get_load_bytes() const override { return 48 << 20; }
  void load() override {
    call_python([&] { import_module_.get()(); });
  }

  std::unique_ptr<tables::ParquetDecoder> create_decoder(const std::string& path) override {
    return call_python([&] {
      return std::make_unique<PyArrowDecoder>(
          import_module_.get()().attr("Decoder")(nb::bytes(path.data(), path.size())));
    });
  }

  std::unique_ptr<tables::ParquetEncoder> create_encoder(ArrowSchema& schema) override {
    return call_python([&] {
      return std::make_unique<PyArrowEncoder>(
          import_module_.get()().attr("Encoder")(nb::capsule(&schema, "arrow_schema")));
    });
  }

 private:
  PythonReference import_module_;
};

}  // namespace

std::unique_ptr<tables::ParquetBackend> create_pyarrow_backend(nb::object import_module) {
  return std::make_unique<PyArrowBackend>(std::move(import_module));
}

}  // namespace weald::python
