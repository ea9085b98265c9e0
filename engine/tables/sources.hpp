#pragma once

// Options for reading data files, and the batch source of each file format.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tables/batch.hpp"
#include "util/thread_arena.hpp"

namespace weald::tables {

/// An inclusive range of 1-based line numbers.
struct LineRange {
  std::size_t first;
  std::size_t last;
  std::string path{};  ///< If empty, the range applies to every file.
};

struct ReadOptions {
  bool has_header = true;  ///< If false, CSV columns are named 1, 2, ...
  /// True if the user declared the header, which disables the header heuristics.
  bool is_header_declared = false;
  std::optional<char> delimiter{};     ///< If unset, detect comma, semicolon or tab.
  bool is_whitespace_aligned = false;  ///< Runs of spaces and tabs separate the fields.
  std::string encoding{};              ///< Empty for UTF-8.
  std::vector<LineRange> skipped_lines{};
  NumberFormat number_format{};
  std::size_t batch_bytes = 4 << 20;
  std::size_t chunk_bytes = 64 << 10;    ///< The size of the text that one task parses.
  std::size_t decoder_bytes = SIZE_MAX;  ///< Maximum size of the Parquet pages held at once.
  std::uint64_t memory_limit_bytes = 0;  ///< If not 0, a page that does not fit is an error.
};

/// Maximum size of a CSV line, and therefore of a field.
inline constexpr std::size_t kMaxLineBytes = 64 << 20;

/// Each call returns the next batch of one file, or null at the end. There is at least one batch.
using BatchSource = std::function<std::unique_ptr<Batch>()>;

/// Opens a CSV or TSV file, plain or gzip.
BatchSource open_csv(const std::string& path, const ReadOptions& options, const ThreadArena& arena);

/// Throws FileError if there is no Parquet backend. A copy of the result has its own position, and
/// shares the open file.
BatchSource open_parquet(const std::string& path, const ReadOptions& options,
                         const ThreadArena& arena);

}  // namespace weald::tables
