#pragma once

// Describes a model's features, outputs and missing-value rules.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weald/export.hpp"

namespace weald {

enum class Task : std::uint8_t { classification, regression, survival, anomaly };

/// The name of the enumerator.
WEALD_API std::string_view get_task_name(Task task);

/// Whether a leaf holds a number for each output, rather than class probabilities. Survival and
/// anomaly forests have one such output.
constexpr bool has_numeric_outputs(Task task) {
  return task != Task::classification;
}

/// The type of the class labels before their conversion to strings.
enum class LabelType : std::uint8_t { integer, real, text, boolean };

/// How the values of a feature become the numbers in the model's input matrix.
enum class Encoding : std::uint8_t {
  plain,      ///< A number, unchanged, or the index of an unordered category.
  ordinal,    ///< The index of an ordered category. Trees split it as a number.
  timestamp,  ///< Seconds since 1970-01-01 00:00 UTC.
  duration,   ///< Seconds.
  ignored,    ///< Always missing. A placeholder that preserves the indices of other features.
};

/// The name of the enumerator.
WEALD_API std::string_view get_encoding_name(Encoding encoding);

/// One input column.
struct Feature {
  std::string name;          ///< Empty when the training data had no names.
  bool categorical = false;  ///< Whether trees split it into subsets of `categories`.
  /// The categories: sorted by their bytes if `categorical`, or in their order if ordinal. A value
  /// in the input matrix is an index into this list.
  std::vector<std::string> categories{};
  Encoding encoding = Encoding::plain;
  std::string unit{};  ///< The unit in the training strings, such as "kg" or "$", or empty.

  bool has_categories() const { return categorical || encoding == Encoding::ordinal; }
  bool operator==(const Feature&) const = default;
};

/// The strings and numbers that denote a missing value, in addition to null, NaN and blank strings.
class WEALD_API MissingValues {
 public:
  /// The default tokens: NA, NaN, null and ?. A category with the same name takes precedence.
  MissingValues();
  /// Each of `tokens` always denotes a missing value. A numeric token, such as -999, is also added
  /// to sentinels().
  explicit MissingValues(std::vector<std::string> tokens);

  bool is_default() const { return is_default_; }
  const std::vector<std::string>& tokens() const { return tokens_; }
  const std::vector<double>& sentinels() const { return sentinels_; }

  bool operator==(const MissingValues&) const = default;

 private:
  bool is_default_ = false;
  std::vector<std::string> tokens_;
  std::vector<double> sentinels_;
};

/// One target variable.
struct WEALD_API Output {
  std::string name;
  /// Class labels in sorted order; a class id is an index into this list. Empty for regression.
  std::vector<std::string> classes{};
  LabelType label_type = LabelType::text;
  std::string event_name{};  ///< In survival analysis: the event column. `name` is the time column.

  /// The numeric value of a class: its label if labels are numbers, else its id.
  double class_number(std::uint32_t id) const;
  /// The id of the class with this label. Numeric labels match by value, so "1.0" finds "1".
  std::optional<std::uint32_t> class_id(std::string_view label) const;

  bool operator==(const Output&) const = default;
};

/// A model's inputs and outputs.
struct Schema {
  Task task = Task::classification;
  std::vector<Feature> features;
  std::vector<Output> outputs;
  /// Metadata that is stored with the model. It never changes a prediction.
  std::map<std::string, std::string> metadata{};
  MissingValues missing_values{};
  /// Whether training read 1.234 as 1234, which makes such a string ambiguous at prediction.
  bool dot_groups_thousands = false;
  /// Whether a float64 value is rounded to the nearest float32 before it is compared with a
  /// threshold, as in scikit-learn's trees. Only imported models set this.
  bool rounds_to_float32 = false;

  bool operator==(const Schema&) const = default;
};

}  // namespace weald
