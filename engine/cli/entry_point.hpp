#pragma once

// The command's entry point, which the executable and the Python package share.

#include <span>

namespace weald::cli {

/// Runs the command with `args` (argv without the program name), prints any error, and returns the
/// exit status. It sets signal dispositions and memory limits for the whole process.
int run_main(std::span<char* const> args);

}  // namespace weald::cli
