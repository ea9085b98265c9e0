#pragma once

// Argument checks, and the translation of exceptions to status codes.

#include <span>
#include <string_view>

#include "weald/error.hpp"
#include "weald/weald.h"

namespace weald::c {

/// Reported as WEALD_ERROR_ARGUMENT.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// Stores the exception being handled as this thread's last error, and returns its status.
weald_status record_current_exception() noexcept;

/// Runs the body of a C function.
weald_status translate_exceptions(auto body) noexcept {
  try {
    body();
    return WEALD_OK;
  } catch (...) {
    return record_current_exception();
  }
}

// `name` is the argument or field that an ArgumentError names.

[[noreturn]] void throw_null_argument(std::string_view name);
[[noreturn]] void throw_invalid_enumerator(std::string_view name, std::int32_t value,
                                           std::string_view expected);
void check_index(std::string_view name, std::size_t index, std::size_t count);
void check_thread_count_argument(int thread_count);
/// Throws unless `count` elements fit in an object, and `data` is aligned and, unless `count` is 0,
/// not null.
void check_array(std::string_view name, const void* data, std::size_t count, std::size_t alignment,
                 std::size_t element_size);
/// Throws unless `count` equals `row_count * values_per_row`.
void check_result_size(std::string_view name, std::size_t count, std::size_t row_count,
                       std::size_t values_per_row);

template <class T>
T* require_pointer(std::string_view name, T* pointer) {
  if (pointer == nullptr) throw_null_argument(name);
  return pointer;
}

/// `data` points to T or to void.
template <class T>
std::span<T> require_array(std::string_view name, auto* data, std::size_t count) {
  check_array(name, data, count, alignof(T), sizeof(T));
  return {static_cast<T*>(data), count};
}

template <class T>
std::span<T> require_result(std::string_view name, T* data, std::size_t count,
                            std::size_t row_count, std::size_t values_per_row) {
  check_result_size(name, count, row_count, values_per_row);
  return require_array<T>(name, data, count);
}

}  // namespace weald::c
