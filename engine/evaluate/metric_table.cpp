// The table of metrics: the name, task and direction of each.

#include <algorithm>
#include <array>

#include "util/keyword.hpp"
#include "util/message_format.hpp"
#include "weald/error.hpp"
#include "weald/metrics.hpp"

namespace weald {
namespace {

constexpr auto kMetricTable = std::to_array<MetricDescription>({
    {Metric::error, "error", "Error", Task::classification, false, &MetricValues::error},
    {Metric::log_loss, "log_loss", "Log-loss", Task::classification, false,
     &MetricValues::log_loss},
    {Metric::roc_auc, "roc_auc", "ROC AUC", Task::classification, true, &MetricValues::roc_auc},
    {Metric::average_precision, "average_precision", "Average precision", Task::classification,
     true, &MetricValues::average_precision},
    {Metric::balanced_accuracy, "balanced_accuracy", "Balanced accuracy", Task::classification,
     true, &MetricValues::balanced_accuracy},
    {Metric::brier_score, "brier_score", "Brier score", Task::classification, false,
     &MetricValues::brier_score},
    {Metric::rmse, "rmse", "RMSE", Task::regression, false, &MetricValues::rmse},
    {Metric::r2, "r2", "R²", Task::regression, true, &MetricValues::r2},
    {Metric::mae, "mae", "MAE", Task::regression, false, &MetricValues::mae},
    {Metric::concordance_index, "concordance_index", "Concordance index", Task::survival, true,
     &MetricValues::concordance_index},
});

}  // namespace

std::vector<MetricDescription> list_metrics(std::optional<Task> task) {
  std::vector<MetricDescription> descriptions;
  for (const MetricDescription& description : kMetricTable) {
    if (!task || description.task == *task) descriptions.push_back(description);
  }
  return descriptions;
}

std::vector<ClassMetricDescription> list_class_metrics() {
  return {{"prevalence", "Prevalence", &ClassMetrics::prevalence},
          {"precision", "Precision", &ClassMetrics::precision},
          {"recall", "Recall", &ClassMetrics::recall},
          {"roc_auc", "ROC AUC", &ClassMetrics::roc_auc},
          {"average_precision", "Average precision", &ClassMetrics::average_precision}};
}

const MetricDescription& describe_metric(Metric metric) {
  return *std::ranges::find(kMetricTable, metric, &MetricDescription::metric);
}

Metric parse_metric(std::string_view name) {
  std::string known_names;
  for (const MetricDescription& description : kMetricTable) {
    if (description.name == normalize_keyword(name)) return description.metric;
    known_names.append(known_names.empty() ? "" : ", ").append(description.name);
  }
  throw OptionError("unknown metric " + quote_string(name) + ", expected one of " + known_names);
}

}  // namespace weald
