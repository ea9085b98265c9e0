#pragma once

// The options of a survival forest.

#include "weald/options.hpp"

namespace weald {

/// Throws OptionError if `options` sets one that has no meaning for a survival forest.
void check_survival_options(const Options& options);

}  // namespace weald
