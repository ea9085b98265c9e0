// Option validation, parsing and typed access.

#include "support/expectations.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

TEST(Options, RejectOutOfRangeValuesAndNameTheOption) {
  for (const auto& [name, value] :
       std::vector<std::pair<std::string, std::string>>{{"trees", "0"},
                                                        {"trees", "1000001"},
                                                        {"trees", "2.5"},
                                                        {"seed", "-1"},
                                                        {"threads", "-2"},
                                                        {"max_features", "0"},
                                                        {"max_features", "1.5"},
                                                        {"max_features", "invalid"},
                                                        {"max_features_per_tree", "0.0"},
                                                        {"max_samples", "sqrt"},
                                                        {"max_samples", "nan"},
                                                        {"max_depth", "0"},
                                                        {"min_samples_split", "22.0"},
                                                        {"min_samples_split", "1"},
                                                        {"min_samples_leaf", "1.0"},
                                                        {"min_samples_leaf", "all"},
                                                        {"voting", "invalid"},
                                                        {"exact", "invalid"},
                                                        {"criterion", "huber"},
                                                        {"min_weight_fraction_leaf", "0.6"},
                                                        {"min_impurity_decrease", "-1"},
                                                        {"max_leaf_nodes", "1"},
                                                        {"ccp_alpha", "inf"},
                                                        {"class_weight", "a=-1"},
                                                        {"class_weight", "invalid"},
                                                        {"monotonic_cst", "0,2"},
                                                        {"calibration", "true"},
                                                        {"decision_threshold", "1.5"},
                                                        {"decision_threshold", "nan"},
                                                        {"decision_threshold", "given"},
                                                        {"first_tree", "999901"}}) {
    const auto set_and_validate = [&option = name, &text = value] {
      Options options;
      options.set(option, text);
      options.validate();
    };
    EXPECT_THAT(set_and_validate, ThrowsWithMessage<OptionError>(name + " must be")) << value;
  }
  EXPECT_THAT([] { Options().set("forests", "2"); },
              ThrowsWithMessage<OptionError>("unknown option 'forests'"));
}

TEST(Options, RejectValuesIncompatibleWithData) {
  const auto make_trainer = [](const DatasetSpec& spec, const Options& options) {
    return [=] { train(SyntheticDataset(spec).make_dataset(), options); };
  };
  EXPECT_THAT(make_trainer({}, {.criterion = Criterion::poisson}),
              ThrowsWithMessage<OptionError>("gini or entropy"));
  EXPECT_THAT(make_trainer({.class_count = 0}, {.criterion = Criterion::gini}),
              ThrowsWithMessage<OptionError>("absolute_error or poisson"));
  EXPECT_THAT(make_trainer({.class_count = 0}, {.voting = Voting::hard}),
              ThrowsWithMessage<OptionError>("hard voting"));
  EXPECT_THAT(make_trainer({.class_count = 0}, {.class_weight = ClassWeight::balanced()}),
              ThrowsWithMessage<OptionError>("class_weight"));
  EXPECT_THAT(make_trainer({}, {.max_features_per_tree = 6}),
              ThrowsWithMessage<OptionError>("there are 5 features"));
  EXPECT_THAT(make_trainer({}, {.monotonic_cst = {1}}),
              ThrowsWithMessage<OptionError>("there are 5 features"));
  EXPECT_THAT(make_trainer({.numeric_count = 1, .class_count = 3}, {.monotonic_cst = {1}}),
              ThrowsWithMessage<OptionError>("two classes"));
  EXPECT_THAT(make_trainer({.numeric_count = 1, .categorical_count = 1}, {.monotonic_cst = {0, 1}}),
              ThrowsWithMessage<OptionError>("no order"));
}

TEST(Options, RoundTripThroughStrings) {
  std::vector<Options> option_sets{
      {.max_features = 1.0, .max_samples = 1},
      {.calibration = Calibration::oob, .decision_threshold = 0.1},
      {.decision_threshold = DecisionThreshold::balanced_accuracy()},
      {.class_weight = {ClassWeight::Kind::given, {{{"a,b=c;\\", 0.1}, {"", 2}}, {}}}}};
  for (const Scenario& scenario : make_scenarios()) option_sets.push_back(scenario.options);
  for (const Options& options : option_sets) {
    Options copy;
    for (const OptionDescription& option : options.describe()) copy.set(option.name, option.value);
    EXPECT_TRUE(copy == options);
  }
}

TEST(Options, AcceptHyphensInKeywords) {
  Options options;
  options.set("decision_threshold", "balanced-accuracy");
  options.set("class_weight", "balanced-subsample");
  options.set_value("criterion", "squared-error");
  EXPECT_EQ(options, (Options{.criterion = Criterion::squared_error,
                              .class_weight = ClassWeight::balanced_subsample(),
                              .decision_threshold = DecisionThreshold::balanced_accuracy()}));
  options.set("criterion", "log-loss");
  EXPECT_EQ(options.criterion, Criterion::entropy);
  EXPECT_EQ(parse_metric("roc-auc"), Metric::roc_auc);
  options.set("class_weight", "non-smoker=2");  // A label is no keyword.
  EXPECT_EQ(options.class_weight, ClassWeight::given({{"non-smoker", 2}}));
}

TEST(Options, HaveTypedAccessByName) {
  Options options{.max_features = 0.5,
                  .max_samples = 7,
                  .class_weight = ClassWeight::given({{"a,b", 2}}),
                  .monotonic_cst = {1, -1}};
  EXPECT_EQ(options.get_value("trees"), OptionValue(std::int64_t{100}));
  EXPECT_EQ(options.get_value("max_features"), OptionValue(0.5));
  EXPECT_EQ(options.get_value("max_samples"), OptionValue(std::int64_t{7}));
  EXPECT_EQ(options.get_value("max_depth"), OptionValue());
  EXPECT_EQ(options.get_value("voting"), OptionValue("soft"));
  Options copy;
  for (const OptionDescription& option : options.describe())
    copy.set_value(option.name, options.get_value(option.name));
  EXPECT_EQ(copy, options);
  for (const OptionValue& value :
       {OptionValue("5"), OptionValue(5.0), OptionValue(true), OptionValue(std::vector{5})})
    EXPECT_THAT([&] { options.set_value("max_depth", value); },
                ThrowsWithMessage<OptionError>("max_depth "));
}

}  // namespace
}  // namespace weald::test
