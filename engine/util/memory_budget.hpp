#pragma once

// The memory limit shared by the reading, presorting, training and scoring phases.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weald/export.hpp"

namespace weald {

inline constexpr double kMebibyte = 1 << 20;

/// Makes explicit limits apply to the resident memory of the whole process, which each budget then
/// measures. Call it only in a program that runs a single job.
WEALD_API void apply_limits_to_process();

/// The resident set size, plus a margin for the code pages that error reporting loads.
WEALD_API std::uint64_t measure_process_usage();

/// During the reservation's lifetime, each MemoryBudget that this thread creates counts `bytes` as
/// used. This accounts for copies that a language binding makes outside the library.
class WEALD_API MemoryReservation {
 public:
  explicit MemoryReservation(double bytes);
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation();

 private:
  double previous_reserved_bytes_;
};

/// The memory that is free at the start of one phase of a job.
class WEALD_API MemoryBudget {
 public:
  /// A `limit_bytes` of 0 means the system's available memory. `held_bytes` is what earlier phases
  /// of the job still hold; it is unused after apply_limits_to_process().
  explicit MemoryBudget(std::uint64_t limit_bytes, double held_bytes = 0);

  double get_used_bytes() const { return used_bytes_; }
  double get_free_bytes() const;
  bool fits(double bytes) const;

  /// Throws MemoryLimitError unless `bytes` fit. The message names `job_name`, and ends with
  /// `advice`.
  void require(std::string_view job_name, double bytes, std::string_view advice = {}) const;

 private:
  double used_bytes_;
  double overhead_factor_ = 1;                ///< Resident bytes for each allocated byte.
  mutable std::optional<double> free_bytes_;  ///< Unset until the system has been queried.
};

/// Returns the message for a MemoryLimitError, which ends with the advice to raise the limit.
WEALD_API std::string format_memory_limit_error(std::string_view job_name, double required_bytes,
                                                double limit_bytes);

}  // namespace weald
