#include "api/c/errors.hpp"

#include <fmt/format.h>

#include <exception>

namespace weald::c {
namespace {

/// The strings point into `exception`, so recording an error cannot fail to allocate.
struct LastError {
  std::exception_ptr exception{};
  const char* message = "";
  weald_error_details details{-1, -1, "", ""};
};

thread_local LastError last_error;

weald_status record_message(weald_status status, const char* message) {
  last_error.message = message;
  return status;
}

std::int64_t convert_optional_index(std::optional<std::size_t> index) {
  return index ? static_cast<std::int64_t>(*index) : -1;
}

}  // namespace

weald_status record_current_exception() noexcept {
  last_error = {.exception = std::current_exception()};
  try {
    throw;
  } catch (const ArgumentError& error) {
    return record_message(WEALD_ERROR_ARGUMENT, error.what());
  } catch (const OptionError& error) {
    last_error.details.option = error.option().c_str();
    return record_message(WEALD_ERROR_OPTION, error.what());
  } catch (const DataError& error) {
    last_error.details.row = convert_optional_index(error.location().row);
    last_error.details.column = convert_optional_index(error.location().column);
    last_error.details.column_name = error.location().column_name.c_str();
    return record_message(WEALD_ERROR_DATA, error.what());
  } catch (const FileError& error) {
    return record_message(WEALD_ERROR_FILE, error.what());
  } catch (const MemoryLimitError& error) {
    return record_message(WEALD_ERROR_MEMORY_LIMIT, error.what());
  } catch (const Cancelled& error) {
    return record_message(WEALD_ERROR_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return record_message(WEALD_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record_message(WEALD_ERROR_OTHER, error.what());
  } catch (...) {
    return record_message(WEALD_ERROR_OTHER, "a callback threw an exception of an unknown type");
  }
}

void throw_null_argument(std::string_view name) {
  throw ArgumentError(fmt::format("{} is NULL", name));
}

void throw_invalid_enumerator(std::string_view name, std::int32_t value,
                              std::string_view expected) {
  throw ArgumentError(fmt::format("{} is {}, expected {}", name, value, expected));
}

void check_index(std::string_view name, std::size_t index, std::size_t count) {
  if (index >= count)
    throw ArgumentError(fmt::format("{} is {}, expected less than {}", name, index, count));
}

void check_thread_count_argument(int thread_count) {
  if (thread_count < 0)
    throw ArgumentError(fmt::format("thread_count is {}, expected 0 or more", thread_count));
}

void check_array(std::string_view name, const void* data, std::size_t count, std::size_t alignment,
                 std::size_t element_size) {
  if (count == 0) return;
  if (data == nullptr) throw_null_argument(name);
  if (std::ptrdiff_t byte_count = 0; __builtin_mul_overflow(count, element_size, &byte_count))
    throw ArgumentError(fmt::format("{} has {} elements, too many to address", name, count));
  if ((reinterpret_cast<std::uintptr_t>(data) & (alignment - 1)) != 0)
    throw ArgumentError(fmt::format("{} is not aligned to {} bytes", name, alignment));
}

void check_result_size(std::string_view name, std::size_t count, std::size_t row_count,
                       std::size_t values_per_row) {
  std::size_t expected_count = 0;
  if (!__builtin_mul_overflow(row_count, values_per_row, &expected_count) &&
      count == expected_count)
    return;
  throw ArgumentError(fmt::format("{} has {} elements, expected {} rows x {} values", name, count,
                                  row_count, values_per_row));
}

}  // namespace weald::c

const char* weald_get_last_error() {
  return weald::c::last_error.message;
}

weald_error_details weald_get_last_error_details() {
  return weald::c::last_error.details;
}
