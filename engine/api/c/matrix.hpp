#pragma once

// Converts a weald_matrix to a view.

#include "weald/sparse.hpp"
#include "weald/weald.h"

namespace weald::c {

/// Throws ArgumentError for a null pointer, an invalid enumerator or an impossible size. The
/// library checks the contents. `name` is the argument's name.
FeatureView make_feature_view(const char* name, const weald_matrix* matrix);

/// Throws ArgumentError unless `type` is a floating-point type.
bool is_float64_type(const char* name, weald_type type);

}  // namespace weald::c
