#include "python/binding/interruptible.hpp"

#include <nanobind/nanobind.h>

#include <chrono>
#include <future>
#include <memory>
#include <thread>

#include "python/binding/gil.hpp"
#include "util/thread_arena.hpp"

namespace weald::python {

namespace nb = nanobind;

// The interval between signal checks: short enough for a responsive Ctrl-C, and long enough to
// avoid contention for the GIL.
constexpr std::chrono::milliseconds kPollInterval(50);

void run_interruptibly(const std::function<void(std::stop_token)>& operation,
                       const std::function<void()>& on_poll) {
  std::packaged_task<void(std::stop_token)> task([&](const std::stop_token& stop_token) {
    const StopScope scope(stop_token);
    operation(stop_token);
  });
  std::future<void> future = task.get_future();
  const auto join = [](std::jthread* thread) {
    const GilRelease gil_release;
    thread->request_stop();
    thread->join();
  };
  std::jthread worker(std::move(task));
  const std::unique_ptr<std::jthread, decltype(join)> join_on_exit(&worker, join);
  const auto wait_for_completion = [&] {
    const GilRelease gil_release;
    return future.wait_for(kPollInterval) == std::future_status::ready;
  };
  while (!wait_for_completion()) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    on_poll();
  }
  future.get();
}

void run_prediction(const Forest& forest, std::size_t row_count, std::size_t leaf_cost,
                    const std::function<void()>& operation) {
  // A prediction with fewer traversals runs on the calling thread. It takes milliseconds, so
  // starting a thread would be a noticeable overhead.
  constexpr double kMinInterruptibleTraversals = 1 << 20;
  // Adding this many class votes takes about as long as one traversal.
  constexpr std::size_t kClassesPerTraversal = 32;
  const std::size_t cost_per_traversal = leaf_cost + forest.class_count() / kClassesPerTraversal;
  if (static_cast<double>(row_count * forest.tree_count()) *
          static_cast<double>(cost_per_traversal) >=
      kMinInterruptibleTraversals)
    return run_interruptibly([&](const std::stop_token&) { operation(); });
  const GilRelease gil_release;
  operation();
}

}  // namespace weald::python
