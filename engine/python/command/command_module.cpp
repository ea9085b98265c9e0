// The module weald._command, which runs the weald command in the interpreter's process.

#include <nanobind/stl/vector.h>

#include <cstdio>

#include "cli/entry_point.hpp"
#include "python/command/pyarrow_backend.hpp"

namespace weald::python {
namespace {

int run_command(const std::vector<nanobind::bytes>& arguments, nanobind::object import_parquet) {
  std::vector<std::string> strings;
  std::vector<char*> pointers;
  strings.reserve(arguments.size());
  pointers.reserve(arguments.size());
  for (const nanobind::bytes& argument : arguments)
    pointers.push_back(strings.emplace_back(argument.c_str()).data());
  std::unique_ptr<tables::ParquetBackend> backend;
  if (!import_parquet.is_none()) backend = create_pyarrow_backend(std::move(import_parquet));
  // A build with WEALD_WITH_PARQUET keeps its own backend.
  if (!tables::is_parquet_supported()) {
    tables::get_parquet_support() = {backend.get(),
                                     "PyArrow is not installed; run pip install 'weald[parquet]'"};
  }
  const nanobind::gil_scoped_release gil_release;
  const int exit_status = cli::run_main(pointers);
  std::fflush(nullptr);
  return exit_status;
}

}  // namespace
}  // namespace weald::python

NB_MODULE(_command, module) {
  module.def("run_command", weald::python::run_command, nanobind::arg("arguments"),
             nanobind::arg("import_parquet").none());
}
