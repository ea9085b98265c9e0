#include "cli/output/model_output.hpp"

#include "cli/output/postprocessing_summary.hpp"
#include "cli/output/terminal.hpp"

namespace weald::cli {

void save_and_summarize(const TrainResult& result, const RankingInput& ranking_input,
                        const OutputArguments& output, std::string_view summary_prefix,
                        std::chrono::steady_clock::time_point start_time,
                        const Json& extra_fields) {
  const auto& [forest, oob] = result;
  forest.save(output.path);
  const double elapsed_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count();
  if (output.should_print_json) {
    Json json = make_forest_json(forest, oob, elapsed_seconds);
    add_postprocessing_json(forest, json);
    json.update(extra_fields);
    return print_json(json);
  }
  print_line("{} {}", summary_prefix, format_forest_summary(forest));
  print_postprocessing(forest);
  if (oob) print_oob(forest, *oob);
  if (forest.schema().task != Task::anomaly) print_top_features(result, ranking_input);
  print_line("Saved {} after {:.2f} s ({} kernels)", output.path, elapsed_seconds, simd_name());
}

}  // namespace weald::cli
