#pragma once

// Converts a column of event indicators, as users write them, to a survival target.

#include "weald/table.hpp"
#include "weald/target.hpp"

namespace weald {

/// `events` has the numbers 0 and 1, or the strings 0 and 1, false and true, or no and yes, in any
/// case. Throws DataError for any other value, since it does not say which rows had the event.
WEALD_API Target make_survival_target(std::span<const double> times, std::string time_name,
                                      const Column& events);

}  // namespace weald
