#pragma once

// Proximities and outlier scores; see docs/guide/proximities.md. The proximity of two rows is the
// fraction of the trees in which they reach the same leaf.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "weald/export.hpp"
#include "weald/forest.hpp"

namespace weald {

/// No result depends on these options.
struct ProximityResources {
  int threads = 0;         ///< 0 uses every usable core.
  Bytes memory{};          ///< The limit for one call; 0 means the system's available memory.
  std::stop_token stop{};  ///< A request to stop makes the call throw Cancelled.
};

/// A CSR matrix with a column for each reference row. It stores no zeros.
struct ProximityMatrix {
  /// Row r has the entries from offsets[r] to offsets[r + 1], in ascending order of `indices`.
  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t> indices;
  std::vector<double> values;
};

/// An index of reference rows, such as the training rows. It keeps no reference to them, and is
/// immutable, cheap to copy and thread-safe.
class WEALD_API Proximities {
 public:
  Proximities(const Forest& forest, FeatureView reference,
              const ProximityResources& resources = {});

  std::size_t get_reference_row_count() const;

  /// Returns the proximity of each row of `x` to each reference row. With `neighbor_count`, a row
  /// keeps only that many of its largest proximities; the lower index wins a tie. Throws
  /// MemoryLimitError early if the result would not fit.
  ProximityMatrix compute_matrix(FeatureView x, std::optional<std::int64_t> neighbor_count = {},
                                 const ProximityResources& resources = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The same as Proximities(forest, x).compute_matrix(x, neighbor_count), but faster.
WEALD_API ProximityMatrix compute_proximities(const Forest& forest, FeatureView x,
                                              std::optional<std::int64_t> neighbor_count = {},
                                              const ProximityResources& resources = {});

/// Returns Breiman's outlier score of each row among the rows of `x` with the same label. If
/// `labels` is empty, all rows have the same label.
WEALD_API std::vector<double> compute_outlier_scores(const Forest& forest, FeatureView x,
                                                     std::span<const std::int64_t> labels = {},
                                                     const ProximityResources& resources = {});

}  // namespace weald
