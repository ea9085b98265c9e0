#pragma once

// Validation of data that was read from a file. A failed check throws FileError, which names the
// field, its actual value and the expected value. The message is formatted only on failure.

#include <fmt/format.h>

#include <cstdint>
#include <type_traits>

#include "weald/error.hpp"

namespace weald {

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void throw_corrupt_file(fmt::format_string<Args...> format,
                                                               Args... args) {
  throw FileError("corrupt file: " + fmt::format(format, std::move(args)...));
}

/// `args` are evaluated even if `is_valid`, so they must be cheap to compute and to copy.
template <class... Args>
[[gnu::always_inline]] inline void check_file_invariant(bool is_valid,
                                                        fmt::format_string<Args...> format,
                                                        Args... args) {
  if (!is_valid) throw_corrupt_file<Args...>(format, args...);
}

inline void check_field_equals(const char* field_name, std::uint64_t actual,
                               std::uint64_t expected) {
  check_file_invariant(actual == expected, "{} is {}, expected {}", field_name, actual, expected);
}

inline void check_field_below(const char* field_name, std::uint64_t actual, std::uint64_t limit) {
  check_file_invariant(actual < limit, "{} is {}, expected less than {}", field_name, actual,
                       limit);
}

/// Both bounds are inclusive. NaN is out of range.
template <class Number>
void check_field_in_range(const char* field_name, Number actual,
                          std::type_identity_t<Number> min_value,
                          std::type_identity_t<Number> max_value) {
  check_file_invariant(actual >= min_value && actual <= max_value,
                       "{} is {}, expected a value in [{}, {}]", field_name, actual, min_value,
                       max_value);
}

/// Throws FileError unless the array length `actual` is 0 or `expected`.
inline void check_optional_length(const char* field_name, std::uint64_t actual,
                                  std::uint64_t expected) {
  check_file_invariant(actual == 0 || actual == expected, "{} is {}, expected 0 or {}", field_name,
                       actual, expected);
}

}  // namespace weald
