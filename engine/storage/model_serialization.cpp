#include "storage/model_serialization.hpp"

#include <algorithm>
#include <array>

#include "storage/schema_serialization.hpp"
#include "util/file_checks.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

static_assert(sizeof(Node) == 8 && sizeof(ExtendedSplit) == 24 && sizeof(Vote) == 8);

void write_options(BinaryWriter& writer, const Options& options) {
  std::vector<std::string> assignments;
  for (const OptionDescription& option : options.describe()) {
    if (option.affects_model) assignments.push_back(std::string(option.name) + "=" + option.value);
  }
  writer.write_strings(assignments);
}

Options read_options(BinaryReader& reader) {
  Options options;
  try {
    for (const std::string& assignment : reader.read_strings()) {
      const std::size_t separator_index = assignment.find('=');
      options.set(assignment.substr(0, separator_index), assignment.substr(separator_index + 1));
    }
    options.validate();
    check_file_invariant(
        options.calibration == Calibration::none &&
            options.decision_threshold == DecisionThreshold(),
        "the header sets calibration or decision_threshold, expected them in the footer");
    check_file_invariant(!options.contamination,
                         "the header sets contamination, expected it in the footer");
  } catch (const OptionError& error) {
    throw_corrupt_file("invalid stored option: {}", error.what());
  }
  return options;
}

/// Calls `visit` on each array of a tree, in file order.
void for_each_array(auto& tree, auto visit) {
  visit(tree.nodes);
  visit(tree.extended_splits);
  visit(tree.categories);
  visit(tree.values);
  visit(tree.votes);
  visit(tree.leaf_sizes);
  visit(tree.row_leaves);
}

/// The tree index, followed by the length of each array of the tree.
using TreeHeader = std::array<std::uint32_t, 8>;

}  // namespace

void write_header(BinaryWriter& writer, const Model& model) {
  write_schema(writer, model.schema);
  write_options(writer, model.options);
  writer.write_uint64(model.training_row_count);
  writer.write_uint64(model.fingerprint);
}

Model read_header(BinaryReader& reader, bool has_input_rules) {
  Model model{.shared_schema = read_schema(reader, has_input_rules)};
  model.options = read_options(reader);
  model.training_row_count = reader.read_bounded_uint64("the training row count", limits::rows);
  model.fingerprint = reader.read_uint64();
  return model;
}

void write_tree(BinaryWriter& writer, const Tree& tree) {
  TreeHeader header{tree.index};
  for_each_array(tree, [length = &header[1]](const auto& array) mutable {
    *length++ = static_cast<std::uint32_t>(array.size());
  });
  writer.write_elements(header);
  for_each_array(tree, [&](const auto& array) { writer.write_elements(array); });
}

Tree read_tree(BinaryReader& reader) {
  std::span<const std::uint32_t> header;
  reader.read_elements(header, TreeHeader().size());
  Tree tree;
  tree.index = header.front();
  for_each_array(tree, [&reader, length = &header[1]](auto& array) mutable {
    reader.read_elements(array, *length++);
  });
  check_field_below("a tree index", tree.index, limits::trees);
  return tree;
}

void write_importances(BinaryWriter& writer, const std::vector<std::uint64_t>& importances) {
  std::vector<std::uint32_t> features;
  for (std::uint32_t feature = 0; feature < importances.size(); ++feature) {
    if (importances[feature] > 0) features.push_back(feature);
  }
  writer.write_array(features);
  for (const std::uint32_t feature : features) writer.write_uint64(importances[feature]);
}

std::vector<std::uint64_t> read_importances(BinaryReader& reader, std::size_t feature_count) {
  std::vector<std::uint32_t> features;
  reader.read_array(features);
  std::vector<std::uint64_t> importances(feature_count);
  for (const std::uint32_t feature : features) {
    check_field_below("an importance's feature index", feature, feature_count);
    importances[feature] = reader.read_uint64();
  }
  return importances;
}

}  // namespace weald
