#pragma once

// The functions that register the bindings of weald._core. weald/_core.pyi has the type stubs.

#include <nanobind/nanobind.h>

#include "python/binding/gil.hpp"

namespace weald::python {

using GilReleaseGuard = nanobind::call_guard<GilRelease>;

void bind_analysis(nanobind::module_& module);
void bind_anomaly(nanobind::module_& module);
void bind_uncertainty(nanobind::module_& module);
void bind_dataset(nanobind::module_& module);
void bind_errors(nanobind::module_& module);
void bind_forest(nanobind::module_& module);
void bind_import(nanobind::module_& module);
void bind_options(nanobind::module_& module);
void bind_postprocessing(nanobind::module_& module);
void bind_survival(nanobind::module_& module);
void bind_proximities(nanobind::module_& module);
void bind_standard_errors(nanobind::module_& module);
void bind_table(nanobind::module_& module);
void bind_training(nanobind::module_& module);

}  // namespace weald::python
