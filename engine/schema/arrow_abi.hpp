#pragma once

// Ownership of the structs of the Arrow C data interface.

#include "weald/arrow_abi.h"

namespace weald {

/// An ArrowSchema, ArrowArray or ArrowArrayStream that is released on destruction.
template <class Struct>
struct ArrowOwner : Struct {
  ArrowOwner() : Struct{} {}
  ArrowOwner(const ArrowOwner&) = delete;
  ArrowOwner& operator=(const ArrowOwner&) = delete;
  ~ArrowOwner() {
    if (this->release != nullptr) this->release(this);
  }
};

}  // namespace weald
