#include "util/memory_budget.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "util/memory.hpp"
#include "util/platform.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

std::atomic<bool> limits_apply_to_process = false;
thread_local double reserved_bytes = 0;

}  // namespace

void apply_limits_to_process() {
  // Where the resident size is unknown, budgets count the arrays that Weald holds.
  limits_apply_to_process = read_resident_memory() > 0;
}

std::uint64_t measure_process_usage() {
  constexpr std::uint64_t kErrorPathBytes = 3 << 19;
  return read_resident_memory() + kErrorPathBytes;
}

MemoryReservation::MemoryReservation(double bytes)
    : previous_reserved_bytes_(std::exchange(reserved_bytes, reserved_bytes + bytes)) {}

MemoryReservation::~MemoryReservation() {
  reserved_bytes = previous_reserved_bytes_;
}

MemoryBudget::MemoryBudget(std::uint64_t limit_bytes, double held_bytes)
    : used_bytes_(held_bytes + reserved_bytes) {
  if (limit_bytes == 0) return;
  trim_heap();
  if (limits_apply_to_process) {
    used_bytes_ = static_cast<double>(measure_process_usage());
  } else {
    // The host program's allocator retains some freed blocks.
    overhead_factor_ = 1.25;
  }
  free_bytes_ = (static_cast<double>(limit_bytes) - used_bytes_) / overhead_factor_;
}

double MemoryBudget::get_free_bytes() const {
  if (!free_bytes_) free_bytes_ = static_cast<double>(read_available_memory());
  return free_bytes_.value();
}

bool MemoryBudget::fits(double bytes) const {
  // Without an explicit limit, assume that up to kSmallJobBytes fit: querying the system would take
  // a noticeable fraction of the run time of such a job.
  constexpr double kSmallJobBytes = 32 * kMebibyte;
  return (!free_bytes_ && bytes <= kSmallJobBytes) || bytes <= get_free_bytes();
}

void MemoryBudget::require(std::string_view job_name, double bytes, std::string_view advice) const {
  if (fits(bytes)) return;
  // Add `margin_bytes` to the reported requirement, so that a rerun with that limit passes this
  // check although the resident size varies between runs.
  const double margin_bytes = limits_apply_to_process ? 2 * kMebibyte : 0;
  throw MemoryLimitError(
      format_memory_limit_error(job_name, used_bytes_ + overhead_factor_ * bytes + margin_bytes,
                                std::round(used_bytes_ + overhead_factor_ * get_free_bytes()))
          .append(advice));
}

std::string format_memory_limit_error(std::string_view job_name, double required_bytes,
                                      double limit_bytes) {
  return fmt::format("{} needs at least {} of memory, but may use only {}; raise the memory limit",
                     job_name, format_byte_size(required_bytes), format_byte_size(limit_bytes));
}

}  // namespace weald
