#pragma once

// Infers from the target columns whether the task is classification or regression.

#include "tables/input_table.hpp"

namespace weald::tables {

/// Returns the task that the loaded `targets` imply. Throws OptionError if it is ambiguous.
Task infer_task(InputTable& table, const ColumnIndices& targets);

}  // namespace weald::tables
