#pragma once

// Builds Arrow columns from the values that a command computes or reads from CSV.

#include <span>
#include <string>
#include <vector>

#include "tables/arrow_chunks.hpp"
#include "weald/schema.hpp"

namespace weald::tables {

ArrowChunks export_numbers(std::vector<double> values);

/// Row i is `strings[codes[i]]`, or null if that code is negative.
ArrowChunks export_strings(std::span<const std::int32_t> codes,
                           std::span<const std::string> strings);

/// Converts class ids to labels of the type that the target had: int64, float64, boolean or string.
class LabelExporter {
 public:
  /// `output` must outlive this object.
  explicit LabelExporter(const Output& output);

  ArrowChunks export_labels(std::span<const double> class_ids) const;

 private:
  const Output* output_;
  const char* format_;
  std::vector<std::uint64_t> label_bits_;  ///< The value of each class, unless labels are strings.
};

}  // namespace weald::tables
