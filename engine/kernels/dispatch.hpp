#pragma once

// Runtime selection of the kernel table for the CPU.

#include <span>

#include "kernels/kernels.hpp"

namespace weald {

/// The kernel tables that this CPU supports, slowest first.
std::span<const Kernels* const> get_supported_kernels();

/// The fastest supported table, or the one named by the environment variable WEALD_SIMD.
const Kernels& get_active_kernels();

}  // namespace weald
