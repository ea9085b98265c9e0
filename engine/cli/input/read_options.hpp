#pragma once

// Converts the input format flags to tables::ReadOptions, and opens the data files.

#include "cli/arguments.hpp"
#include "tables/input_table.hpp"

namespace weald::cli {

/// Opens the data files. `schema` is the model's schema, or null in training. Throws OptionError,
/// which names the flag, for invalid arguments.
tables::InputTable open_input(
    const InputArguments& input, const Schema* schema, int thread_count,
    tables::InputTable::LoadMode load_mode = tables::InputTable::LoadMode::all_rows,
    const tables::MemoryLimits& memory_limits = {});

}  // namespace weald::cli
