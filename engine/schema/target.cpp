// Encodes class labels as class ids, and validates regression targets.

#include "weald/target.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_map>

#include "schema/labels.hpp"
#include "schema/text.hpp"
#include "util/message_format.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

[[noreturn]] void throw_invalid_target_row(const Output& output, std::size_t row,
                                           const std::string& reason) {
  throw DataError({.row = row, .column_name = output.name, .role = DataLocation::Role::target},
                  reason);
}

void check_class_count(std::size_t class_count) {
  if (class_count <= limits::classes) return;
  throw DataError("the target has " + format_number(class_count) + " classes, maximum is " +
                  format_number(limits::classes));
}

/// Dictionary-encoded labels: `codes` index `strings`, which is in order of first appearance.
/// `codes` is a view of `storage`, so that the class ids can replace the codes in place.
struct EncodedLabels {
  template <class Label, class ToString>
  EncodedLabels(std::span<const Label> labels, ToString to_string,
                std::vector<std::uint32_t>& storage) {
    std::unordered_map<Label, std::int32_t> code_by_label;
    storage.reserve(labels.size());
    for (const Label& label : labels) {
      const auto [entry, is_new] =
          code_by_label.try_emplace(label, static_cast<std::int32_t>(strings.size()));
      if (is_new) strings.emplace_back(to_string(label));
      if (is_new) check_class_count(strings.size());
      storage.push_back(entry->second);
    }
    // NOLINTNEXTLINE(*-reinterpret-cast): signed and unsigned types may alias.
    codes = {reinterpret_cast<const std::int32_t*>(storage.data()), storage.size()};
  }

  std::span<const std::int32_t> codes;
  std::vector<std::string> strings;
};

/// Sorts `used_codes` by `get_key`, appends their labels to `classes`, and returns each label's
/// class id. Among labels with equal keys, the label that occurs first in the data is the class
/// name.
template <class Key>
std::vector<std::uint32_t> assign_class_ids(std::vector<std::int32_t> used_codes,
                                            std::span<const std::string> labels, Key get_key,
                                            std::vector<std::string>& classes) {
  std::ranges::stable_sort(used_codes, {}, get_key);
  std::vector<std::uint32_t> class_ids(labels.size());
  for (std::size_t i = 0; i < used_codes.size(); ++i) {
    if (i == 0 || get_key(used_codes[i]) != get_key(used_codes[i - 1]))
      classes.push_back(labels[used_codes[i]]);
    class_ids[used_codes[i]] = static_cast<std::uint32_t>(classes.size() - 1);
  }
  return class_ids;
}

}  // namespace

void Target::set_labels(std::span<const std::int64_t> labels) {
  const EncodedLabels encoded(labels, format_number<std::int64_t>, ids_);
  set_coded_labels(encoded.codes, encoded.strings, LabelType::integer);
}

void Target::set_labels(std::span<const double> labels) {
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (!std::isfinite(labels[row]))
      throw_invalid_target_row(output_, row,
                               "class label must be finite, got " + format_number(labels[row]));
  }
  const EncodedLabels encoded(
      labels, [](double label) { return format_number(label + 0.0); }, ids_);
  set_coded_labels(encoded.codes, encoded.strings, LabelType::real);
}

void Target::set_labels(std::span<const std::string_view> labels) {
  const EncodedLabels encoded(labels, std::identity(), ids_);
  set_coded_labels(encoded.codes, encoded.strings, LabelType::text);
}

void Target::set_coded_labels(std::span<const std::int32_t> codes,
                              std::span<const std::string> labels, LabelType type) {
  std::vector<bool> is_seen(labels.size());
  std::vector<std::int32_t> used_codes;
  for (std::size_t row = 0; row < codes.size(); ++row) {
    const std::int32_t code = codes[row];
    if (code < 0 || std::cmp_greater_equal(code, labels.size())) {
      throw_invalid_target_row(output_, row, "the label is missing");
    }
    if (is_seen[code]) continue;
    if (type != LabelType::text && !parse_label_value(labels[code])) {
      throw_invalid_target_row(output_, row, quote_text(labels[code]) + " is not a number");
    }
    is_seen[code] = true;
    used_codes.push_back(code);
    check_class_count(used_codes.size());
  }
  const auto get_string_key = [&](std::int32_t code) { return std::string_view(labels[code]); };
  const auto get_numeric_key = [&](std::int32_t code) { return parse_label_value(labels[code]); };
  const auto class_id_by_code =
      type == LabelType::text
          ? assign_class_ids(used_codes, labels, get_string_key, output_.classes)
          : assign_class_ids(used_codes, labels, get_numeric_key, output_.classes);
  output_.label_type = type;
  ids_.resize(codes.size());
  std::ranges::transform(codes, ids_.begin(),
                         [&](std::int32_t code) { return class_id_by_code[code]; });
}

void Target::set_values(std::vector<double> values) {
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (std::abs(values[row]) <= limits::target_magnitude) continue;
    throw_invalid_target_row(output_, row,
                             "the value is " + format_number(values[row]) +
                                 ", expected a finite number with absolute value at most " +
                                 format_number(limits::target_magnitude));
  }
  output_.label_type = LabelType::real;
  values_ = std::move(values);
}

}  // namespace weald
