#pragma once

// Forwards the progress of training from the worker threads to Python.

#include <nanobind/nanobind.h>

#include <atomic>

#include "python/binding/interruptible.hpp"
#include "weald/train.hpp"

namespace weald::python {

/// Runs operation(record_progress, stop_token) as run_interruptibly() does. `progress_callback` is
/// None, or is called periodically with the completed and total tree counts.
void run_with_progress(nanobind::handle progress_callback, auto operation) {
  std::atomic<std::size_t> completed_tree_count = 0;
  std::atomic<std::size_t> total_tree_count = 0;
  const ProgressCallback record_progress = [&](const Progress& progress) {
    total_tree_count = progress.trees;
    completed_tree_count = progress.trees_done;
    return true;
  };
  run_interruptibly(
      [&](const std::stop_token& stop_token) { operation(record_progress, stop_token); },
      [&] {
        if (!progress_callback.is_none() && completed_tree_count > 0)
          progress_callback(completed_tree_count.load(), total_tree_count.load());
      });
}

}  // namespace weald::python
