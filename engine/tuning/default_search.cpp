// The default search of weald/tune.hpp. It screens one option at a time on few trees, scores the
// finalists on more, and keeps the caller's options unless a finalist is significantly better.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/postprocessing.hpp"
#include "pipeline/postprocessing.hpp"
#include "pipeline/training_pipeline.hpp"
#include "train/memory_estimate.hpp"
#include "tuning/paired_gain.hpp"
#include "tuning/ranking.hpp"
#include "tuning/score_estimator.hpp"
#include "weald/error.hpp"
#include "weald/survival.hpp"
#include "weald/tune.hpp"

namespace weald {
namespace {

// The mean number of out-of-bag votes for each row, in screening and for the finalists.
constexpr double kScreeningVoteCount = 6;
constexpr double kFinalistVoteCount = 12;
// Small data is cheap and its scores are noisy, so screening collects at least this many votes.
constexpr double kMinTotalVoteCount = 40'000;
constexpr std::size_t kMaxCandidateCount = 16;
/// The number of finalists besides the caller's options.
constexpr std::size_t kChallengerCount = 2;

// Fractions of the rows, sampled without replacement.
constexpr double kLargeBagFraction = 0.8;
constexpr double kSmallBagFraction = 0.3;
/// The limit on `max_features` relative to its default, which bounds the cost of a tree.
constexpr double kMaxFeatureFactor = 4;

Options with_subsampling(Options options, double bag_fraction) {
  options.bootstrap = false;
  options.max_samples = bag_fraction;
  return options;
}

/// Returns the options that the search may change: those that have their default values in `base`.
std::vector<std::string> list_searched_options(Task task, const Options& base,
                                               const SearchSettings& settings) {
  for (const std::string& name : settings.fixed_options) base.get_value(name);  // Checks the name.
  const auto is_searched = [&](const std::string& name) {
    Options defaults = get_model_hyperparameters({}, task);
    if (name == "max_features" && !base.max_features) defaults.max_features.reset();
    if (task == Task::survival && base.min_samples_split != defaults.min_samples_split)
      defaults.min_samples_split = make_survival_options().min_samples_split;
    return std::ranges::count(settings.fixed_options, name) == 0 &&
           base.get_value(name) == defaults.get_value(name);
  };
  std::vector<std::string> names;
  for (const char* name : {"splitter", "max_features", "min_samples_split"}) {
    if (is_searched(name)) names.emplace_back(name);
  }
  if (is_searched("bootstrap") && is_searched("max_samples"))
    names.insert(names.end(), {"bootstrap", "max_samples"});
  if (task == Task::classification && is_searched("calibration")) names.emplace_back("calibration");
  return names;
}

class DefaultSearch {
 public:
  DefaultSearch(const Dataset& data, const Options& base, const SearchSettings& settings,
                const ProgressCallback& progress, const std::stop_token& stop)
      : dataset_(data),
        data_(data.prepared()),
        base_(base),
        metric_(resolve_ranking_metric(apply_criterion_metric(settings.rank_by, {&base, 1}),
                                       data_.schema.task)),
        searched_options_(list_searched_options(data_.schema.task, base, settings)),
        base_context_(data_, base),
        estimator_(data_),
        arena_(base.threads, stop),
        progress_callback_(progress) {}

  SearchResult run() {
    Options reference = base_;
    if (is_searched("calibration")) reference.calibration = Calibration::oob;
    reference.validate();
    check_postprocessing_options(reference, data_.schema);
    BagSampler(data_, base_).check_bag_size();
    plan_search_memory(reference);
    screen_reference(reference);
    screen_options();
    return train_winner(rank_candidates());
  }

 private:
  struct Candidate {
    Options options;
    std::size_t tree_count = 0;
    ScoreEstimate estimate{};
    std::optional<PairedGain> gain{};  ///< Over the first candidate, at equal vote counts.
    std::optional<Forest> forest{};    ///< Held only while the candidate can be a finalist.
  };

  bool is_searched(std::string_view name) const {
    return std::ranges::find(searched_options_, name) != searched_options_.end();
  }
  const Options& get_leader() const { return candidates_[leader_index_].options; }
  double get_loss(std::size_t index) const {
    return get_ranking_loss(candidates_[index].estimate.metrics, metric_);
  }

  bool is_regression() const { return data_.schema.task == Task::regression; }
  /// The key that selects candidates; lower is better. A few extreme targets can dominate a
  /// regression loss, so regression uses the paired gain if the folds allow it.
  double get_selection_key(std::size_t index) const {
    if (!is_regression() || !candidates_.front().gain) return get_loss(index);
    const std::optional<PairedGain>& gain = candidates_[index].gain;
    return gain ? -gain->mean : std::numeric_limits<double>::infinity();
  }

