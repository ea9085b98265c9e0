// The option table, and access to options by name: as text, and as typed values.

#include "options/option_table.hpp"

#include <utility>

#include "options/option_values.hpp"

namespace weald {
namespace {

struct OptionMetadata {
  std::string_view name;
  std::string_view help;
  bool affects_model = true;
};

/// The table of all options. Calls visit(member, metadata) for each member of `options`.
// NOLINTNEXTLINE(readability-function-size): it is a flat table.
void for_each_option(auto& options, auto visit) {
  visit(options.trees, OptionMetadata{"trees", "Number of trees", false});
  visit(options.seed, OptionMetadata{"seed", "Random seed"});
  visit(options.threads,
        OptionMetadata{"threads", "Maximum number of threads; 0 for all cores", false});
  visit(options.max_features,
        OptionMetadata{"max_features",
                       "Features sampled at each split: a count, a fraction, sqrt, log2 or all"});
  visit(
      options.max_features_per_tree,
      OptionMetadata{"max_features_per_tree", "Features sampled once per tree, in the same forms"});
  visit(options.max_samples,
        OptionMetadata{"max_samples", "Samples in each bag: a count, a fraction or all"});
  visit(options.bootstrap, OptionMetadata{"bootstrap", "Sample bags with replacement"});
  visit(options.max_depth, OptionMetadata{"max_depth", "Maximum tree depth"});
  visit(options.min_samples_split,
        OptionMetadata{"min_samples_split",
                       "Minimum distinct rows to split a node: a count or a fraction"});
  visit(
      options.min_samples_leaf,
      OptionMetadata{"min_samples_leaf", "Minimum distinct rows in a leaf: a count or a fraction"});
  visit(options.voting,
        OptionMetadata{"voting", "soft averages probabilities; hard gives each tree one vote"});
  visit(options.exact, OptionMetadata{"exact", "Evaluate every threshold at every node"});
  visit(options.criterion,
        OptionMetadata{"criterion", "gini or entropy; squared_error, absolute_error or poisson"});
  visit(options.splitter, OptionMetadata{"splitter", "best, or random for extra trees"});
  visit(options.min_weight_fraction_leaf,
        OptionMetadata{"min_weight_fraction_leaf", "Minimum fraction of a bag's weight in a leaf"});
  visit(options.min_impurity_decrease,
        OptionMetadata{"min_impurity_decrease", "Minimum weighted impurity decrease for a split"});
  visit(options.max_leaf_nodes,
        OptionMetadata{"max_leaf_nodes", "Maximum leaves per tree, built best-first"});
  visit(options.ccp_alpha,
        OptionMetadata{"ccp_alpha", "Complexity parameter for cost-complexity pruning"});
  visit(
      options.class_weight,
      OptionMetadata{"class_weight", "balanced, balanced_subsample, or LABEL=WEIGHT,LABEL=WEIGHT"});
  visit(options.tree_class_weight,
        OptionMetadata{"tree_class_weight",
                       "Apply class_weight within each tree, and not to the bags"});
  visit(options.monotonic_cst,
        OptionMetadata{"monotonic_cst",
                       "Per feature: 1 for increasing, -1 for decreasing, 0 for unconstrained"});
  visit(options.quantiles,
        OptionMetadata{"quantiles",
                       "Store the data for quantiles and prediction intervals in the model"});
  visit(
      options.calibration,
      OptionMetadata{"calibration", "oob calibrates the probabilities by out-of-bag votes", false});
  visit(options.decision_threshold,
        OptionMetadata{"decision_threshold",
                       "Probability from which the second of two classes is predicted, or the "
                       "score to maximize out of bag: accuracy, balanced_accuracy or f1",
                       false});
  visit(options.contamination,
        OptionMetadata{"contamination",
                       "Fraction of the training rows that an anomaly forest flags as outliers; "
                       "auto flags scores above 0.5",
                       false});
  visit(options.first_tree,
        OptionMetadata{"first_tree", "Index of the first tree, to train in shards", false});
  visit(options.oob, OptionMetadata{"oob", "Score the forest out of bag", false});
  visit(options.oob_probabilities,
        OptionMetadata{"oob_probabilities", "Keep each row's out-of-bag probabilities", false});
  visit(options.memory,
        OptionMetadata{"memory", "Memory limit, such as 500M or 2G; auto uses the system's limit",
                       false});
  visit(options.scratch,
        OptionMetadata{"scratch", "Directory for data that does not fit in memory", false});
  visit(options.checkpoint,
        OptionMetadata{"checkpoint", "Directory that stores finished trees, to resume training",
                       false});
}

/// Calls visit(member) on the option called `name`.
void visit_option(auto& options, std::string_view name, auto visit) {
  bool is_known = false;
  for_each_option(options, [&](auto& member, const OptionMetadata& metadata) {
    if (metadata.name != name) return;
    is_known = true;
    visit(member);
  });
  if (!is_known) throw OptionError("unknown option " + quote_string(name));
}

}  // namespace

void Options::set(std::string_view name, std::string_view value) {
  visit_option(*this, name, [&](auto& member) {
    auto parsed_value = member;
    if (const OptionParseError expected_format = parse_option(value, parsed_value))
      throw OptionError(std::string(name),
                        "must be " + *expected_format + ", not " + quote_string(value));
    member = std::move(parsed_value);
  });
}

OptionValue Options::get_value(std::string_view name) const {
  OptionValue value;
  visit_option(*this, name, [&](const auto& member) { value = make_option_value(member); });
  return value;
}

void Options::set_value(std::string_view name, const OptionValue& value) {
  visit_option(*this, name, [&]<class T>(const T&) {
    if (const auto text = format_value_for<T>(value)) return set(name, *text);
    const auto* const string_value = std::get_if<std::string>(&value);
    throw OptionError(std::string(name), string_value == nullptr ? "cannot be this list"
                                                                 : "cannot be the string " +
                                                                       quote_string(*string_value));
  });
}

std::vector<OptionDescription> Options::describe() const {
  std::vector<OptionDescription> descriptions;
  for_each_option(*this, [&]<class T>(const T& member, const OptionMetadata& metadata) {
    descriptions.push_back({metadata.name, format_option(member), metadata.help,
                            std::same_as<T, bool>, metadata.affects_model});
  });
  return descriptions;
}

std::vector<std::string> list_option_keywords(std::string_view name) {
  Options options;
  std::vector<std::string> keywords;
  visit_option(options, name, [&](const auto& member) { keywords = list_keywords(member); });
  std::erase_if(keywords, [&](const std::string& keyword) {
    try {
      options.set(name, keyword);
      options.validate();
      return false;
    } catch (const OptionError&) {  // Such as sqrt for max_samples.
      return true;
    }
  });
  return keywords;
}

}  // namespace weald
