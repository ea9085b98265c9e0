#pragma once

// Converts Metrics to Python.

#include <nanobind/nanobind.h>

#include "weald/metrics.hpp"

namespace weald::python {

/// Returns a dict of built-in types, so that it can be pickled. It holds the metrics of the task,
/// "baseline", and in classification "classes": a dict of per-class lists, or a list of such dicts
/// if there are several outputs.
nanobind::dict convert_metrics_to_python(Task task, const Metrics& metrics);

}  // namespace weald::python
