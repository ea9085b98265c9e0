#pragma once

// Annotates the happens-before edges that oneTBB guarantees, since ThreadSanitizer does not
// instrument oneTBB's library. A no-op in other builds.

#ifdef WEALD_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace weald {

/// Everything one thread does before release() happens before everything another thread does after
/// acquire().
struct TsanAnnotation {
#ifdef WEALD_THREAD_SANITIZER
  void release() {
    __tsan_release(this);
  }
  void acquire() {
    __tsan_acquire(this);
  }
#else
  void release() {}
  void acquire() {}
#endif
};

}  // namespace weald
