#include "data/class_weights.hpp"

#include <algorithm>
#include <numeric>

#include "model/model.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

template <class Visitor>
void for_each_label(const PreparedData& data, Visitor visit) {
  for (std::size_t row = 0, label_index = 0; row < data.row_count; ++row) {
    for (std::size_t output = 0; output < data.get_output_count(); ++output) {
      visit(data.original_row_indices[row], data.labels[label_index++]);
    }
  }
}

void scale_weights_by_class(const PreparedData& data, std::span<const double> factors,
                            std::span<double> weights) {
  for_each_label(data,
                 [&](std::uint32_t row, std::uint32_t label) { weights[row] *= factors[label]; });
}

}  // namespace

void balance_classes(const PreparedData& data, std::span<double> weights) {
  std::vector<double> factors(get_class_count(data.schema));
  for_each_label(data,
                 [&](std::uint32_t row, std::uint32_t label) { factors[label] += weights[row]; });
  auto remaining_factors = std::span(factors);
  for (const Output& output : data.schema.outputs) {
    const auto class_total_weights = remaining_factors.first(output.classes.size());
    remaining_factors = remaining_factors.subspan(class_total_weights.size());
    const auto present_class_count =
        std::ranges::count_if(class_total_weights, [](double total) { return total > 0; });
    const double mean_class_weight =
        std::accumulate(class_total_weights.begin(), class_total_weights.end(), 0.0) /
        static_cast<double>(present_class_count);
    for (double& total : class_total_weights) total = total > 0 ? mean_class_weight / total : 0;
  }
  scale_weights_by_class(data, factors, weights);
}

void apply_class_weight_maps(const PreparedData& data, std::span<const ClassWeight::Map> maps,
                             std::span<double> weights) {
  if (maps.size() != data.get_output_count()) {
    throw OptionError("class_weight", "has " + format_number(maps.size()) + " maps, expected " +
                                          format_number(data.get_output_count()) +
                                          " (one per output)");
  }
  std::vector<double> factors(get_class_count(data.schema), 1.0);
  std::size_t label_offset = 0;
  for (std::size_t output = 0; output < maps.size(); ++output) {
    const Output& output_schema = data.schema.outputs[output];
    std::size_t matched_count = 0;
    const std::string* unknown_label = nullptr;
    for (const auto& [label, weight] : maps[output]) {
      if (const auto class_id = output_schema.class_id(label)) {
        factors[label_offset + *class_id] = weight;
        ++matched_count;
      } else {
        unknown_label = &label;
      }
    }
    // A map that covers every class may have extra labels, for example if a cross-validation fold
    // lacks a class.
    if (unknown_label != nullptr && matched_count < output_schema.classes.size()) {
      throw OptionError("class_weight",
                        "names " + quote_string(*unknown_label) + ", which is not a class");
    }
    label_offset += output_schema.classes.size();
  }
  scale_weights_by_class(data, factors, weights);
}

}  // namespace weald
