#include "storage/onnx/onnx_export.hpp"

#include <algorithm>
#include <limits>

#include "model/anomaly.hpp"
#include "schema/labels.hpp"
#include "storage/onnx/onnx_input.hpp"
#include "storage/onnx/onnx_trees.hpp"
#include "util/memory.hpp"
#include "util/message_format.hpp"
#include "weald/output_file.hpp"

namespace weald::onnx {
namespace {

// Protocol Buffers stores the size of a message in a signed 32-bit integer.
constexpr std::size_t kMaxMessageBytes = std::numeric_limits<std::int32_t>::max();

void check_message_size(std::size_t byte_count) {
  if (byte_count <= kMaxMessageBytes) return;
  throw Error("the ONNX model size would exceed " +
              format_byte_size(static_cast<double>(byte_count)) +
              ", maximum is 2 GiB; export fewer trees, or train with a higher min_samples_leaf");
}

/// Throws Error if the node count alone exceeds the size limit, before any ONNX node is generated.
void check_node_count(const Model& model) {
  constexpr std::size_t kMinNodeBytes = 20;
  std::size_t node_count = 0;
  for (const Tree& tree : model.trees) node_count += tree.nodes.size();
  check_message_size(node_count * kMinNodeBytes);
}

/// A graph input or output of shape (n_rows, column_count), or (n_rows,) if `column_count` is 0.
ProtobufMessage make_value_info(std::string_view name, DataType type, std::size_t column_count) {
  ProtobufMessage shape = ProtobufMessage().add_message(1, ProtobufMessage().add_string(2, "rows"));
  if (column_count > 0) shape.add_message(1, ProtobufMessage().add_integer(1, column_count));
  return ProtobufMessage().add_string(1, name).add_message(
      2, ProtobufMessage().add_message(
             1, ProtobufMessage().add_integer(1, type).add_message(2, shape)));
}

ProtobufMessage make_int_constant(const std::string& name, std::int64_t value) {
  return make_tensor(kInt64, 1)
      .add_string(kTensorName, name)
      .add_message(kRawData, ProtobufMessage().append_little_endian(value));
}

/// A tensor of rank 0. The type of `value` must match `type`.
ProtobufMessage make_scalar(const std::string& name, DataType type, auto value) {
  return ProtobufMessage()
      .add_integer(kDataType, type)
      .add_string(kTensorName, name)
      .add_message(kRawData, ProtobufMessage().append_little_endian(value));
}

DataType get_label_data_type(const Output& output) {
  return output.label_type == LabelType::text      ? kStringType
         : output.label_type == LabelType::boolean ? kBool
         : output.label_type == LabelType::integer ? kInt64
                                                   : kDouble;
}

ProtobufMessage make_labels_constant(const std::string& name, const Output& output) {
  ProtobufMessage labels =
      make_tensor(get_label_data_type(output), output.classes.size()).add_string(kTensorName, name);
  ProtobufMessage numbers;
  for (const std::string& label : output.classes) {
    if (output.label_type == LabelType::text) labels.add_string(kStringData, label);
    if (output.label_type == LabelType::boolean)
      numbers.append_little_endian(parse_label_value(label) == 1);
    if (output.label_type == LabelType::real)
      numbers.append_little_endian(static_cast<double>(parse_label_value(label).value()));
    if (output.label_type == LabelType::integer)
      numbers.append_little_endian(static_cast<std::int64_t>(
          std::clamp(parse_label_value(label).value(), -0x1p63L, 0x1p63L - 1)));
  }
  return output.label_type == LabelType::text ? labels : labels.add_message(kRawData, numbers);
}

/// Adds the nodes of one classification output. Their names end in its index if there are several.
class ClassOutputBuilder {
 public:
  ClassOutputBuilder(ProtobufMessage& graph, const Model& model, std::size_t output_index)
      : graph_(graph), model_(model), output_index_(output_index) {}

