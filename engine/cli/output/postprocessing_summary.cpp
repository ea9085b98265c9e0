#include "cli/output/postprocessing_summary.hpp"

#include "cli/output/terminal.hpp"

namespace weald::cli {

void print_postprocessing(const Forest& forest) {
  const auto& [calibrations, thresholds, fitted_tree_count, anomaly_threshold] =
      forest.get_postprocessing();
  if (forest.schema().task == Task::anomaly) {
    const auto& contamination = forest.options().contamination;
    print_line("Outliers: rows with a score above {:.4g}{}", get_anomaly_threshold(forest),
               contamination ? fmt::format(", for a contamination of {}", *contamination) : "");
  }
  const auto& outputs = forest.schema().outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string suffix = outputs.size() > 1 ? " of " + outputs[i].name : "";
    if (!calibrations.empty())
      print_line("Calibration{}: (p + {:.3g})^{:.3g}, normalized", suffix, calibrations[i].offset,
                 calibrations[i].exponent);
    if (!thresholds.empty())
      print_line("Decision threshold{}: predicts {} from a probability of {:.4g}", suffix,
                 outputs[i].classes[1], thresholds[i]);
  }
}

void add_postprocessing_json(const Forest& forest, Json& json) {
  if (forest.schema().task == Task::anomaly)
    json["anomaly_threshold"] = get_anomaly_threshold(forest);
  const Postprocessing& postprocessing = forest.get_postprocessing();
  for (const auto& [offset, exponent] : postprocessing.calibrations)
    json["calibration"].push_back({{"offset", offset}, {"exponent", exponent}});
  if (!postprocessing.thresholds.empty()) json["decision_threshold"] = postprocessing.thresholds;
}

}  // namespace weald::cli
