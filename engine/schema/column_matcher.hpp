#pragma once

// Finds columns by name.

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "weald/schema.hpp"

namespace weald {

class WEALD_API ColumnMatcher {
 public:
  explicit ColumnMatcher(std::vector<std::string> names);

  /// Returns the ascending indices of the best matches for `name`: the columns with identical
  /// bytes, or else with equal normalized text, or else with equal case-folded text.
  std::vector<std::size_t> find_all(std::string_view name) const;

  /// Returns the index of the only match for `name`. Throws DataError unless exactly one column
  /// matches.
  std::size_t find(std::string_view name) const;

  /// Returns the column index of each feature, matched by name, or by index if the feature has no
  /// name. An ignored feature gets std::nullopt.
  std::vector<std::optional<std::size_t>> match_features(std::span<const Feature> features) const;

 private:
  std::vector<std::string> names_;
  std::unordered_multimap<std::string, std::size_t> index_by_folded_name_;
};

}  // namespace weald
