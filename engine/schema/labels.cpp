#include "schema/labels.hpp"

#include <algorithm>
#include <cmath>

#include "schema/number_text.hpp"

namespace weald {

std::optional<long double> parse_label_value(std::string_view label) {
  if (const auto number = parse_exact_number(label)) return number;
  if (const auto boolean = parse_boolean(label)) return *boolean ? 1 : 0;
  return {};
}

std::optional<std::uint32_t> Output::class_id(std::string_view label) const {
  const auto is_less = [&](std::string_view a, std::string_view b) {
    return label_type == LabelType::text ? a < b : parse_label_value(a) < parse_label_value(b);
  };
  const auto [first, last] = std::equal_range(classes.begin(), classes.end(), label, is_less);
  if (first == last) return {};
  return static_cast<std::uint32_t>(first - classes.begin());
}

std::vector<double> get_class_values(const Output& output) {
  std::vector<double> values(output.classes.size());
  for (std::uint32_t id = 0; id < values.size(); ++id) values[id] = output.class_number(id);
  return values;
}

bool has_sorted_labels(const Output& output) {
  const auto& classes = output.classes;
  const std::greater_equal is_out_of_order;
  if (output.label_type == LabelType::text) {
    return std::ranges::adjacent_find(classes, is_out_of_order) == classes.end();
  }
  return std::ranges::all_of(
             classes, [](const auto& label) { return parse_label_value(label).has_value(); }) &&
         std::ranges::adjacent_find(classes, is_out_of_order, parse_label_value) == classes.end();
}

double Output::class_number(std::uint32_t id) const {
  if (label_type == LabelType::text) return id;
  return static_cast<double>(parse_label_value(classes[id]).value());
}

}  // namespace weald
