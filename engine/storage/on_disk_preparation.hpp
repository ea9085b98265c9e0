#pragma once

// Prepares data that exceeds the memory budget, by presorting one batch of columns at a time into a
// prepared dataset file.

#include <filesystem>

#include "data/prepared_data.hpp"
#include "storage/blocks.hpp"

namespace weald {

inline std::size_t count_target_rows(const Targets& targets) {
  return targets.empty() ? 0 : targets.front().rows();
}

/// Calls `source.read`. Throws DataError unless the result has `column_count` columns.
Table read_source_columns(const ColumnSource& source, std::size_t first_column,
                          std::size_t column_count);

/// Writes a prepared dataset file to `sink`. `path` is the sink's destination, whose free disk
/// space is checked first.
void write_prepared_columns(const ByteSink& sink, const std::filesystem::path& path,
                            const ColumnSource& source, const Targets& targets,
                            const DatasetOptions& options);

/// Presorts `source` into an unlinked temporary file in `options.scratch`, and maps that file.
PreparedData prepare_on_disk(const ColumnSource& source, const Targets& targets,
                             const DatasetOptions& options);
/// Like prepare_on_disk(). `table` must have at least one column.
PreparedData prepare_table_on_disk(const Table& table, const Targets& targets,
                                   const DatasetOptions& options);

}  // namespace weald
