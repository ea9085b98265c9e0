#include "cli/output/coverage.hpp"

#include <array>

#include "cli/output/terminal.hpp"

namespace weald::cli {

CoverageEvaluation make_coverage_evaluation(const Quantiles& quantiles) {
  return {quantiles, std::array{0.5, 0.8, 0.9, 0.98}};
}

std::optional<CoverageEvaluation> make_coverage_evaluation(const Forest& forest, int thread_count) {
  if (!forest.options().quantiles) return std::nullopt;
  const Quantiles quantiles(forest, thread_count);
  if (!quantiles.get_warning().empty()) log_note("{}", quantiles.get_warning());
  return make_coverage_evaluation(quantiles);
}

Json make_coverage_json(std::span<const BandCoverage> bands) {
  Json json = Json::array();
  for (const BandCoverage& band : bands) {
    json.push_back({{"nominal_coverage", band.nominal_coverage},
                    {"coverage", band.coverage},
                    {"fraction_below", band.fraction_below},
                    {"fraction_above", band.fraction_above},
                    {"mean_width", band.mean_width}});
  }
  return json;
}

void print_coverage(std::span<const BandCoverage> bands) {
  print_line("Coverage of the quantile bands (too high if the model was trained on these rows):");
  print_line("  nominal  covered   below   above  mean width");
  for (const BandCoverage& band : bands) {
    print_line("  {:6.0f}%  {:6.1f}%  {:5.1f}%  {:5.1f}%  {:10.6g}", 100 * band.nominal_coverage,
               100 * band.coverage, 100 * band.fraction_below, 100 * band.fraction_above,
               band.mean_width);
  }
}

}  // namespace weald::cli
