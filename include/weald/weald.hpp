#pragma once

// Includes the entire public API.

// IWYU pragma: begin_exports
#include "weald/anomaly.hpp"
#include "weald/arrow.hpp"
#include "weald/bags.hpp"
#include "weald/dataset.hpp"
#include "weald/diagnostics.hpp"
#include "weald/error.hpp"
#include "weald/explain.hpp"
#include "weald/forest.hpp"
#include "weald/import.hpp"
#include "weald/limits.hpp"
#include "weald/matrix.hpp"
#include "weald/metrics.hpp"
#include "weald/node_arrays.hpp"
#include "weald/options.hpp"
#include "weald/output_file.hpp"
#include "weald/postprocessing.hpp"
#include "weald/proximities.hpp"
#include "weald/schema.hpp"
#include "weald/shards.hpp"
#include "weald/sparse.hpp"
#include "weald/standard_errors.hpp"
#include "weald/survival.hpp"
#include "weald/table.hpp"
#include "weald/target.hpp"
#include "weald/threads.hpp"
#include "weald/train.hpp"
#include "weald/tune.hpp"
#include "weald/uncertainty.hpp"
// IWYU pragma: end_exports
