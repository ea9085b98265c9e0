#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands/commands.hpp"
#include "cli/output/postprocessing_summary.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/terminal.hpp"
#include "model/unpack.hpp"
#include "schema/missing_values.hpp"

namespace weald::cli {
namespace {

struct InspectArguments {
  ModelArguments model;
  bool should_print_json = false;
  std::optional<std::size_t> tree_index;
  bool should_print_dot = false;
};

void define_inspect_flags(CLI::App& command, InspectArguments& arguments) {
  add_model_options(command, arguments.model);
  add_json_flag(command, arguments.should_print_json);
  CLI::Option* tree_option = add_optional_option(command, "--tree", arguments.tree_index,
                                                 "Show the tree with this zero-based index")
                                 ->check(CLI::Range(std::size_t{0}, limits::trees))
                                 ->excludes("--json");
  command.add_flag("--dot", arguments.should_print_dot, "Show the tree in Graphviz's DOT language")
      ->needs(tree_option);
}

std::string format_truncated_list(std::span<const std::string> items) {
  constexpr std::size_t kMaxItems = 10;
  const auto listed_items = items.first(std::min(items.size(), kMaxItems));
  return fmt::format("{}{}", fmt::join(listed_items, ", "),
                     listed_items.size() < items.size() ? ", ..." : "");
}

/// Returns the feature's categories, encoding or unit as " (...)", or an empty string for a plain
/// numeric feature.
std::string describe_feature(const Feature& feature) {
  if (feature.has_categories()) {
    return fmt::format(" ({}: {})",
                       format_count(feature.categories.size(),
                                    feature.categorical ? "category" : "ordered category",
                                    feature.categorical ? "categories" : "ordered categories"),
                       format_truncated_list(feature.categories));
  }
  if (feature.encoding != Encoding::plain)
    return fmt::format(" ({})", get_encoding_name(feature.encoding));
  return feature.unit.empty() ? "" : fmt::format(" (in {})", feature.unit);
}

/// Empty for an anomaly forest, whose splits are random.
std::vector<double> get_optional_importances(const Forest& forest) {
  return forest.schema().task == Task::anomaly ? std::vector<double>() : forest.importances();
}

void print_overview(const Forest& forest, std::size_t file_size) {
  const Schema& schema = forest.schema();
  print_line("{}", format_forest_summary(forest));
  print_line("Size: {}, {}", format_count(forest.node_count(), "node"),
             format_count(file_size, "byte"));
  for (const Output& output : schema.outputs) {
    if (!output.classes.empty())
      print_line("Classes{}: {}", output.name.empty() ? "" : " of " + output.name,
                 format_truncated_list(output.classes));
  }
  print_postprocessing(forest);
  const std::vector<double> importances = get_optional_importances(forest);
  print_line("Features{}:",
             importances.empty() ? "" : ", with their fraction of the total impurity decrease");
  for (std::size_t i = 0; i < schema.features.size(); ++i) {
    print_line("  {}{}{}",
               importances.empty() ? "" : fmt::format("{:5.1f}%  ", 100 * importances[i]),
               get_feature_name(schema, i), describe_feature(schema.features[i]));
  }
  print_line("Options:");
  for (const OptionDescription& option : describe_training(forest))
    print_line("  {} = {}", option.name, option.value);
  print_line("  missing = {}", fmt::join(schema.missing_values.tokens(), ","));
  for (const auto& [key, text] : schema.metadata) print_line("  {} = {}", key, text);
}

Json make_overview_json(const Forest& forest, std::size_t file_size) {
  const Schema& schema = forest.schema();
  Json json{{"task", get_task_name(schema.task)}, {"rows", forest.training_rows()},
            {"trees", forest.tree_count()},       {"first_tree", forest.options().first_tree},
            {"nodes", forest.node_count()},       {"bytes", file_size}};
  json["imported"] = forest.is_imported();
  if (forest.is_imported()) json["rows"] = nullptr;
  const std::vector<double> importances = get_optional_importances(forest);
  for (std::size_t i = 0; i < schema.features.size(); ++i) {
    Json feature{{"name", get_feature_name(schema, i)}};
    if (!importances.empty()) feature["importance"] = importances[i];
    const Feature& schema_feature = schema.features[i];
    if (schema_feature.has_categories()) feature["levels"] = schema_feature.categories;
    if (schema_feature.encoding != Encoding::plain)
      feature["encoding"] = get_encoding_name(schema_feature.encoding);
    if (!schema_feature.unit.empty()) feature["unit"] = schema_feature.unit;
    json["features"].push_back(std::move(feature));
  }
  for (const Output& output : schema.outputs)
    json["outputs"].push_back({{"name", output.name}, {"classes", output.classes}});
  if (schema.task == Task::survival) json["outputs"][0]["event"] = schema.outputs[0].event_name;
  add_postprocessing_json(forest, json);
  for (const OptionDescription& option : describe_training(forest))
    json["options"][std::string(option.name)] = option.value;
  return json;
}

/// Formats the condition under which a row goes to the left child.
std::string format_split(const Schema& schema, const TreeNode& node) {
  const std::string name = get_feature_name(schema, node.feature);
  const Feature& feature = schema.features[node.feature];
  const std::string_view missing_suffix = node.missing_left ? " or missing" : "";
  if (feature.categorical) {
    std::vector<std::string_view> categories;
    categories.reserve(node.categories.size());
    for (const std::uint16_t code : node.categories)
      categories.emplace_back(feature.categories[code]);
    return fmt::format("{} {}in {{{}}}{}", name, node.missing_left ? "not " : "",
                       fmt::join(categories, ", "), missing_suffix);
  }
  // Only in an imported tree can an infinite threshold send every row to the same child.
  if (std::isinf(node.threshold) && (node.threshold < 0) == node.missing_left)
    return fmt::format("{} is {}missing", name, node.missing_left ? "" : "not ");
  if (const int category_index = get_category_index(feature, std::floor(node.threshold));
      category_index >= 0)
    return fmt::format("{} <= {}{}", name, feature.categories[category_index], missing_suffix);
  const auto float_threshold = static_cast<float>(node.threshold);
  return fmt::format("{} <= {}{}", name,
                     float_threshold == node.threshold ? fmt::to_string(float_threshold)
                                                       : fmt::to_string(node.threshold),
                     missing_suffix);
}

std::string format_leaf(const Schema& schema, std::span<const double> leaf_value) {
  std::vector<std::string> parts;
  for (auto remaining_values = leaf_value; const Output& output : schema.outputs) {
    const auto values = remaining_values.first(std::max<std::size_t>(output.classes.size(), 1));
    const auto max_value = std::ranges::max_element(values);
    parts.push_back(output.classes.empty()
                        ? fmt::format("{:.6g}", *max_value)
                        : fmt::format("{} {:.0f}%", output.classes[max_value - values.begin()],
                                      100 * *max_value));
    remaining_values = remaining_values.subspan(values.size());
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string format_node(const Schema& schema, const Tree& tree, std::uint32_t node_index,
                        const TreeNode& node) {
  return fmt::format("{} ({})",
                     node.is_leaf()
                         ? format_leaf(schema, unpack_leaf_value(schema, tree, node_index))
                         : format_split(schema, node),
                     format_count(node.rows, "row"));
}

void print_tree(const Schema& schema, const Tree& tree) {
  const std::vector<TreeNode> nodes = unpack_tree_structure(schema, tree);
  // Limit the indentation, or a very deep tree would print mostly spaces.
  constexpr std::size_t kMaxIndentDepth = 40;
  struct PendingLine {
    std::uint32_t node_index;
    std::size_t depth;
    std::string_view branch_label;
  };
  for (std::vector<PendingLine> pending{{0, 0, ""}}; !pending.empty();) {
    const auto [node_index, depth, branch_label] = pending.back();
    pending.pop_back();
    const TreeNode& node = nodes[node_index];
    print_line("{}{}#{} {}", std::string(2 * std::min(depth, kMaxIndentDepth), ' '), branch_label,
               tree.get_node_id(node_index), format_node(schema, tree, node_index, node));
    if (!node.is_leaf())
      pending.insert(pending.end(),
                     {{node.right, depth + 1, "no: "}, {node.left, depth + 1, "yes: "}});
  }
}

void print_dot(const Schema& schema, const Tree& tree) {
  const std::vector<TreeNode> nodes = unpack_tree_structure(schema, tree);
  print_line("digraph tree {{");
  print_line("  node [shape=box];");
  for (std::uint32_t node_index = 0; node_index < nodes.size(); ++node_index) {
    const TreeNode& node = nodes[node_index];
    std::string label;
    for (const char c : escape_control_characters(format_node(schema, tree, node_index, node))) {
      label += c == '"' || c == '\\' ? std::string{'\\', c}
               : c == '&'            ? "&amp;"
                                     : std::string(1, c);
    }
    print_line("  {} [label=\"{}\"];", tree.get_node_id(node_index), label);
    if (!node.is_leaf())
      print_line("  {0} -> {1} [label=yes]; {0} -> {2} [label=no];", tree.get_node_id(node_index),
                 tree.get_node_id(node.left), tree.get_node_id(node.right));
  }
  print_line("}}");
}

void run_inspect(const InspectArguments& arguments) {
  const Forest forest = Forest::load(arguments.model.path, arguments.model.load_options);
  if (arguments.tree_index) {
    (arguments.should_print_dot ? print_dot : print_tree)(
        forest.schema(), get_tree(forest.model(), *arguments.tree_index));
    return;
  }
  const std::size_t file_size = std::filesystem::file_size(arguments.model.path);
  arguments.should_print_json ? print_json(make_overview_json(forest, file_size))
                              : print_overview(forest, file_size);
}

}  // namespace

void add_inspect_command(CLI::App& app) {
  add_command(app,
              {.name = "inspect",
               .summary = "Show a model's columns, options and sizes, or one tree",
               .example = "weald inspect iris.weald\n"
                          "weald inspect iris.weald --tree 0"},
              define_inspect_flags, run_inspect);
}

}  // namespace weald::cli
