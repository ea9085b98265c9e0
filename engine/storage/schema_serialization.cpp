#include "storage/schema_serialization.hpp"

#include <algorithm>

#include "schema/missing_values.hpp"
#include "storage/model_checks.hpp"
#include "util/message_format.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

template <class Enum>
Enum read_enum(BinaryReader& reader, const char* field_name, Enum max_value) {
  return static_cast<Enum>(
      reader.read_bounded_uint64(field_name, static_cast<std::uint64_t>(max_value)));
}

bool read_flag(BinaryReader& reader, const char* field_name) {
  return reader.read_bounded_uint64(field_name, 1) == 1;
}

void migrate_metadata_to_input_rules(Schema& schema) {
  if (const auto entry = schema.metadata.extract("csv.missing"))
    schema.missing_values = parse_missing_values(entry.mapped());
  schema.dot_groups_thousands = schema.metadata.erase("csv.thousands") > 0;
  for (std::size_t output_index = 0; output_index < schema.outputs.size(); ++output_index) {
    const auto entry = schema.metadata.find("python.label_dtype." + format_number(output_index));
    if (entry == schema.metadata.end() || entry->second != "bool") continue;
    schema.outputs[output_index].label_type = LabelType::boolean;
    schema.metadata.erase(entry);
  }
}

}  // namespace

void write_schema(BinaryWriter& writer, const Schema& schema) {
  writer.write_uint64(static_cast<std::uint64_t>(schema.task));
  writer.write_uint64(schema.features.size());
  // Wide data often has only default features, without names. Their fields are then omitted.
  const bool has_feature_details = std::ranges::any_of(
      schema.features, [](const Feature& feature) { return feature != Feature(); });
  writer.write_uint64(static_cast<std::uint64_t>(has_feature_details));
  for (const Feature& feature :
       std::span(schema.features).first(has_feature_details ? schema.features.size() : 0)) {
    writer.write_array(feature.name);
    writer.write_uint64(static_cast<std::uint64_t>(feature.categorical));
    writer.write_uint64(static_cast<std::uint64_t>(feature.encoding));
    writer.write_array(feature.unit);
    if (feature.has_categories()) writer.write_strings(feature.categories);
  }
  writer.write_uint64(schema.outputs.size());
  for (const Output& output : schema.outputs) {
    writer.write_array(output.name);
    writer.write_uint64(static_cast<std::uint64_t>(output.label_type));
    writer.write_strings(output.classes);
    if (schema.task == Task::survival) writer.write_array(output.event_name);
  }
  writer.write_uint64(schema.metadata.size());
  for (const auto& [key, value] : schema.metadata) {
    writer.write_array(key);
    writer.write_array(value);
  }
  writer.write_uint64(static_cast<std::uint64_t>(!schema.missing_values.is_default()));
  if (!schema.missing_values.is_default()) writer.write_strings(schema.missing_values.tokens());
  writer.write_uint64(static_cast<std::uint64_t>(schema.dot_groups_thousands));
}

Schema read_schema(BinaryReader& reader, bool has_input_rules) {
  Schema schema;
  schema.task = read_enum(reader, "the task", Task::anomaly);
  schema.features.resize(reader.read_bounded_uint64("the feature count", limits::columns));
  const bool has_feature_details = read_flag(reader, "the feature details flag");
  for (Feature& feature :
       std::span(schema.features).first(has_feature_details ? schema.features.size() : 0)) {
    feature.name = reader.read_string();
    feature.categorical = read_flag(reader, "a feature's categorical flag");
    if (has_input_rules) {
      feature.encoding = read_enum(reader, "a feature's encoding", Encoding::ignored);
      feature.unit = reader.read_string();
    }
    if (feature.has_categories()) feature.categories = reader.read_strings();
  }
  schema.outputs.resize(reader.read_length(3 * kWordBytes));
  for (Output& output : schema.outputs) {
    output.name = reader.read_string();
    output.label_type = read_enum(reader, "an output's label type", LabelType::boolean);
    output.classes = reader.read_strings();
    if (schema.task == Task::survival) output.event_name = reader.read_string();
  }
  for (std::size_t entry_count = reader.read_length(); entry_count > 0; --entry_count) {
    const std::string key = reader.read_string();
    schema.metadata[key] = reader.read_string();
  }
  if (has_input_rules) {
    if (read_flag(reader, "the missing tokens flag"))
      schema.missing_values = MissingValues(reader.read_strings());
    schema.dot_groups_thousands = read_flag(reader, "the thousands separator flag");
  } else {
    migrate_metadata_to_input_rules(schema);
  }
  check_stored_schema(schema);
  return schema;
}

}  // namespace weald
