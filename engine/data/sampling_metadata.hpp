#pragma once

// Records in a model what its trees do not reveal about its bags.
//
// Without bootstrap, every bag has the same number of units, so the leaf sizes do not show whether
// those were rows or equal groups. Such a model has a metadata entry with its number of sampling
// units, if that differs from its row count.

#include "data/prepared_data.hpp"
#include "weald/options.hpp"

namespace weald {

inline constexpr const char* kSamplingUnitCountKey = "sampling.unit_count";

/// Returns the schema of a model that is trained on `data` with `options`.
Schema make_model_schema(const PreparedData& data, const Options& options);

/// Compares the schemas without the entry kSamplingUnitCountKey.
bool has_same_data_schema(const Schema& first, const Schema& second);

}  // namespace weald
