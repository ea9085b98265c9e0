#pragma once

// Numeric values and ordering of class labels.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "weald/schema.hpp"

namespace weald {

/// Parses a numeric or boolean label. The result represents every 64-bit integer and double
/// exactly.
WEALD_API std::optional<long double> parse_label_value(std::string_view label);

/// The value that predict() outputs for each class: its numeric label, or its id if it is a string.
WEALD_API std::vector<double> get_class_values(const Output& output);

/// Whether the classes of `output` are valid for its label type, and strictly ascending.
bool has_sorted_labels(const Output& output);

}  // namespace weald
