#pragma once

// Training targets for classification, regression and survival analysis.

#include <concepts>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weald/export.hpp"
#include "weald/schema.hpp"

namespace weald {

/// A target variable: a copy of one label or number for each row. Construct it with Classes,
/// Values or SurvivalTimes.
class WEALD_API Target {
 public:
  Task task() const { return task_; }
  const Output& output() const { return output_; }
  std::size_t rows() const { return has_numeric_outputs(task_) ? values_.size() : ids_.size(); }
  const std::vector<std::uint32_t>& class_ids() const { return ids_; }
  const std::vector<double>& values() const { return values_; }
  /// In survival analysis: 1 if the row's time is that of an event, or 0 if it is censored.
  const std::vector<std::uint8_t>& events() const { return events_; }

 protected:
  Target(Task task, std::string name) : task_(task), output_{.name = std::move(name)} {}

  void set_labels(std::span<const std::int64_t> labels);
  void set_labels(std::span<const double> labels);
  void set_labels(std::span<const std::string_view> labels);
  void set_coded_labels(std::span<const std::int32_t> codes, std::span<const std::string> labels,
                        LabelType type);
  void set_values(std::vector<double> values);
  void set_survival_times(std::vector<double> times, std::span<const double> events,
                          std::string event_name);

 private:
  Task task_;
  Output output_;
  std::vector<std::uint32_t> ids_;
  std::vector<double> values_;
  std::vector<std::uint8_t> events_;
};

/// A classification target.
class Classes : public Target {
 public:
  /// Constructs the target from `labels`, which are integers, floating-point numbers or strings.
  template <std::ranges::common_range Labels>
  explicit Classes(const Labels& labels, std::string name = {})
      : Target(Task::classification, std::move(name)) {
    using Label = std::ranges::range_value_t<Labels>;
    using Number = std::conditional_t<std::integral<Label>, std::int64_t, double>;
    using Stored = std::conditional_t<std::is_arithmetic_v<Label>, Number, std::string_view>;
    if constexpr (std::ranges::contiguous_range<const Labels> && std::same_as<Label, Stored>) {
      set_labels(std::span<const Stored>(std::ranges::begin(labels), std::ranges::end(labels)));
    } else {
      set_labels(std::vector<Stored>(std::ranges::begin(labels), std::ranges::end(labels)));
    }
  }

  /// Constructs the target from `codes`, which are indices into `labels`. Labels of a numeric
  /// `type` are merged and sorted by value.
  Classes(std::span<const std::int32_t> codes, std::span<const std::string> labels, LabelType type,
          std::string name = {})
      : Target(Task::classification, std::move(name)) {
    set_coded_labels(codes, labels, type);
  }
};

/// A regression target.
class Values : public Target {
 public:
  template <std::ranges::common_range Numbers>
  explicit Values(const Numbers& values, std::string name = {})
      : Target(Task::regression, std::move(name)) {
    set_values(std::vector<double>(std::ranges::begin(values), std::ranges::end(values)));
  }
};

/// A right-censored target. An element of `events` is 1 if the event occurred at the row's time,
/// or 0 if observation ended then.
class SurvivalTimes : public Target {
 public:
  template <std::ranges::common_range Times, std::ranges::common_range Events>
  SurvivalTimes(const Times& times, const Events& events, std::string name = {},
                std::string event_name = {})
      : Target(Task::survival, std::move(name)) {
    set_survival_times(std::vector<double>(std::ranges::begin(times), std::ranges::end(times)),
                       std::vector<double>(std::ranges::begin(events), std::ranges::end(events)),
                       std::move(event_name));
  }
};

/// One target, or several of the same task and length.
class Targets : public std::vector<Target> {
 public:
  using std::vector<Target>::vector;
  // NOLINTNEXTLINE(google-explicit-constructor): most callers have a single target.
  Targets(Target target) { push_back(std::move(target)); }
  // NOLINTNEXTLINE(google-explicit-constructor)
  Targets(std::vector<Target> targets) : std::vector<Target>(std::move(targets)) {}
};

}  // namespace weald
