#pragma once

// The Parquet backend of the Python package, which calls weald/_parquet.py.

#include <nanobind/nanobind.h>

#include "tables/parquet/backend.hpp"

namespace weald::python {

/// `import_module` returns weald._parquet, and is called on first use. The backend and its objects
/// acquire the GIL themselves.
std::unique_ptr<tables::ParquetBackend> create_pyarrow_backend(nanobind::object import_module);

}  // namespace weald::python
