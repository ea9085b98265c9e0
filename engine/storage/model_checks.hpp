#pragma once

// Validates a deserialized model, since a checksum proves only that a file is unmodified. The
// checks ensure that prediction stays in bounds, terminates and returns finite values. They throw
// FileError.

#include <cstdint>
#include <vector>

#include "model/model.hpp"

namespace weald {

/// Checks that each of `values` is within limits::target_magnitude. The error names `field_name`.
void check_target_values(const char* field_name, std::span<const double> values);

void check_stored_schema(const Schema& schema);

void check_survival_times(std::span<const double> times, std::span<const std::uint8_t> events);

/// Checks the targets and per-row leaf indices stored for the `quantiles` option, or that a model
/// without that option has none.
void check_model_targets(const Model& model);

class TreeValidator {
 public:
  explicit TreeValidator(const Model& model);

  void validate_tree(const Tree& tree) const;

 private:
  /// The valid payloads of a packed split: [min_payload, min_payload + count).
  struct PayloadRange {
    std::uint32_t min_payload = 0;
    std::uint32_t count = 0;
  };

  void check_nodes(const Tree& tree, const std::vector<std::uint8_t>& valid_leaf_payloads) const;
  void check_node_ids(const Tree& tree) const;
  void check_extended_split(const Tree& tree, const ExtendedSplit& split) const;
  std::vector<std::uint8_t> check_votes(const Tree& tree) const;
  std::vector<std::uint8_t> check_values(const Tree& tree) const;

  const Schema& schema_;
  bool has_median_leaves_;
  LinkFormat link_format_;
  std::vector<std::uint32_t> output_by_class_;
  std::vector<PayloadRange> payload_ranges_;  ///< Indexed by feature slot.
};

}  // namespace weald
