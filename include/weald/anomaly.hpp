#pragma once

// Anomaly detection by isolation forests. Forest::predict() gives each row's anomaly score, which
// is in (0, 1] and higher for a row that random splits isolate sooner.

#include <cstddef>
#include <memory>
#include <stop_token>

#include "weald/dataset.hpp"
#include "weald/export.hpp"
#include "weald/forest.hpp"
#include "weald/train.hpp"

namespace weald {

class UnlabeledData;

/// The default number of rows that an isolation tree samples.
inline constexpr int kDefaultAnomalyBagSize = 256;

/// Validated training data without targets. Unlike a Dataset it is not presorted, and views its
/// features, whose memory must outlive it. `options` must have no `groups` and no `memory`.
class WEALD_API AnomalyDataset {
 public:
  explicit AnomalyDataset(FeatureView features, const DatasetOptions& options = {});
  explicit AnomalyDataset(const Table& features, const DatasetOptions& options = {});

  /// Internal.
  const UnlabeledData& get_data() const { return *data_; }

 private:
  std::shared_ptr<const UnlabeledData> data_;
};

/// Trains an isolation forest. It takes the options `trees`, `seed`, `threads`, `max_samples`,
/// `bootstrap`, `max_features_per_tree`, `max_depth`, `first_tree` and `contamination`, and throws
/// OptionError for others.
///
/// If `max_samples` is left at all, a bag is kDefaultAnomalyBagSize rows without replacement; 1.0
/// selects all rows. A bag is never larger than the data. Unequal weights imply `bootstrap`.
WEALD_API Forest train(const AnomalyDataset& data, const Options& options = {},
                       const ProgressCallback& progress = {}, const std::stop_token& stop = {});

/// Extends `forest` to `options.trees` trees. The result is identical to train(data, options).
/// `contamination` may differ from the training of `forest`, and is fitted again.
WEALD_API Forest add_trees(const Forest& forest, const AnomalyDataset& data, const Options& options,
                           const ProgressCallback& progress = {}, const std::stop_token& stop = {});

// The following functions throw OptionError unless `forest` is an anomaly forest.

/// A row whose score exceeds this is an outlier: 0.5, or the quantile that `contamination` selects.
WEALD_API double get_anomaly_threshold(const Forest& forest);

/// A regression forest that shares the trees of `forest`, and predicts their mean path length.
WEALD_API Forest make_path_length_forest(const Forest& forest);

}  // namespace weald
