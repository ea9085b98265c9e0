#pragma once

// Validation of caller-provided output buffers.

#include "util/message_format.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// Throws DataError unless `output_size` equals `x.rows() * values_per_row`.
inline void check_output_size(std::size_t output_size, const FeatureView& x,
                              std::size_t values_per_row) {
  if (output_size == x.rows() * values_per_row) return;
  throw DataError("output buffer size is " + format_number(output_size) + ", expected " +
                  format_number(x.rows() * values_per_row) + " (" + format_number(x.rows()) +
                  " rows x " + format_number(values_per_row) + " values)");
}

}  // namespace weald