  /// Plans for `options`, and for the estimator's arrays and `retained_model_bytes` beside them.
  MemoryPlan plan_candidate_memory(const Options& options, double retained_model_bytes = 0) const {
    return plan_memory(
        TrainingContext(data_, options), arena_.size(),
        {.model_bytes = retained_model_bytes, .resident_bytes = estimator_.get_peak_bytes()});
  }

  /// Throws unless the largest candidate fits. Forests are retained only if they fit beside it.
  void plan_search_memory(Options largest) {
    if (is_searched("splitter")) largest.splitter = Splitter::random;
    if (is_searched("max_features")) largest.max_features = get_max_feature_count();
    if (is_searched("max_samples") || !BagSampler(data_, largest).has_oob_rows())
      largest = with_subsampling(largest, kLargeBagFraction);
    largest.oob = true;
    if (BagSampler(data_, largest).has_oob_rows()) largest = add_oob_requirements(data_, largest);
    const TrainingContext context(data_, largest);
    const MemoryPlan plan = plan_candidate_memory(
        largest, (kChallengerCount + 1) * MemoryEstimate(context).get_model_bytes());
    check_disk_space(context, plan, {}, arena_.get_stop_token());
    retains_forests_ = !plan.spills_trees && !base_.quantiles;
  }

  /// Returns the number of trees that give each row about `vote_count` out-of-bag votes.
  std::size_t count_trees(const Options& options, double vote_count) const {
    const double oob_fraction = BagSampler(data_, options).estimate_oob_fraction();
    const double count = std::max(vote_count, kMinTotalVoteCount / data_.row_count) / oob_fraction;
    // The count is even, because the estimator divides the trees into halves.
    return static_cast<std::size_t>(
        std::min(2 * std::round(count / 2), static_cast<double>(base_.trees)));
  }

  /// Returns a callback for a step of `tree_count` trees, after which at most `later_tree_count`
  /// trees remain. The reported total is thus an upper bound, which falls to the exact count.
  ProgressCallback start_progress(std::size_t tree_count, std::size_t later_tree_count) {
    if (!progress_callback_) return {};
    progress_.trees = progress_.trees_done + tree_count + later_tree_count;
    return [this](const Progress&) {
      ++progress_.trees_done;
      return progress_callback_(progress_);
    };
  }

  /// An upper bound on the trees that follow the current step.
  std::size_t count_later_trees(std::size_t candidate_count, std::size_t finalist_count) const {
    const auto count_max_trees = [&](double vote_count) {
      return std::max(count_trees(candidates_.front().options, vote_count),
                      count_trees(with_subsampling(base_, kLargeBagFraction), vote_count));
    };
    return candidate_count * count_max_trees(kScreeningVoteCount) +
           finalist_count * count_max_trees(kFinalistVoteCount) + base_.trees;
  }

  /// Extends the candidate's forest to `vote_count` votes for each row, and estimates its scores.
  void score_candidate(Candidate& candidate, double vote_count, std::size_t later_tree_count) {
    Options options = candidate.options;
    candidate.tree_count = count_trees(options, vote_count);
    options.trees = static_cast<std::int64_t>(candidate.tree_count);
    options.oob = true;
    options.oob_probabilities = options.quantiles = false;
    const MemoryPlan plan = plan_candidate_memory(options);
    OobMask oob_mask(candidate.tree_count);
    std::vector<Forest> shards;
    if (candidate.forest) {
      shards.push_back(*candidate.forest);
      options.first_tree += candidate.forest->options().trees;
      options.trees -= candidate.forest->options().trees;
    }
    if (options.trees > 0) {
      shards.push_back(run_training_pipeline(
          TrainingContext(data_, options), plan, arena_.get_stop_token(),
          start_progress(options.trees, later_tree_count), shards.empty() ? &oob_mask : nullptr));
    }
    const Forest forest = shards.size() == 1 ? shards.front() : merge(shards);
    candidate.estimate = estimator_.estimate(
        forest.model(),
        {.tree_count = static_cast<std::size_t>(base_.trees),
         .has_folds = is_regression() || vote_count == kFinalistVoteCount,
         .has_curve_metrics = metric_ == Metric::roc_auc || metric_ == Metric::average_precision,
         .calibration = candidate.options.calibration,
         .decision_threshold = candidate.options.decision_threshold},
        plan.out_of_core_scoring, oob_mask, arena_);
    candidate.gain = compute_paired_gain(candidate.estimate, candidates_.front().estimate, metric_);
    if (retains_forests_) candidate.forest = forest;
  }

