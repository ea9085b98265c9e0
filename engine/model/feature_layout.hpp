#pragma once

// Properties of a schema's features that prediction needs, computed once so that predicting a row
// does not scan the features.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "model/node.hpp"
#include "schema/missing_values.hpp"
#include "weald/schema.hpp"

namespace weald {

inline bool has_bitmask_splits(const Feature& feature) {
  return feature.categorical && feature.categories.size() <= kMaxMaskCategories;
}

struct FeatureLayout {
  explicit FeatureLayout(const Schema& schema)
      : has_masked_values(weald::has_masked_values(schema)),
        is_numeric(!has_masked_values &&
                   std::ranges::none_of(schema.features, &Feature::categorical)) {
    const std::size_t feature_count = schema.features.size();
    const std::uint32_t missing_right_flag = LinkFormat(feature_count).get_flag_mask();
    for (std::uint32_t feature = 0; feature < feature_count; ++feature) {
      if (!has_bitmask_splits(schema.features[feature])) continue;
      bitmask_features.push_back(feature);
      numeric_masks.resize(missing_right_flag + feature_count + 1, ~0U);
      numeric_masks[feature + 1] = numeric_masks[missing_right_flag + feature + 1] = 0;
    }
  }

  bool has_masked_values;
  bool is_numeric;  ///< No feature has categories or masked values.
  std::vector<std::uint32_t> bitmask_features;
  /// Indexed by slot, with or without the missing-right flag: all ones for a numeric key, and zero
  /// for a category bit. Empty if `bitmask_features` is.
  std::vector<std::uint32_t> numeric_masks;
};

}  // namespace weald
