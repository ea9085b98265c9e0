#pragma once

// The default thread count, used when `threads` is 0.

#include "weald/export.hpp"

namespace weald {

/// The value passed to set_default_thread_count(), or else the minimum of the cgroup's CPU quota
/// and OMP_NUM_THREADS. It never exceeds what the affinity mask and tbb::global_control allow.
WEALD_API int get_default_thread_count();

/// Sets the default for the whole process. A `thread_count` of 0 restores the automatic count.
WEALD_API void set_default_thread_count(int thread_count);

}  // namespace weald
