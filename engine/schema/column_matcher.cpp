#include "schema/column_matcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "schema/text.hpp"
#include "weald/error.hpp"

namespace weald {

ColumnMatcher::ColumnMatcher(std::vector<std::string> names) : names_(std::move(names)) {
  for (std::size_t index = 0; index < names_.size(); ++index)
    index_by_folded_name_.emplace(fold_case(names_[index]), index);
}

std::vector<std::size_t> ColumnMatcher::find_all(std::string_view name) const {
  std::vector<std::size_t> matches;
  for (auto [entry, end] = index_by_folded_name_.equal_range(fold_case(name)); entry != end;
       ++entry)
    matches.push_back(entry->second);
  std::ranges::sort(matches);
  const auto filter_matches = [&](auto is_better_match) {
    if (matches.size() > 1 && std::ranges::any_of(matches, is_better_match))
      std::erase_if(matches, std::not_fn(is_better_match));
  };
  filter_matches(
      [&](std::size_t index) { return normalize_text(names_[index]) == normalize_text(name); });
  filter_matches([&](std::size_t index) { return names_[index] == name; });
  return matches;
}

std::size_t ColumnMatcher::find(std::string_view name) const {
  const std::vector<std::size_t> matches = find_all(name);
  if (matches.size() == 1) return matches.front();
  const DataLocation location{.column_name = std::string(name)};
  if (matches.empty()) {
    throw DataError(location, "the table has no column of this name",
                    DataError::Cause::missing_column);
  }
  throw DataError(location, "the table has several columns of this name",
                  DataError::Cause::duplicate_column);
}

std::vector<std::optional<std::size_t>> ColumnMatcher::match_features(
    std::span<const Feature> features) const {
  std::vector<std::optional<std::size_t>> column_indices(features.size());
  std::vector<bool> is_matched(names_.size());
  for (std::size_t feature_index = 0; feature_index < features.size(); ++feature_index) {
    const Feature& feature = features[feature_index];
    if (feature.name.empty() && names_.size() != features.size()) {
      throw DataError(
          fmt::format("the model's features have no names, so it needs exactly {} "
                      "columns, but the table has {}",
                      features.size(), names_.size()));
    }
    if (feature.encoding == Encoding::ignored) continue;
    const std::size_t column_index = feature.name.empty() ? feature_index : find(feature.name);
    // Two features whose names differ only in letter case must not match the same column.
    if (is_matched[column_index]) {
      throw DataError(
          fmt::format("two features of the model match the column {}; add a column for each, with "
                      "its exact name",
                      quote_text(names_[column_index])));
    }
    is_matched[column_index] = true;
    column_indices[feature_index] = column_index;
  }
  return column_indices;
}

}  // namespace weald
