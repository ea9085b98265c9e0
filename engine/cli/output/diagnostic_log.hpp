#pragma once

// Prints the library's diagnostics on standard error.

#include "weald/diagnostics.hpp"

namespace weald::cli {

/// Collects diagnostics. The destructor prints them with suggested flags, so they appear before any
/// error message, which they often explain.
class DiagnosticLog {
 public:
  DiagnosticLog() = default;
  DiagnosticLog(const DiagnosticLog&) = delete;
  DiagnosticLog& operator=(const DiagnosticLog&) = delete;
  ~DiagnosticLog();

  /// Merges entries of the same kind and column by summing their row counts. Call it after each
  /// batch.
  void merge_entries();

  Diagnostics entries;
};

}  // namespace weald::cli
