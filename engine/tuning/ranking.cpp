#include "tuning/ranking.hpp"

#include <cmath>
#include <limits>

#include "weald/error.hpp"
#include "weald/tune.hpp"

namespace weald {

Metric get_default_metric(Task task) {
  if (task == Task::survival) return Metric::concordance_index;
  return task == Task::regression ? Metric::rmse : Metric::log_loss;
}

Metric resolve_ranking_metric(std::optional<Metric> rank_by, Task task) {
  const Metric metric = rank_by.value_or(get_default_metric(task));
  if (describe_metric(metric).task == task) return metric;
  std::string names;
  for (const MetricDescription& description : list_metrics(task))
    names.append(names.empty() ? "" : ", ").append(description.name);
  throw OptionError(std::string(get_task_name(task)) + " candidates are ranked by one of " + names);
}

double get_ranking_loss(const std::optional<Metrics>& metrics, Metric metric) {
  const MetricDescription& description = describe_metric(metric);
  const double score = metrics ? description.get_value(*metrics) : Metrics::none;
  if (std::isnan(score)) return std::numeric_limits<double>::infinity();
  return description.higher_is_better ? 1 - score : score;
}

void validate_candidate(const Options& options) {
  options.validate();
  if (!options.checkpoint.empty())
    throw OptionError("checkpoint", "is not supported in tuning, which trains several forests");
}

}  // namespace weald
