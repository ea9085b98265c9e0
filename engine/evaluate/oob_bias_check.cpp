#include "evaluate/oob_bias_check.hpp"

#include <algorithm>
#include <cmath>

#include "util/message_format.hpp"

namespace weald {
namespace {

// With uniform sampling, every row has the same probability of having no OOB prediction. If the
// unscored fraction of a class or of the total weight exceeds that probability by more than this
// constant, the OOB score is not representative of the data.
constexpr double kMaxExcessUnscoredFraction = 0.1;

/// Returns the expected fraction of rows that are in all of `tree_count` uniform bootstrap bags.
double compute_expected_unscored_fraction(std::size_t tree_count) {
  constexpr double kInBagProbability = 0.632;
  double fraction = 1;
  for (; tree_count > 0 && fraction > 1e-9; --tree_count) fraction *= kInBagProbability;
  return fraction;
}

struct OobCoverage {
  void add_row(double weight, bool is_scored) {
    (is_scored ? scored_weight : unscored_weight) += weight;
  }
  double get_unscored_fraction() const {
    return unscored_weight > 0 ? unscored_weight / (scored_weight + unscored_weight) : 0;
  }

  double scored_weight = 0;
  double unscored_weight = 0;
};

}  // namespace

std::string check_oob_bias(const std::vector<bool>& has_oob_prediction,
                           const EvaluationTargets& ground_truth, const PreparedData& data,
                           const BagSampler& bag_sampler, std::size_t tree_count) {
  OobCoverage total_coverage;
  for (std::size_t row = 0; row < data.row_count; ++row) {
    total_coverage.add_row(ground_truth.get_weight(row), has_oob_prediction[row]);
  }
  if (total_coverage.scored_weight == 0) return "every row was in every bag; train more trees";
  if (!bag_sampler.is_weighted_bootstrap()) return {};

  const auto format_reason = [](const OobCoverage& coverage, const std::string& subject) {
    return "rows with large weights are sampled into every bag, so " +
           format_number(std::lround(100 * coverage.get_unscored_fraction())) + "% of " + subject +
           " was never out of bag; use held-out data, lower max_samples, or set class_weight to "
           "balanced_subsample";
  };
  const double max_unscored_fraction =
      compute_expected_unscored_fraction(tree_count) + kMaxExcessUnscoredFraction;
  if (total_coverage.get_unscored_fraction() > max_unscored_fraction)
    return format_reason(total_coverage, "the weight");
  for (std::size_t output_index = 0; output_index < data.get_output_count(); ++output_index) {
    const auto& class_names = data.schema.outputs[output_index].classes;
    std::vector<OobCoverage> class_coverages(class_names.size());
    for (std::size_t row = 0; !class_names.empty() && row < data.row_count; ++row) {
      class_coverages[ground_truth.classes[row * data.get_output_count() + output_index]].add_row(
          ground_truth.get_weight(row), has_oob_prediction[row]);
    }
    const auto least_covered =
        std::ranges::max_element(class_coverages, {}, &OobCoverage::get_unscored_fraction);
    if (least_covered != class_coverages.end() &&
        least_covered->get_unscored_fraction() > max_unscored_fraction) {
      return format_reason(
          *least_covered,
          "class " + quote_string(class_names[least_covered - class_coverages.begin()]));
    }
  }
  return {};
}

}  // namespace weald
