#pragma once

// A parallel loop over the columns of a table, with deterministic diagnostics and errors.

#include <exception>
#include <iterator>
#include <vector>

#include "util/thread_arena.hpp"
#include "weald/diagnostics.hpp"
#include "weald/error.hpp"

namespace weald {

/// Calls task(column index, Diagnostics&) for each column, in parallel if the table is large. The
/// caller receives the same diagnostics and DataError as from a sequential loop.
void process_columns(std::size_t column_count, std::size_t row_count, int thread_count,
                     Diagnostics* diagnostics, const auto& task) {
  constexpr std::size_t kMinValuesPerTask = 1 << 16;
  const std::size_t columns_per_task = kMinValuesPerTask / (row_count + 1) + 1;
  Diagnostics discarded_diagnostics;
  Diagnostics& output = diagnostics == nullptr ? discarded_diagnostics : *diagnostics;
  if (column_count <= columns_per_task) {
    for (std::size_t index = 0; index < column_count; ++index) task(index, output);
    return;
  }
  struct TaskResult {
    Diagnostics diagnostics;
    std::exception_ptr error;
  };
  std::vector<TaskResult> results((column_count - 1) / columns_per_task + 1);
  ThreadArena(thread_count).parallel_for(results.size(), [&](std::size_t task_index, std::size_t) {
    const std::size_t begin = task_index * columns_per_task;
    try {
      for (std::size_t i = begin; i < std::min(begin + columns_per_task, column_count); ++i)
        task(i, results[task_index].diagnostics);
    } catch (const DataError&) {
      results[task_index].error = std::current_exception();
    }
  });
  for (TaskResult& result : results) {
    std::ranges::move(result.diagnostics, std::back_inserter(output));
    if (result.error) std::rethrow_exception(result.error);
  }
}

}  // namespace weald
