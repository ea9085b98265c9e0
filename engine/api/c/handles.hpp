#pragma once

// The definitions of the opaque handles, and the helpers that return results to the caller.
//
// The C functions are defined inside namespace weald::c. Each repeats WEALD_C_API, because GCC does
// not take the visibility from a declaration in another namespace.

#include <memory>

#include "api/c/errors.hpp"
#include "weald/explain.hpp"
#include "weald/train.hpp"

// NOLINTBEGIN(readability-identifier-naming): weald.h declares these names.

struct weald_buffer {
  std::vector<std::byte> bytes;
};

struct weald_dataset {
  weald::Dataset dataset;
};

struct weald_diagnostics {
  explicit weald_diagnostics(weald::Diagnostics source);

  const weald::Diagnostics diagnostics;
  std::vector<std::string> messages;
  std::vector<weald_diagnostic> entries;  ///< Views of `diagnostics` and `messages`.
};

struct weald_encoded_table {
  weald::Matrix matrix;
};

struct weald_explainer {
  weald::Explainer explainer;
};

struct weald_forest {
  weald::Forest forest;
};

struct weald_oob {
  weald::OutOfBag oob;
};

struct weald_options {
  explicit weald_options(weald::Options initial_options) { assign(std::move(initial_options)); }

  /// Replaces `options` and their `entries`, or changes nothing if it throws.
  void assign(weald::Options new_options);

  weald::Options options;
  weald::ProgressCallback progress;
  std::vector<std::string> strings;
  std::vector<weald_option> entries;  ///< Views of `strings`.
};

struct weald_table {
  weald::Table columns;
};

// NOLINTEND(readability-identifier-naming)

namespace weald::c {

inline const Forest& require_forest(const weald_forest* forest) {
  return require_pointer("forest", forest)->forest;
}

/// Sets `*result` to null if `result` is not null, so that it stays null on failure.
template <class Handle>
void clear_result(Handle** result) {
  if (result != nullptr) *result = nullptr;
}

/// Runs the body of a C function that returns one handle, constructed from make_value().
template <class Handle>
weald_status create_handle(std::string_view name, Handle** result, auto make_value) {
  clear_result(result);
  return translate_exceptions([&] {
    require_pointer(name, result);
    // The handle is allocated before make_value() runs, so nothing can fail after it has returned.
    *result = new Handle{make_value()};
  });
}

/// Returns `diagnostics` to the caller, unless `result` is null. Nothing may throw afterwards.
inline void return_diagnostics(Diagnostics diagnostics, weald_diagnostics** result) {
  if (result != nullptr) *result = new weald_diagnostics(std::move(diagnostics));
}

/// Returns a view of `values` to the caller.
void return_array(const auto& values, std::string_view data_name, auto* data,
                  std::string_view count_name, std::size_t* count) {
  require_pointer(data_name, data);
  *require_pointer(count_name, count) = values.size();
  *data = values.data();
}

}  // namespace weald::c