  /// Screens `options`, unless it was screened before. Returns true if it is the new leader.
  bool try_candidate(const Options& options) {
    if (candidates_.size() == kMaxCandidateCount || !BagSampler(data_, options).has_oob_rows() ||
        std::ranges::count(candidates_, options, &Candidate::options) > 0)
      return false;
    candidates_.push_back({options});
    score_candidate(
        candidates_.back(), kScreeningVoteCount,
        count_later_trees(kMaxCandidateCount - candidates_.size(), kChallengerCount + 1));
    const std::vector<std::size_t> challengers = rank_challengers();
    for (std::size_t rank = kChallengerCount; rank < challengers.size(); ++rank)
      candidates_[challengers[rank]].forest.reset();
    if (get_selection_key(candidates_.size() - 1) >= get_selection_key(leader_index_)) return false;
    leader_index_ = candidates_.size() - 1;
    return true;
  }

  /// Makes `reference` the first candidate. If its bags give no out-of-bag score, because they hold
  /// every row or every heavily weighted row, it is scored on large subsamples instead.
  void screen_reference(Options reference) {
    try_candidate(reference);
    if (!candidates_.empty() && candidates_.front().estimate.metrics) return;
    // Calibration would need the substitute bags in the final forest. That would undo most of the
    // effect of a weighted bootstrap, so the search does not enable it for one.
    if (!candidates_.empty() && std::erase(searched_options_, "calibration") > 0)
      reference.calibration = Calibration::none;
    candidates_.clear();
    has_substitute_bags_ = true;
    try_candidate(with_subsampling(reference, kLargeBagFraction));
    if (candidates_.empty() || !candidates_.front().estimate.metrics) {
      throw DataError(
          "no candidate has an out-of-bag score, because every row was in every bag; "
          "tuning needs at least 2 rows or groups with a positive weight");
    }
  }

  std::uint32_t get_max_feature_count() const {
    return std::min(
        base_context_.features_per_tree,
        static_cast<std::uint32_t>(kMaxFeatureFactor * base_context_.features_per_split));
  }

  /// Returns `options` with `max_features` multiplied by `factor`, if that option is searched.
  Options scale_max_features(Options options, double factor) const {
    if (!is_searched("max_features")) return options;
    const double count = TrainingContext(data_, options).features_per_split;
    const auto scaled_count = static_cast<std::uint32_t>(
        std::clamp<double>(std::round(count * factor), 1, get_max_feature_count()));
    options.max_features = scaled_count;
    if (scaled_count == base_context_.features_per_split) options.max_features = base_.max_features;
    return options;
  }

  /// Returns `options` with `min_samples_split` multiplied by `factor`, if that option is searched
  /// and the result leaves room for several levels of splits.
  Options scale_min_samples_split(Options options, double factor) const {
    constexpr double kMinSplitsPerTree = 4;
    const double min_size = 2.0 * base_context_.min_samples_leaf;
    const double size = std::round(std::max(options.min_samples_split.value, min_size) * factor);
    if (!is_searched("min_samples_split") || size * kMinSplitsPerTree > data_.row_count)
      return options;
    options.min_samples_split =
        size > min_size ? Amount(static_cast<std::int64_t>(size)) : base_.min_samples_split;
    return options;
  }

  /// Scales an option of the leader by `factor` for as long as that improves the score. Returns
  /// false if the first step does not.
  bool follow_direction(Options (DefaultSearch::*scale)(Options, double) const, double factor) {
    const std::size_t initial_leader_index = leader_index_;
    while (try_candidate((this->*scale)(get_leader(), factor))) {
    }
    return leader_index_ != initial_leader_index;
  }

  void screen_options() {
    constexpr double kMoreFeatures = 2;
    constexpr double kFewerFeatures = 0.6;
    constexpr double kCoarseSplitFactor = 8;
    constexpr double kFineSplitFactor = 3;
    follow_direction(&DefaultSearch::scale_min_samples_split, kCoarseSplitFactor);
    if (!follow_direction(&DefaultSearch::scale_max_features, kMoreFeatures))
      follow_direction(&DefaultSearch::scale_max_features, kFewerFeatures);
    if (is_searched("splitter")) {
      // A random threshold is weaker than the best one, so a split needs more features.
      Options options = scale_max_features(get_leader(), kMoreFeatures);
      options.splitter = Splitter::random;
      if (try_candidate(options))
        follow_direction(&DefaultSearch::scale_max_features, kFewerFeatures);
    }
    if (!try_candidate(scale_min_samples_split(get_leader(), kFineSplitFactor)))
      try_candidate(scale_min_samples_split(get_leader(), 1 / kFineSplitFactor));
    if (!is_searched("max_samples") || has_substitute_bags_) return;
    // Large bags leave few out-of-bag votes, which a small forest needs for its scores.
    const bool has_enough_votes =
        static_cast<double>(base_.trees) * (1 - kLargeBagFraction) >= kScreeningVoteCount;
    if (!has_enough_votes || !try_candidate(with_subsampling(get_leader(), kLargeBagFraction)))
      try_candidate(with_subsampling(get_leader(), kSmallBagFraction));
  }

