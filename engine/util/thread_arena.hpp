#pragma once

// Parallel loops, task groups and cancellation, on top of oneTBB.

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>

#include "weald/export.hpp"

namespace weald {

/// A task that can create further tasks by passing them to `spawn`.
struct DynamicTask {
  using Spawn = std::function<void(DynamicTask)>;
  std::function<void(std::size_t worker, const Spawn& spawn)> run;
};

/// During the scope's lifetime, a ThreadArena that this thread constructs without a stop token uses
/// `stop`. This makes any library call cancellable without a stop token parameter.
class WEALD_API StopScope {
 public:
  explicit StopScope(const std::stop_token& stop);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

  /// Throws Cancelled if a stop was requested on this thread's innermost scope. Serial code calls
  /// it to poll for cancellation.
  static void throw_if_stopped();

 private:
  const std::stop_token* previous_token_;
};

/// The worker threads of one library call. It is exported for the table readers and the Python
/// binding, which must share the library's thread limit.
class WEALD_API ThreadArena {
 public:
  /// Uses at most `thread_count` threads; 0 means get_default_thread_count(). After a request to
  /// `stop`, the next task throws Cancelled instead of starting.
  explicit ThreadArena(int thread_count, std::stop_token stop = {});
  ThreadArena(const ThreadArena&) = delete;
  ThreadArena& operator=(const ThreadArena&) = delete;
  ~ThreadArena();

  std::size_t size() const { return size_; }
  const std::stop_token& get_stop_token() const { return stop_; }
  void throw_if_stopped() const;

  /// Runs one task for each index in [0, count). `worker` is less than size() and unique among the
  /// concurrent tasks of one call, so it can index scratch buffers. Calls may nest. The first
  /// exception cancels pending tasks and propagates to the caller.
  using Task = std::function<void(std::size_t index, std::size_t worker)>;
  void parallel_for(std::size_t count, const Task& task) const;

  /// Splits [0, count) into ranges of at most `grain_size` indices, and runs one task for each.
  using RangeTask = std::function<void(std::size_t begin, std::size_t end, std::size_t worker)>;
  void parallel_for_ranges(std::size_t count, std::size_t grain_size, const RangeTask& task) const;

  /// Runs `root_task` and all tasks that it spawns, directly or indirectly.
  void run_task_group(DynamicTask root_task) const;

 private:
  struct TbbArena;

  std::stop_token stop_;
  std::size_t size_ = 1;
  std::unique_ptr<TbbArena> arena_;  ///< Null if `size_` is 1, which bypasses oneTBB.
};

}  // namespace weald
