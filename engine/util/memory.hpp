#pragma once

// Formats byte sizes.

#include <string>

#include "weald/export.hpp"

namespace weald {

/// Formats `bytes` as, for example, "1.5 GiB", rounded up.
WEALD_API std::string format_byte_size(double bytes);

}  // namespace weald
