#pragma once

// Runs long operations so that Python signals, such as Ctrl-C, can interrupt them.

#include <functional>
#include <optional>
#include <stop_token>

#include "weald/forest.hpp"

namespace weald::python {

/// Runs `operation` on another thread with the GIL released, and rethrows its exception.
///
/// Python runs signal handlers only on the main thread and only on request, so the calling thread
/// periodically checks for signals and calls `on_poll` with the GIL held. If a signal handler or
/// `on_poll` raises, this function requests a stop, waits for `operation` to return, and propagates
/// the exception.
void run_interruptibly(
    const std::function<void(std::stop_token)>& operation,
    const std::function<void()>& on_poll = [] {});

/// The `__init__` of a class whose construction from `arguments` is slow.
template <class Object, class... Arguments>
void construct_interruptibly(Object* self, const Arguments&... arguments) {
  std::optional<Object> object;
  run_interruptibly([&](const std::stop_token&) { object.emplace(arguments...); });
  new (self) Object(std::move(object).value());
}

/// Runs `operation`, a prediction of `row_count` rows, with the GIL released. Uses
/// run_interruptibly if the estimated cost reaches kMinInterruptibleTraversals. `leaf_cost` is the
/// cost per row and tree, in units of one traversal.
void run_prediction(const Forest& forest, std::size_t row_count, std::size_t leaf_cost,
                    const std::function<void()>& operation);

}  // namespace weald::python