  void sort_candidates(std::span<std::size_t> indices,
                       double (DefaultSearch::*get_key)(std::size_t) const) const {
    std::ranges::sort(indices, {},
                      [&](std::size_t i) { return std::pair((this->*get_key)(i), i); });
  }

  /// Returns the indices of all candidates but the first, best first.
  std::vector<std::size_t> rank_challengers() const {
    std::vector<std::size_t> indices(candidates_.size() - 1);
    std::iota(indices.begin(), indices.end(), 1);
    sort_candidates(indices, &DefaultSearch::get_selection_key);
    return indices;
  }

  /// Scores the finalists. Returns the winner's index, followed by the others in order of loss.
  std::vector<std::size_t> rank_candidates() {
    std::vector<std::size_t> indices = rank_challengers();
    indices.insert(indices.begin(), 0);
    const std::span finalists(indices.data(), std::min(indices.size(), kChallengerCount + 1));
    for (std::size_t later_count = finalists.size(); const std::size_t index : finalists)
      score_candidate(candidates_[index], kFinalistVoteCount, count_later_trees(0, --later_count));
    sort_candidates(finalists, &DefaultSearch::get_selection_key);
    const std::size_t winner_index = *std::ranges::find_if(finalists, [&](std::size_t index) {
      return index == 0 || candidates_[index].gain.value_or(PairedGain()).is_significant();
    });
    std::erase(indices, winner_index);
    sort_candidates(indices, &DefaultSearch::get_loss);
    indices.insert(indices.begin(), winner_index);
    return indices;
  }

  SearchResult train_winner(std::span<const std::size_t> ranking) {
    // Calibration and fitted thresholds need out-of-bag rows. Other forests get the caller's bags.
    const Options& reference = candidates_.front().options;
    const bool restores_bags = has_substitute_bags_ && reference.calibration == Calibration::none &&
                               !reference.decision_threshold.is_fitted();
    std::optional<Forest> forest;
    if (!restores_bags) forest = candidates_[ranking.front()].forest;
    if (has_substitute_bags_ && !restores_bags && !is_searched("max_samples"))
      searched_options_.insert(searched_options_.end(), {"bootstrap", "max_samples"});

    std::vector<Options> options;
    std::vector<std::size_t> tree_counts;
    std::vector<Trial> trials;
    for (const std::size_t index : ranking)
      trials.push_back({index, candidates_[index].estimate.metrics});
    for (const Candidate& candidate : candidates_) {
      options.push_back(candidate.options);
      tree_counts.push_back(candidate.tree_count);
      if (!restores_bags) continue;
      options.back().bootstrap = base_.bootstrap;
      options.back().max_samples = base_.max_samples;
    }
    candidates_.clear();

    const std::size_t new_tree_count = base_.trees - (forest ? forest->tree_count() : 0);
    const ProgressCallback progress = start_progress(new_tree_count, 0);
    if (progress && new_tree_count == 0 && !progress_callback_(progress_)) throw Cancelled();
    const Options& best = options[ranking.front()];
    const std::stop_token& stop = arena_.get_stop_token();
    TrainResult result = forest ? add_trees(*forest, dataset_, best, progress, stop)
                                : train(dataset_, best, progress, stop);
    return {{std::move(trials), std::move(result)},
            std::move(options),
            std::move(tree_counts),
            std::move(searched_options_)};
  }

  const Dataset& dataset_;
  const PreparedData& data_;
  const Options& base_;
  const Metric metric_;
  std::vector<std::string> searched_options_;
  const TrainingContext base_context_;
  const ScoreEstimator estimator_;
  const ThreadArena arena_;
  const ProgressCallback& progress_callback_;
  Progress progress_;
  std::vector<Candidate> candidates_;  ///< The first has the caller's options.
  std::size_t leader_index_ = 0;       ///< The candidate with the best screening score.
  bool retains_forests_ = false;
  bool has_substitute_bags_ = false;
};

}  // namespace

SearchResult tune(const Dataset& data, const Options& base, const SearchSettings& settings,
                  const ProgressCallback& progress, const std::stop_token& stop) {
  validate_candidate(base);
  return DefaultSearch(data, base, settings, progress, stop).run();
}

}  // namespace weald
