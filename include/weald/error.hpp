#pragma once

// The exception types.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "weald/export.hpp"

namespace weald {

/// The base class of all exceptions that Weald throws, except std::bad_alloc.
class WEALD_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option is out of range, or contradicts another option or the data.
class WEALD_API OptionError : public Error {
 public:
  /// Constructs an error that concerns no single option; option() is empty.
  explicit OptionError(const std::string& reason) : Error(reason), reason_(reason) {}
  /// The message is `option`, a space and `reason`.
  OptionError(const std::string& option, const std::string& reason)
      : Error(option + ' ' + reason), option_(option), reason_(reason) {}

  /// The name of the field of Options or of the argument, or empty.
  const std::string& option() const { return option_; }
  const std::string& reason() const { return reason_; }

 private:
  std::string option_;
  std::string reason_;
};

/// The part of the input that a DataError refers to. Row and column indices are zero-based.
struct DataLocation {
  enum class Role : std::uint8_t { feature, target, weight };

  std::optional<std::size_t> row{};
  std::optional<std::size_t> column{};  ///< The index of the feature.
  std::string column_name{};            ///< Empty if the column has no name.
  Role role = Role::feature;
};

/// The input data is invalid.
class WEALD_API DataError : public Error {
 public:
  /// Lets the command line or a binding append advice that names its own parameters.
  enum class Cause : std::uint8_t {
    other,
    invalid_number,    ///< A numeric feature has a non-numeric string.
    formatted_number,  ///< The string has unexpected decimal or thousands separators.
    date,              ///< A numeric feature has a date.
    unit,              ///< The string's unit differs from the feature's.
    missing_column,
    duplicate_column,
    no_features,  ///< Type inference ignored every column.
  };

  explicit DataError(const std::string& reason, Cause cause = Cause::other)
      : DataError({}, reason, cause) {}
  /// The message is `location`, a colon and `reason`.
  DataError(DataLocation location, const std::string& reason, Cause cause = Cause::other);

  const DataLocation& location() const { return location_; }
  const std::string& reason() const { return reason_; }
  Cause cause() const { return cause_; }

 private:
  DataLocation location_;
  std::string reason_;
  Cause cause_;
};

/// A file cannot be read or written, or is corrupt.
class WEALD_API FileError : public Error {
 public:
  using Error::Error;
};

/// The job does not fit in its memory limit. The message states the required size.
class WEALD_API MemoryLimitError : public Error {
 public:
  using Error::Error;
};

/// The progress callback or a stop token requested cancellation.
class WEALD_API Cancelled : public Error {
 public:
  Cancelled() : Error("the operation was cancelled") {}
};

}  // namespace weald