  /// The output's vote fractions start at column `class_offset` of "means".
  void add_nodes(std::int64_t class_offset) {
    const Output& output = model_.schema.outputs[output_index_];
    const Postprocessing& postprocessing = model_.postprocessing;
    const bool is_calibrated = !postprocessing.calibrations.empty();
    const std::string fractions = make_name(is_calibrated ? "fractions" : "probabilities");
    graph_.add_message(kInitializer, make_int_constant(make_name("first"), class_offset));
    graph_.add_message(kInitializer, make_int_constant(make_name("end"),
                                                       class_offset + std::ssize(output.classes)));
    graph_.add_message(kInitializer, make_labels_constant(make_name("classes"), output));
    graph_.add_message(
        kNode, make_operator_node(
                   "Slice", {"means", make_name("first"), make_name("end"), "across"}, fractions));
    if (is_calibrated) add_calibration(postprocessing.calibrations[output_index_]);
    if (postprocessing.thresholds.empty()) {
      graph_.add_message(kNode, make_operator_node("ArgMax", {fractions}, make_name("winner"))
                                    .add_message(kAttribute, make_int_attribute("axis", 1))
                                    .add_message(kAttribute, make_int_attribute("keepdims", 0)));
    } else {
      add_threshold(postprocessing.thresholds[output_index_]);
    }
    graph_.add_message(kNode, make_node("Gather", "classes", "winner", "label"));
    graph_.add_message(kGraphOutput,
                       make_value_info(make_name("label"), get_label_data_type(output), 0));
    graph_.add_message(kGraphOutput,
                       make_value_info(make_name("probabilities"), kFloat, output.classes.size()));
  }

 private:
  std::string make_name(const std::string& base_name) const {
    return model_.schema.outputs.size() == 1 ? base_name
                                             : base_name + "_" + format_number(output_index_);
  }

  ProtobufMessage make_node(const char* operator_name, const char* input,
                            const char* output) const {
    return make_operator_node(operator_name, {make_name(input)}, make_name(output));
  }

  ProtobufMessage make_node(const char* operator_name, const char* left, const char* right,
                            const char* output) const {
    return make_operator_node(operator_name, {make_name(left), make_name(right)},
                              make_name(output));
  }

  void add_cast(const char* input, DataType type, const char* output) {
    graph_.add_message(
        kNode,
        make_node("Cast", input, output).add_message(kAttribute, make_int_attribute("to", type)));
  }

  void add_scalar(const char* name, DataType type, auto value) {
    graph_.add_message(kInitializer, make_scalar(make_name(name), type, value));
  }

  /// Computes "probabilities" as softmax(exponent * log(fractions + offset)), in doubles.
  void add_calibration(const CalibrationParameters& parameters) {
    add_scalar("offset", kDouble, parameters.offset);
    add_scalar("exponent", kDouble, parameters.exponent);
    add_cast("fractions", kDouble, "double_fractions");
    graph_.add_message(kNode, make_node("Add", "double_fractions", "offset", "shifted_fractions"));
    graph_.add_message(kNode, make_node("Log", "shifted_fractions", "logarithms"));
    graph_.add_message(kNode, make_node("Mul", "logarithms", "exponent", "logits"));
    graph_.add_message(kNode, make_node("Softmax", "logits", "double_probabilities")
                                  .add_message(kAttribute, make_int_attribute("axis", 1)));
    add_cast("double_probabilities", kFloat, "probabilities");
  }

  /// Compares floats, so that a probability that equals `threshold` still does after rounding.
  void add_threshold(double threshold) {
    add_scalar("positive_class", kInt64, std::int64_t{1});
    add_scalar("threshold", kFloat, static_cast<float>(threshold));
    graph_.add_message(
        kNode, make_node("Gather", "probabilities", "positive_class", "positive_probability")
                   .add_message(kAttribute, make_int_attribute("axis", 1)));
    graph_.add_message(
        kNode, make_node("GreaterOrEqual", "positive_probability", "threshold", "is_positive"));
    add_cast("is_positive", kInt64, "winner");
  }

