#pragma once

// Argument groups that several commands share. Each command's own struct is in commands/.

#include <optional>
#include <string>
#include <vector>

#include "weald/weald.hpp"

namespace weald::cli {

/// The data file paths and their format flags.
struct InputArguments {
  std::vector<std::string> paths;
  std::optional<bool> has_header;
  std::string delimiter;
  std::string encoding;
  std::string skipped_lines;
  std::string decimal_separator;
  std::string thousands_separator;
  std::optional<std::string> missing_tokens;
};

/// The MODEL argument and --mmap.
struct ModelArguments {
  std::string path;
  LoadOptions load_options;
};

/// --threads, --memory and --scratch.
struct ResourceArguments {
  int thread_count = 0;
  Bytes memory_limit;
  std::string scratch_directory;
};

/// The --weight and --group flags of a command that reads the training data of an existing model.
struct SamplingColumnArguments {
  std::optional<std::string> weight_column;
  std::optional<std::string> group_column;
};

/// The -o and --json flags of a command that writes a file and prints a summary.
struct OutputArguments {
  std::string path;
  bool should_print_json = false;
};

/// The output flags of a command that writes one line per input row.
struct RowOutputArguments {
  std::string path;  ///< The output file path, or empty for standard output.
  bool should_escape_formulas = true;
  std::vector<std::string> passthrough_columns;
};

}  // namespace weald::cli
