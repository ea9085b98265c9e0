#pragma once

// Builders for the messages of onnx.proto.

#include "storage/onnx/protobuf.hpp"

namespace weald::onnx {

// Field numbers and constants of onnx.proto.
enum ModelField { kIrVersion = 1, kProducer = 2, kGraph = 7, kOpset = 8, kMetadata = 14 };
enum GraphField {
  kNode = 1,
  kGraphName = 2,
  kInitializer = 5,
  kGraphInput = 11,
  kGraphOutput = 12
};
enum NodeField { kInput = 1, kOutput = 2, kOperator = 4, kAttribute = 5, kDomain = 7 };
enum AttributeField {
  kName = 1,
  kInt = 3,
  kString = 4,
  kTensor = 5,
  kInts = 8,
  kStrings = 9,
  kAttributeType = 20
};
enum AttributeType {
  kIntAttribute = 2,
  kStringAttribute = 3,
  kTensorAttribute = 4,
  kIntsAttribute = 7,
  kStringsAttribute = 8
};
enum TensorField { kDimension = 1, kDataType = 2, kStringData = 6, kTensorName = 8, kRawData = 9 };
enum DataType { kFloat = 1, kInt64 = 7, kStringType = 8, kBool = 9, kDouble = 11 };

inline ProtobufMessage make_attribute(std::string_view name, AttributeType type) {
  return ProtobufMessage().add_string(kName, name).add_integer(kAttributeType, type);
}

inline ProtobufMessage make_int_attribute(std::string_view name, std::uint64_t value) {
  return make_attribute(name, kIntAttribute).add_integer(kInt, value);
}

inline ProtobufMessage make_tensor(DataType type, std::size_t element_count) {
  return ProtobufMessage().add_integer(kDimension, element_count).add_integer(kDataType, type);
}

inline ProtobufMessage make_operator_node(std::string_view name,
                                          std::initializer_list<std::string_view> inputs,
                                          std::string_view output) {
  ProtobufMessage node;
  for (const std::string_view input : inputs) node.add_string(kInput, input);
  return node.add_string(kOutput, output).add_string(kOperator, name);
}

}  // namespace weald::onnx