  ProtobufMessage& graph_;
  const Model& model_;
  std::size_t output_index_;
};

void add_class_outputs(ProtobufMessage& graph, const Model& model) {
  graph.add_message(kInitializer, make_int_constant("across", 1));
  std::int64_t class_offset = 0;
  for (std::size_t output_index = 0; const Output& output : model.schema.outputs) {
    ClassOutputBuilder(graph, model, output_index++).add_nodes(class_offset);
    class_offset += std::ssize(output.classes);
  }
}

/// Computes "prediction", the anomaly score, from the path lengths in "means".
void add_anomaly_score(ProtobufMessage& graph, const Model& model) {
  const AnomalyScorer scorer(model);
  const auto add_operation = [&](const char* operator_name, const char* input,
                                 const char* constant_name, double constant, const char* output) {
    graph.add_message(kInitializer,
                      make_scalar(constant_name, kFloat, static_cast<float>(constant)));
    graph.add_message(kNode, make_operator_node(operator_name, {input, constant_name}, output));
  };
  add_operation("Sub", "means", "neutral_length", scorer.get_neutral_path_length(), "excess");
  add_operation("Mul", "excess", "log_slope", scorer.get_log_slope(), "log_ratio");
  graph.add_message(kNode, make_operator_node("Exp", {"log_ratio"}, "ratio"));
  add_operation("Mul", "ratio", "neutral_score", kNeutralAnomalyScore, "prediction");
}

ProtobufMessage make_graph(const Model& model, bool use_float64_input) {
  const Schema& schema = model.schema;
  const bool predicts_means = schema.task == Task::regression || schema.task == Task::survival;
  // In float64, every threshold is exact and the sums lose no precision.
  ProtobufMessage graph = ProtobufMessage().add_string(kGraphName, "weald");
  graph.add_message(kGraphInput, make_value_info("features", use_float64_input ? kDouble : kFloat,
                                                 schema.features.size()));
  const std::string input = add_input_nodes(graph, schema, use_float64_input);
  check_node_count(model);
  graph.add_message(kNode,
                    make_tree_ensemble(model, input, predicts_means ? "prediction" : "means"));
  if (schema.task == Task::anomaly) add_anomaly_score(graph, model);
  if (has_numeric_outputs(schema.task))
    graph.add_message(kGraphOutput, make_value_info("prediction", kFloat, schema.outputs.size()));
  if (!has_numeric_outputs(schema.task)) add_class_outputs(graph, model);
  return graph;
}

/// Adds a metadata entry for each feature's name, encoding and unit, and for each of its
/// categories.
void add_metadata(ProtobufMessage& onnx_model, const Schema& schema) {
  for (std::size_t feature_index = 0; const Feature& feature : schema.features) {
    const std::string key = "feature." + format_number(feature_index++);
    if (!feature.name.empty())
      onnx_model.add_message(kMetadata,
                             ProtobufMessage().add_string(1, key).add_string(2, feature.name));
    if (feature.encoding != Encoding::plain) {
      onnx_model.add_message(kMetadata, ProtobufMessage()
                                            .add_string(1, key + ".encoding")
                                            .add_string(2, get_encoding_name(feature.encoding)));
    }
    if (!feature.unit.empty())
      onnx_model.add_message(
          kMetadata, ProtobufMessage().add_string(1, key + ".unit").add_string(2, feature.unit));
    for (std::size_t category = 0; category < feature.categories.size(); ++category)
      onnx_model.add_message(kMetadata,
                             ProtobufMessage()
                                 .add_string(1, key + ".level." + format_number(category))
                                 .add_string(2, feature.categories[category]));
  }
}

}  // namespace
}  // namespace weald::onnx

namespace weald {

void write_onnx(const Model& model, const std::filesystem::path& path, bool use_float64_input) {
  const ProtobufMessage graph = onnx::make_graph(model, use_float64_input);
  // The IR and opset versions of ONNX 1.11, the first release with float64 tree ensembles.
  ProtobufMessage onnx_model =
      ProtobufMessage().add_integer(onnx::kIrVersion, 8).add_string(onnx::kProducer, "weald");
  onnx_model.add_message(onnx::kOpset, ProtobufMessage().add_string(1, "").add_integer(2, 16));
  onnx_model.add_message(onnx::kOpset,
                         ProtobufMessage().add_string(1, "ai.onnx.ml").add_integer(2, 3));
  onnx::add_metadata(onnx_model, model.schema);
  onnx_model.add_message(onnx::kGraph, graph);
  onnx::check_message_size(onnx_model.size());
  OutputFile file(path);
  onnx_model.write([&](std::string_view chunk) { file.write(chunk); });
  file.commit();
}

}  // namespace weald
