#pragma once

// String interning for dictionary-encoded columns.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weald {

/// Assigns codes to strings in order of first appearance, with an open-addressing hash table.
class StringDictionary {
 public:
  /// Returns the code of `text`, which is added if it is new.
  std::int32_t intern(std::string_view text) {
    if (2 * values_.size() >= slots_.size()) grow_table();
    const std::uint32_t hash = compute_hash(text);
    Slot& slot = slots_[find_slot(text, hash)];
    if (slot.code < 0) {
      values_.emplace_back(text);
      slot = {hash, static_cast<std::int32_t>(values_.size() - 1)};
    }
    return slot.code;
  }

  bool contains(std::string_view text) const {
    return !slots_.empty() && slots_[find_slot(text, compute_hash(text))].code >= 0;
  }

  /// The strings, indexed by code.
  const std::vector<std::string>& get_values() const { return values_; }
  std::vector<std::string> release_values() && { return std::move(values_); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t code = -1;  ///< Negative in an empty slot.
  };

  static std::uint32_t compute_hash(std::string_view text) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
  }

  /// Returns the index of the slot that holds `text`, or of the empty slot where `text` would be
  /// inserted.
  std::size_t find_slot(std::string_view text, std::uint32_t hash) const {
    for (std::size_t index = hash;; ++index) {
      index &= slots_.size() - 1;
      const Slot& slot = slots_[index];
      if (slot.code < 0 || (slot.hash == hash && values_[slot.code] == text)) return index;
    }
  }

  void grow_table() {
    const std::size_t slot_count = slots_.empty() ? 4 : 2 * slots_.size();
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(slot_count))) {
      if (slot.code < 0) continue;
      std::size_t index = slot.hash;
      while (slots_[index & (slot_count - 1)].code >= 0) ++index;
      slots_[index & (slot_count - 1)] = slot;
    }
  }

  std::vector<std::string> values_;
  std::vector<Slot> slots_;  ///< A power of two in size, and at most half full.
};

}  // namespace weald
