#pragma once

// Hyperparameter search by out-of-bag score, without cross-validation.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "weald/export.hpp"
#include "weald/train.hpp"

namespace weald {

/// An option and the values to try, as strings that Options::set accepts.
struct GridAxis {
  std::string name;
  std::vector<std::string> values;
};
using Grid = std::vector<GridAxis>;

/// Values of `max_features` and `min_samples_leaf` that suit data of this shape. An option that has
/// a non-default value in `base` is omitted.
WEALD_API Grid default_grid(Task task, std::size_t rows, std::size_t features,
                            const Options& base = {});

/// `base` with every combination of the grid's values. The last axis varies fastest.
WEALD_API std::vector<Options> combinations(const Options& base, const Grid& grid);

/// The metric that ranks candidates by default: `log_loss` or `rmse`.
WEALD_API Metric get_default_metric(Task task);

struct Trial {
  std::size_t candidate = 0;  ///< The index into `candidates`.
  /// The candidate's OutOfBag::metrics. A trial without metrics is ranked last.
  std::optional<Metrics> metrics;
};

struct TuneResult {
  std::vector<Trial> trials;  ///< Best first. Ties go to the earlier candidate.
  TrainResult best;           ///< Identical to the result of train() for the best candidate.
};

/// Scores each candidate out of bag. Candidates that differ only in `trees` are scored on prefixes
/// of one forest. All candidates are ranked by `rank_by`, which defaults to `log_loss` or `rmse`.
/// `progress` counts the trees of all forests.
WEALD_API TuneResult tune(const Dataset& data, std::span<const Options> candidates,
                          std::optional<Metric> rank_by = {}, const ProgressCallback& progress = {},
                          const std::stop_token& stop = {});

struct SearchSettings {
  std::optional<Metric> rank_by{};  ///< Default: `log_loss` or `rmse`.
  /// Options that keep their values in `base`, even if those are the defaults.
  std::vector<std::string> fixed_options{};
};

/// `trials` starts with the selected candidate, and lists the others best first. Their metrics are
/// estimates for `base.trees` trees, and have only `rows` and the fields of MetricValues.
/// `roc_auc` and `average_precision` are NaN unless one of them ranks the candidates.
struct SearchResult : TuneResult {
  std::vector<Options> candidates;        ///< In the order of the search, starting with `base`.
  std::vector<std::size_t> tree_counts;   ///< The number of trees scored for each candidate.
  std::vector<std::string> option_names;  ///< The options that may differ from `base`.
};

/// The default search, which docs/guide/tuning.md describes. It varies `splitter`, `max_features`,
/// `min_samples_split` and the sampling of bags, and enables `calibration` for a classifier, unless
/// `base` has a non-default value for them. It keeps the trees of `base` unless a candidate scores
/// significantly better. Progress::trees is an upper bound, which falls to the exact count.
WEALD_API SearchResult tune(const Dataset& data, const Options& base = {},
                            const SearchSettings& settings = {},
                            const ProgressCallback& progress = {},
                            const std::stop_token& stop = {});

/// The values of `ccp_alpha` at which one more subtree is pruned, ascending from 0, and the total
/// impurity of the remaining leaves at each value.
struct PruningPath {
  std::vector<double> alphas;
  std::vector<double> impurities;
};

/// The pruning path of one tree, trained on all rows with `options`, ignoring `trees`, `bootstrap`,
/// `max_samples` and `ccp_alpha`.
WEALD_API PruningPath pruning_path(const Dataset& data, Options options = {},
                                   const std::stop_token& stop = {});

}  // namespace weald
