#include "util/thread_arena.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_for_each.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "util/platform.hpp"
#include "util/tsan_annotation.hpp"
#include "weald/error.hpp"
#include "weald/threads.hpp"

namespace weald {
namespace {

// oneTBB's workers do not survive fork, so a child forked after their creation runs serially.
std::atomic<bool> is_forked_child = false;

std::size_t get_max_parallelism() {
  [[maybe_unused]] static const int atfork_status =
      pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  if (is_forked_child) return 1;
  return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
}

std::atomic<int> default_thread_count = 0;
thread_local const std::stop_token* scoped_stop_token = nullptr;

void check_thread_count(const char* parameter_name, int count) {
  if (count < 0)
    throw OptionError(parameter_name, "must be 0 or more, not " + std::to_string(count));
}

/// joblib and Dask set OMP_NUM_THREADS in their workers. If it is a list, only the first value
/// applies.
std::optional<std::uint64_t> read_openmp_thread_count() {
  const char* const text = std::getenv("OMP_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe)
  std::uint64_t count = 0;
  if (text != nullptr) std::from_chars(text, text + std::strlen(text), count);
  return count > 0 ? std::optional(count) : std::nullopt;
}

/// oneTBB terminates its workers when the last thread that used them exits, and new workers can
/// take milliseconds to be scheduled on an idle core. A leaked arena keeps the workers alive.
void keep_workers_alive() {
  static auto* const kKeepAliveArena = new tbb::task_arena(1);
  kKeepAliveArena->initialize();
}

/// ThreadSanitizer annotations for the tasks of one parallel call: each task happens after the
/// start of the call and the earlier tasks of its worker, and before the end of the call.
class TaskOrderAnnotations {
 public:
  TaskOrderAnnotations() { start_.release(); }
  ~TaskOrderAnnotations() { end_.acquire(); }

  /// Calls task(worker).
  void run(std::span<TsanAnnotation> worker_annotations, const auto& task) {
    const auto worker = static_cast<std::size_t>(tbb::this_task_arena::current_thread_index());
    start_.acquire();
    worker_annotations[worker].acquire();
    const auto release_on_exit = [&](TsanAnnotation* annotation) {
      annotation->release();
      end_.release();
    };
    const std::unique_ptr<TsanAnnotation, decltype(release_on_exit)> exit_guard(
        &worker_annotations[worker], release_on_exit);
    task(worker);
  }

 private:
  TsanAnnotation start_;
  TsanAnnotation end_;
};

}  // namespace

struct ThreadArena::TbbArena : tbb::task_arena {
  explicit TbbArena(std::size_t size)
      : tbb::task_arena(static_cast<int>(size)), worker_annotations(size) {}

  /// Calls algorithm(context) inside the arena.
  void run(const auto& algorithm) {
    execute([&] {
      // Isolation keeps a thread that waits here from starting another task of an outer call.
      tbb::this_task_arena::isolate([&] {
        // Use a separate context, so that a failure in another call cannot cancel this call and
        // make it return with unfinished tasks.
        tbb::task_group_context context(tbb::task_group_context::isolated);
        algorithm(context);
      });
    });
  }

  std::vector<TsanAnnotation> worker_annotations;
};

int get_default_thread_count() {
  static const std::optional<std::uint64_t> kCpuQuota = read_cpu_quota();
  const std::uint64_t max_parallelism = get_max_parallelism();
  if (const int count = default_thread_count; count > 0)
    return std::min(count, static_cast<int>(max_parallelism));
  return static_cast<int>(std::min({max_parallelism, kCpuQuota.value_or(max_parallelism),
                                    read_openmp_thread_count().value_or(max_parallelism)}));
}

void set_default_thread_count(int thread_count) {
  check_thread_count("thread_count", thread_count);
  default_thread_count = thread_count;
}

StopScope::StopScope(const std::stop_token& stop)
    : previous_token_(std::exchange(scoped_stop_token, &stop)) {}

StopScope::~StopScope() {
  scoped_stop_token = previous_token_;
}

void StopScope::throw_if_stopped() {
  if (scoped_stop_token != nullptr && scoped_stop_token->stop_requested()) throw Cancelled();
}

ThreadArena::ThreadArena(int thread_count, std::stop_token stop) : stop_(std::move(stop)) {
  check_thread_count("threads", thread_count);
  if (!stop_.stop_possible() && scoped_stop_token != nullptr) stop_ = *scoped_stop_token;
  if (thread_count == 1) return;
  size_ = thread_count == 0
              ? get_default_thread_count()
              : std::min(get_max_parallelism(), static_cast<std::size_t>(thread_count));
  if (size_ == 1) return;
  keep_workers_alive();
  arena_ = std::make_unique<TbbArena>(size_);
}

ThreadArena::~ThreadArena() = default;

void ThreadArena::throw_if_stopped() const {
  if (stop_.stop_requested()) throw Cancelled();
}

void ThreadArena::parallel_for(std::size_t count, const Task& task) const {
  if (!arena_ || count <= 1) {
    for (std::size_t index = 0; index < count; ++index) {
      throw_if_stopped();
      task(index, 0);
    }
    return;
  }
  TaskOrderAnnotations annotations;
  const auto run_task = [&](std::size_t index) {
    annotations.run(arena_->worker_annotations, [&](std::size_t worker) {
      throw_if_stopped();
      task(index, worker);
    });
  };
  arena_->run([&](tbb::task_group_context& context) {
    tbb::parallel_for(std::size_t{0}, count, run_task, tbb::simple_partitioner(), context);
  });
}

void ThreadArena::run_task_group(DynamicTask root_task) const {
  std::vector<DynamicTask> tasks{std::move(root_task)};
  while (!arena_ && !tasks.empty()) {
    throw_if_stopped();
    const DynamicTask task = std::move(tasks.back());
    tasks.pop_back();
    task.run(0, [&](DynamicTask spawned_task) { tasks.push_back(std::move(spawned_task)); });
  }
  if (!arena_) return;
  TaskOrderAnnotations annotations;
  TsanAnnotation spawn_annotation;
  const auto run_task = [&](DynamicTask& queued_task, tbb::feeder<DynamicTask>& feeder) {
    annotations.run(arena_->worker_annotations, [&](std::size_t worker) {
      spawn_annotation.acquire();
      // Move `queued_task` into `task`, so that the captured state is destroyed within the task.
      const DynamicTask task = std::move(queued_task);
      throw_if_stopped();
      task.run(worker, [&](DynamicTask spawned_task) {
        spawn_annotation.release();
        feeder.add(std::move(spawned_task));
      });
    });
  };
  arena_->run([&](tbb::task_group_context& context) {
    tbb::parallel_for_each(tasks.begin(), tasks.end(), run_task, context);
  });
}

void ThreadArena::parallel_for_ranges(std::size_t count, std::size_t grain_size,
                                      const RangeTask& task) const {
  parallel_for((count + grain_size - 1) / grain_size, [&](std::size_t index, std::size_t worker) {
    task(index * grain_size, std::min(count, (index + 1) * grain_size), worker);
  });
}

}  // namespace weald
