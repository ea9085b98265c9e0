// Validation of options that does not depend on the data.

#include "weald/options.hpp"

#include <algorithm>
#include <cmath>

#include "util/message_format.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

using Kind = Amount::Kind;

class OptionValidator {
 public:
  explicit OptionValidator(const Options& options) : options_(options) {}

  void check_option(bool is_valid, std::string_view name, const std::string& requirement) const {
    if (is_valid) return;
    const auto descriptions = options_.describe();
    const auto description = std::ranges::find(descriptions, name, &OptionDescription::name);
    throw OptionError(std::string(name), "must be " + requirement + ", not " + description->value);
  }

 private:
  const Options& options_;
};

bool is_count_at_least(const Amount& amount, double min_count) {
  return amount.kind == Kind::count && amount.value >= min_count;
}

bool is_fraction_at_most(const Amount& amount, double max_fraction) {
  return amount.kind == Kind::fraction && amount.value > 0 && amount.value <= max_fraction;
}

bool is_valid_feature_amount(const Amount& amount) {
  return is_count_at_least(amount, 1) || is_fraction_at_most(amount, 1) ||
         (amount.kind != Kind::count && amount.kind != Kind::fraction);
}

bool is_finite_non_negative(double value) {
  return value >= 0 && std::isfinite(value);
}

bool has_valid_weights(const ClassWeight& class_weight) {
  const auto is_valid_map = [](const ClassWeight::Map& map) {
    return std::ranges::all_of(
        map, [](const auto& entry) { return entry.second >= 0 && entry.second <= limits::weight; });
  };
  return (class_weight.kind == ClassWeight::Kind::given) != class_weight.maps.empty() &&
         std::ranges::all_of(class_weight.maps, is_valid_map);
}

}  // namespace

void Options::validate() const {
  const OptionValidator validator(*this);
  constexpr auto kMaxTrees = static_cast<std::int64_t>(limits::trees);
  const std::string feature_requirement = "a count >= 1, a fraction in (0, 1], sqrt, log2 or all";
  validator.check_option(trees >= 1 && trees <= kMaxTrees, "trees",
                         "from 1 to " + format_number(kMaxTrees));
  validator.check_option(first_tree >= 0 && first_tree <= kMaxTrees - trees, "first_tree",
                         "from 0 to " + format_number(kMaxTrees - trees));
  validator.check_option(threads >= 0, "threads", "0 or more");
  validator.check_option(!max_features || is_valid_feature_amount(*max_features), "max_features",
                         feature_requirement);
  validator.check_option(is_valid_feature_amount(max_features_per_tree), "max_features_per_tree",
                         feature_requirement);
  validator.check_option(max_samples.kind == Kind::all || is_count_at_least(max_samples, 1) ||
                             is_fraction_at_most(max_samples, bootstrap ? limits::rows : 1),
                         "max_samples",
                         bootstrap ? "a count >= 1, a fraction > 0, or all"
                                   : "a count >= 1, a fraction in (0, 1], or all");
  validator.check_option(max_depth.value_or(1) >= 1, "max_depth", "1 or more");
  validator.check_option(
      is_count_at_least(min_samples_split, 2) || is_fraction_at_most(min_samples_split, 1),
      "min_samples_split", "a count >= 2, or a fraction in (0, 1]");
  validator.check_option(is_count_at_least(min_samples_leaf, 1) ||
                             is_fraction_at_most(min_samples_leaf, std::nextafter(1.0, 0.0)),
                         "min_samples_leaf", "a count >= 1, or a fraction in (0, 1)");
  validator.check_option(min_weight_fraction_leaf >= 0 && min_weight_fraction_leaf <= 0.5,
                         "min_weight_fraction_leaf", "from 0 to 0.5");
  validator.check_option(is_finite_non_negative(min_impurity_decrease), "min_impurity_decrease",
                         "0 or more");
  validator.check_option(max_leaf_nodes.value_or(2) >= 2, "max_leaf_nodes", "2 or more");
  validator.check_option(is_finite_non_negative(ccp_alpha), "ccp_alpha", "0 or more");
  validator.check_option(has_valid_weights(class_weight), "class_weight",
                         "a map of weights from 0 to " + format_number(limits::weight));
  validator.check_option(
      std::ranges::all_of(monotonic_cst, [](int sign) { return sign >= -1 && sign <= 1; }),
      "monotonic_cst", "a list of -1, 0 and 1");
  validator.check_option(decision_threshold.value >= 0 && decision_threshold.value <= 1,
                         "decision_threshold", "from 0 to 1");
  validator.check_option(!contamination || (*contamination > 0 && *contamination <= 0.5),
                         "contamination", "auto, or a fraction in (0, 0.5]");
}

}  // namespace weald
