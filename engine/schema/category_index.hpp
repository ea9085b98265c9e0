#pragma once

// Matches strings to the categories of a feature or the classes of an output.

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "weald/schema.hpp"
#include "weald/table.hpp"

namespace weald {

/// Returns a key that is equal for class labels that differ only in letter case, a trailing period
/// or the formatting of the same value.
std::string make_label_key(std::string_view text);

/// A lookup table from strings to category indices. `categories` must outlive this object.
/// Thread-safe.
class WEALD_API CategoryIndex {
 public:
  static constexpr std::int32_t kMissing = -1;
  static constexpr std::int32_t kUnseen = -2;

  struct Match {
    std::int32_t index;       ///< A category index, or kMissing or kUnseen.
    bool is_inexact = false;  ///< The strings differ in more than padding and Unicode form.
  };

  /// If `is_class_labels`, strings also match by make_label_key().
  explicit CategoryIndex(std::span<const std::string> categories, bool is_class_labels = false);

  /// Tries in order: identical bytes, equal normalized text, a missing token, and an equal parsed
  /// value. A step that matches several categories is skipped.
  Match find(std::string_view text, const MissingValues& missing_values,
             NumberFormat format = {}) const;

 private:
  void build_key_table() const;
  std::int32_t find_key(const std::string& key) const;
  std::int32_t find_by_value(const std::string& text, NumberFormat format) const;

  std::span<const std::string> categories_;
  bool is_class_labels_;
  std::unordered_map<std::string_view, std::int32_t> index_by_bytes_;
  /// Built on the first inexact lookup. An ambiguous key maps to kUnseen.
  mutable std::unordered_map<std::string, std::int32_t> index_by_key_;
  mutable std::once_flag key_table_flag_;
};

}  // namespace weald
