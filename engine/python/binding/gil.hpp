#pragma once

// A scope guard that releases the GIL.

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace weald::python {

/// Releases the GIL for its lifetime.
///
/// During interpreter shutdown, acquiring the GIL in a daemon thread calls pthread_exit(). That
/// unwinds the C++ stack, and aborts at the first noexcept frame. The destructor blocks such a
/// thread forever instead, as in CPython 3.14.
class GilRelease {
 public:
  GilRelease() : state_(PyEval_SaveThread()) {}
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease() { reacquire(state_); }

 private:
  // This function must not be noexcept or inlined into a noexcept function, so that it can catch
  // the forced unwinding from pthread_exit().
  [[gnu::noinline]] static void reacquire(PyThreadState* state) {
    try {
      PyEval_RestoreThread(state);
    } catch (...) {
      while (true) ::pause();
    }
  }

  PyThreadState* state_;
};

}  // namespace weald::python
