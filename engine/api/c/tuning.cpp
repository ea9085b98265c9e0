// Tuning, and its ranked trials.

#include "api/c/handles.hpp"
#include "weald/tune.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): weald.h declares this name.
struct weald_trials {
  std::vector<weald::Options> candidates;
  std::vector<weald::Trial> trials;
};

namespace weald::c {
namespace {

std::optional<Metric> parse_ranking_metric(const char* name) {
  return name == nullptr ? std::nullopt : std::optional(parse_metric(name));
}

/// Returns the optional results to the caller, and the best forest. Nothing may throw afterwards.
Forest return_tune_result(TuneResult result, std::vector<Options> candidates, weald_oob** oob,
                          weald_trials** trials) {
  auto trials_handle =
      std::make_unique<weald_trials>(weald_trials{std::move(candidates), std::move(result.trials)});
  if (oob != nullptr && result.best.oob) *oob = new weald_oob{*std::move(result.best.oob)};
  if (trials != nullptr) *trials = trials_handle.release();
  return std::move(result.best.forest);
}

const Trial& require_trial(const weald_trials* trials, std::size_t index) {
  check_index("index", index, require_pointer("trials", trials)->trials.size());
  return trials->trials[index];
}

}  // namespace

extern "C" {

WEALD_C_API weald_status weald_forest_tune(const weald_dataset* dataset,
                                           const weald_options* options, const char* metric,
                                           weald_forest** forest, weald_oob** oob,
                                           weald_trials** trials) {
  clear_result(oob);
  clear_result(trials);
  return create_handle("forest", forest, [&] {
    const Dataset& data = require_pointer("dataset", dataset)->dataset;
    const SearchSettings settings{.rank_by = parse_ranking_metric(metric)};
    SearchResult result = options == nullptr
                              ? tune(data, Options(), settings)
                              : tune(data, options->options, settings, options->progress);
    return return_tune_result({std::move(result.trials), std::move(result.best)},
                              std::move(result.candidates), oob, trials);
  });
}

WEALD_C_API weald_status weald_forest_tune_candidates(const weald_dataset* dataset,
                                                      const weald_options* const* candidates,
                                                      size_t candidate_count, const char* metric,
                                                      weald_forest** forest, weald_oob** oob,
                                                      weald_trials** trials) {
  clear_result(oob);
  clear_result(trials);
  return create_handle("forest", forest, [&] {
    const Dataset& data = require_pointer("dataset", dataset)->dataset;
    check_array("candidates", candidates, candidate_count, alignof(void*), sizeof(void*));
    const std::span handles(candidates, candidate_count);
    std::vector<Options> options;
    for (const weald_options* handle : handles)
      options.push_back(require_pointer("an element of candidates", handle)->options);
    TuneResult result = tune(data, options, parse_ranking_metric(metric),
                             handles.empty() ? ProgressCallback() : handles.front()->progress);
    return return_tune_result(std::move(result), std::move(options), oob, trials);
  });
}

WEALD_C_API weald_status weald_trials_get_count(const weald_trials* trials, size_t* trial_count) {
  return translate_exceptions([&] {
    *require_pointer("trial_count", trial_count) = require_pointer("trials", trials)->trials.size();
  });
}

WEALD_C_API weald_status weald_trials_get_options(const weald_trials* trials, size_t index,
                                                  weald_options** options) {
  return create_handle("options", options, [&] {
    const Trial& trial = require_trial(trials, index);
    return trials->candidates[trial.candidate];
  });
}

WEALD_C_API weald_status weald_trials_get_metric(const weald_trials* trials, size_t index,
                                                 const char* name, double* value) {
  return translate_exceptions([&] {
    const Trial& trial = require_trial(trials, index);
    const MetricDescription& metric = describe_metric(parse_metric(require_pointer("name", name)));
    *require_pointer("value", value) =
        trial.metrics ? metric.get_value(*trial.metrics) : Metrics::none;
  });
}

WEALD_C_API void weald_trials_free(weald_trials* trials) {
  delete trials;
}

}  // extern "C"

}  // namespace weald::c
