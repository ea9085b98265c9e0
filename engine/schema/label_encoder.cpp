#include "schema/label_encoder.hpp"

#include <algorithm>

#include "schema/number_text.hpp"
#include "schema/string_profile.hpp"
#include "schema/text.hpp"

namespace weald {
namespace {

LabelType infer_label_type(std::span<const std::string> labels) {
  if (std::ranges::all_of(labels, [](const auto& text) { return parse_boolean(text).has_value(); }))
    return LabelType::boolean;
  bool has_only_integers = true;
  for (const std::string& label : labels) {
    const std::optional<double> number = parse_decimal(label);
    // Treat labels from 2^53 on as text, since distinct identifiers could round to the same double.
    if (!number || std::abs(*number) >= 0x1p53) return LabelType::text;
    has_only_integers = has_only_integers && std::trunc(*number) == *number;
  }
  return has_only_integers ? LabelType::integer : LabelType::real;
}

}  // namespace

Target infer_classes(const Column& labels) {
  return Classes(labels.codes(), labels.dictionary(), infer_label_type(labels.dictionary()),
                 labels.name());
}

Target LabelEncoder::encode(const Column& labels, Diagnostics& diagnostics) const {
  const bool is_text = output_.label_type == LabelType::text;
  const MissingValues no_tokens(std::vector<std::string>{});
  const std::vector<std::size_t> row_counts = count_rows_by_code(labels);
  Diagnostic normalized_diagnostic{Diagnostic::Kind::normalized_value, 0, labels.name()};
  std::vector<std::string> label_names = labels.dictionary();
  for (std::size_t code = 0; code < label_names.size(); ++code) {
    const CategoryIndex::Match match = class_index_.find(label_names[code], no_tokens);
    if (match.index < 0) {
      label_names[code] = normalize_text(label_names[code]);
      continue;
    }
    const std::string& class_name = output_.classes[match.index];
    if (is_text && match.is_inexact && row_counts[code] > 0) {
      normalized_diagnostic.row_count += row_counts[code];
      if (normalized_diagnostic.distinct_count++ == 0) {
        normalized_diagnostic.value = trim_whitespace(label_names[code]);
        normalized_diagnostic.match = class_name;
      }
    }
    label_names[code] = class_name;
  }
  if (normalized_diagnostic.row_count > 0) diagnostics.push_back(std::move(normalized_diagnostic));
  return Classes(labels.codes(), label_names,
                 is_text ? LabelType::text : infer_label_type(label_names), labels.name());
}

}  // namespace weald
