#pragma once

// Queries of the option table that are not members of Options.

#include <string>
#include <string_view>
#include <vector>

#include "weald/export.hpp"

namespace weald {

/// Returns the valid values of the option `name` that are keywords, such as "sqrt" or "gini".
WEALD_API std::vector<std::string> list_option_keywords(std::string_view name);

}  // namespace weald
