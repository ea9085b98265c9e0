#include "storage/onnx/onnx_input.hpp"

#include "schema/missing_values.hpp"
#include "schema/text.hpp"
#include "weald/error.hpp"

namespace weald::onnx {
namespace {

/// Adds a constant with get_value(feature) for each feature, which broadcasts over the rows.
void add_feature_constant(ProtobufMessage& graph, const std::string& name, const Schema& schema,
                          auto get_value) {
  ProtobufMessage values;
  for (const Feature& feature : schema.features)
    values.append_little_endian<double>(get_value(feature));
  graph.add_message(kInitializer, make_tensor(kDouble, schema.features.size())
                                      .add_string(kTensorName, name)
                                      .add_message(kRawData, values));
}

void add_cast(ProtobufMessage& graph, std::string_view input, std::string_view output,
              DataType type) {
  graph.add_message(kNode, make_operator_node("Cast", {input}, output)
                               .add_message(kAttribute, make_int_attribute("to", type)));
}

/// Adds nodes that replace invalid category indices with NaN. An index is valid if clamping and
/// truncating leave it unchanged.
void add_category_mask(ProtobufMessage& graph, const Schema& schema, const std::string& input,
                       const std::string& output) {
  add_feature_constant(graph, "min_index", schema, [](const Feature&) { return 0; });
  // -1 marks a feature without categories.
  add_feature_constant(graph, "max_index", schema, [](const Feature& feature) {
    return feature.has_categories() ? std::ssize(feature.categories) - 1 : -1;
  });
  graph.add_message(kNode, make_operator_node("Less", {"max_index", "min_index"}, "is_numeric"));
  graph.add_message(kNode, make_operator_node("Max", {input, "min_index"}, "clamped_below"));
  graph.add_message(kNode, make_operator_node("Min", {"clamped_below", "max_index"}, "clamped"));
  add_cast(graph, "clamped", "integer_index", kInt64);
  add_cast(graph, "integer_index", "index", kDouble);
  graph.add_message(kNode, make_operator_node("Equal", {input, "index"}, "is_index"));
  graph.add_message(kNode, make_operator_node("Or", {"is_index", "is_numeric"}, "is_valid"));
  graph.add_message(kNode, make_operator_node("Where", {"is_valid", input, "missing"}, output));
}

}  // namespace

std::string add_input_nodes(ProtobufMessage& graph, const Schema& schema, bool use_float64_input) {
  const auto timestamp_feature =
      std::ranges::find(schema.features, Encoding::timestamp, &Feature::encoding);
  if (!use_float64_input && timestamp_feature != schema.features.end()) {
    throw OptionError("feature " + quote_text(timestamp_feature->name) +
                      " is a timestamp, which float32 rounds by up to a minute; export the model "
                      "with double (float64) input");
  }
  std::string tensor_name = "doubles";
  const bool should_round = use_float64_input && schema.rounds_to_float32;
  if (should_round) add_cast(graph, "features", "floats", kFloat);
  add_cast(graph, should_round ? "floats" : "features", tensor_name, kDouble);
  const bool has_categories = std::ranges::any_of(schema.features, &Feature::has_categories);
  if (!has_categories && !has_masked_values(schema)) return tensor_name;
  add_feature_constant(graph, "missing", schema, [](const Feature&) { return kMissingValue; });
  for (int index = 0; const double sentinel : schema.missing_values.sentinels()) {
    const std::string name = "sentinel_" + std::to_string(index++);
    // NaN compares unequal to every value, so it disables the sentinel for a feature.
    add_feature_constant(graph, name, schema, [&](const Feature& feature) {
      if (!is_plain_numeric(feature)) return kMissingValue;
      return use_float64_input ? sentinel : static_cast<float>(sentinel);
    });
    graph.add_message(kNode, make_operator_node("Equal", {tensor_name, name}, "is_" + name));
    graph.add_message(kNode, make_operator_node("Where", {"is_" + name, "missing", tensor_name},
                                                "without_" + name));
    tensor_name = "without_" + name;
  }
  if (!has_categories) return tensor_name;
  add_category_mask(graph, schema, tensor_name, "masked");
  return "masked";
}

}  // namespace weald::onnx
