#pragma once

// Training options (hyperparameters and resource limits).

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weald/export.hpp"

namespace weald {

/// A number of rows or features. An integer is a count and a floating-point number is a fraction of
/// the total, so 1 means one and 1.0 means all.
struct Amount {
  enum class Kind : std::uint8_t { all, count, fraction, sqrt, log2 };

  Amount() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  Amount(std::integral auto count) : kind(Kind::count), value(static_cast<double>(count)) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  Amount(double fraction) : kind(Kind::fraction), value(fraction) {}

  static Amount all() { return {}; }
  static Amount sqrt() { return Amount(Kind::sqrt); }
  static Amount log2() { return Amount(Kind::log2); }

  bool operator==(const Amount&) const = default;

  Kind kind = Kind::all;
  double value = 0;

 private:
  explicit Amount(Kind rule) : kind(rule) {}
};

/// A memory size. As a string it may have the suffix K, M, G or T, for powers of 1024.
struct Bytes {
  Bytes() = default;
  Bytes(std::uint64_t bytes) : count(bytes) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const Bytes&) const = default;

  std::uint64_t count = 0;
};

enum class Criterion : std::uint8_t { gini, entropy, squared_error, poisson, absolute_error };
enum class Splitter : std::uint8_t { best, random };
enum class Voting : std::uint8_t { soft, hard };
enum class Calibration : std::uint8_t { none, oob };

/// The probability of the second of two classes, from which that class is predicted. It is a given
/// number, or is fitted to maximize a score out of bag.
struct DecisionThreshold {
  enum class Kind : std::uint8_t { none, accuracy, balanced_accuracy, f1, given };

  DecisionThreshold() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  DecisionThreshold(double probability) : kind(Kind::given), value(probability) {}

  static DecisionThreshold accuracy() { return DecisionThreshold(Kind::accuracy); }
  static DecisionThreshold balanced_accuracy() {
    return DecisionThreshold(Kind::balanced_accuracy);
  }
  static DecisionThreshold f1() { return DecisionThreshold(Kind::f1); }

  bool is_fitted() const { return kind != Kind::none && kind != Kind::given; }
  bool operator==(const DecisionThreshold&) const = default;

  Kind kind = Kind::none;
  double value = 0;

 private:
  explicit DecisionThreshold(Kind score) : kind(score) {}
};

/// Weights by class, which multiply the row weights.
struct ClassWeight {
  enum class Kind : std::uint8_t { none, balanced, balanced_subsample, given };
  using Map = std::map<std::string, double>;  ///< By label; omitted classes have weight 1.

  static ClassWeight balanced() { return {.kind = Kind::balanced}; }
  static ClassWeight balanced_subsample() { return {.kind = Kind::balanced_subsample}; }
  static ClassWeight given(const Map& weights) { return {.kind = Kind::given, .maps = {weights}}; }

  bool operator==(const ClassWeight&) const = default;

  Kind kind = Kind::none;
  std::vector<Map> maps{};  ///< One map for each output.
};

/// An option formatted as strings, as the command line and `weald inspect` show it.
struct OptionDescription {
  std::string_view name;
  std::string value;
  std::string_view help;
  bool is_flag = false;  ///< True for a boolean option.
  /// False if the option does not change any tree: it controls the range of tree indices, the
  /// postprocessing of votes, or the execution.
  bool affects_model = true;
};

/// The value of any option. std::monostate is "none" or "all", and a string is a path or a name
/// such as "auto", "sqrt" or "gini".
using OptionValue = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double,
                                 std::string, std::vector<int>, std::vector<ClassWeight::Map>>;

/// The training options. docs/guide/options.md describes each field.
struct WEALD_API Options {
  std::int64_t trees = 100;
  std::uint64_t seed = 0;
  int threads = 0;                       ///< 0 uses every usable core.
  std::optional<Amount> max_features{};  ///< Default: sqrt (classification), all (regression).
  Amount max_features_per_tree{};
  Amount max_samples{};
  bool bootstrap = true;
  std::optional<std::int64_t> max_depth{};
  Amount min_samples_split = 2;
  Amount min_samples_leaf = 1;
  Voting voting = Voting::soft;
  bool exact = false;
  std::optional<Criterion> criterion{};  ///< Default: gini, or squared_error in regression.
  Splitter splitter = Splitter::best;
  double min_weight_fraction_leaf = 0;
  double min_impurity_decrease = 0;
  std::optional<std::int64_t> max_leaf_nodes{};
  double ccp_alpha = 0;
  ClassWeight class_weight{};
  std::vector<int> monotonic_cst{};  ///< -1, 0 or 1 for each feature, or empty.
  std::int64_t first_tree = 0;
  bool oob = true;                 ///< Compute out-of-bag scores if any row is out of bag.
  bool oob_probabilities = false;  ///< Also keep each row's out-of-bag class probabilities.
  bool quantiles = false;          ///< Store the data that Quantiles and Intervals need.
  /// The memory limit for training, including the dataset. 0 means the system's available memory.
  Bytes memory{};
  std::string scratch{};  ///< Directory for spilled trees; empty for the temporary directory.
  /// A directory that stores finished trees, so that a later call can resume from them.
  std::string checkpoint{};
  /// If true, `class_weight` weights the rows within each tree, and leaves the bags unchanged.
  bool tree_class_weight = false;
  Calibration calibration = Calibration::none;  ///< oob fits the probabilities out of bag.
  DecisionThreshold decision_threshold{};       ///< Default: the most probable class.
  /// The fraction of training rows that an anomaly forest flags. Default: scores above 0.5.
  std::optional<double> contamination{};

  /// Throws OptionError if a value is invalid regardless of the data.
  void validate() const;

  /// Sets the field called `name` from a string in the format that describe() returns.
  void set(std::string_view name, std::string_view value);
  std::vector<OptionDescription> describe() const;

  /// Typed access by name. Both throw OptionError for an unknown name or a value of a wrong type.
  OptionValue get_value(std::string_view name) const;
  void set_value(std::string_view name, const OptionValue& value);

  bool operator==(const Options&) const = default;
};

}  // namespace weald
