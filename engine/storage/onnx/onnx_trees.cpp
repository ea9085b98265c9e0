// Every test is BRANCH_LEQ, so a categorical split becomes a search over ranges of category
// indices. BRANCH_EQ is unusable: ONNX Runtime merges chains of BRANCH_EQ nodes, which takes
// quadratic time in versions 1.21 to 1.24 and can change predictions in 1.32. BRANCH_MEMBER is
// expanded to such chains.
//
// ONNX Runtime loads a tree recursively, false branch first, and requires that a false branch leads
// to a node that it has not yet loaded. Only true branches can therefore share a child.

#include "storage/onnx/onnx_trees.hpp"

#include <algorithm>

#include "model/unpack.hpp"

namespace weald::onnx {
namespace {

/// The maximum number of consecutive tests in a search over category ranges. A higher value saves
/// nodes, but costs comparisons in prediction and recursion depth in loading.
constexpr std::size_t kMaxChainLength = 16;

/// One element of each `nodes_*` attribute.
struct EnsembleNode {
  std::size_t id = 0;
  std::uint32_t feature = 0;
  double threshold = 0;
  std::size_t true_id = 0;  ///< 0 in a leaf.
  std::size_t false_id = 0;
  bool is_missing_true = false;
};

/// One element of each `target_*` attribute.
struct LeafWeight {
  std::size_t node_id;
  std::uint32_t target;
  double weight;
};

/// Values up to `max_value` that are in no earlier range go to the node `child_id`.
struct CategoryRange {
  double max_value;
  std::size_t child_id;
};

/// A search that starts at the node `id`. A value that is in none of `ranges` goes to the node
/// `default_id`.
struct RangeSearch {
  std::size_t id;
  std::span<const CategoryRange> ranges;
  std::size_t default_id;
};

/// Converts one tree to ensemble nodes. The id of an original node is its index in the tree, and
/// added nodes get the subsequent ids.
class NodeGenerator {
 public:
  using Visitor = std::function<void(const EnsembleNode&)>;

  NodeGenerator(const Schema& schema, const Tree& tree, Visitor visit)
      : schema_(schema), tree_(tree), visit_(std::move(visit)), next_id_(tree.nodes.size()) {}

  /// Calls the visitor for each node, root first, as ONNX Runtime requires.
  void generate_nodes() {
    for (std::uint32_t id = 0; id < tree_.nodes.size(); ++id) {
      if (tree_.nodes[id].link == LinkFormat::encode_leaf()) {
        visit_({.id = id});
        continue;
      }
      const TreeNode split = unpack_split(schema_, tree_, id);
      if (schema_.features[split.feature].categorical) {
        generate_categorical_split(id, split);
      } else {
        visit_({id, split.feature, split.threshold, split.left, split.right, split.missing_left});
      }
    }
  }

 private:
  /// Generates the tests of a categorical `split`. NaN and any category above the last of
  /// `split.categories` fail every test, and reach the default child.
  void generate_categorical_split(std::size_t id, const TreeNode& split) {
    const std::size_t listed_id = split.missing_left ? split.right : split.left;
    const std::size_t default_id = split.missing_left ? split.left : split.right;
    std::vector<CategoryRange> ranges;
    for (const double category : split.categories) {
      if (!ranges.empty() && ranges.back().max_value == category - 1) {
        ranges.back().max_value = category;
        continue;
      }
      if (category > 0) ranges.push_back({category - 1, default_id});
      ranges.push_back({category, listed_id});
    }
    // If no category is listed, use a NaN threshold, which no value passes.
    if (ranges.empty()) ranges.push_back({kMissingValue, listed_id});
    for (searches_.push_back({id, ranges, default_id}); !searches_.empty();) {
      const RangeSearch search = searches_.back();
      searches_.pop_back();
      generate_chain(split.feature, search);
    }
  }

  /// Generates one node of a B-tree: a chain with a test for each group of ranges. A group of
  /// several ranges needs a nested search, which is added to `searches_`.
  void generate_chain(std::uint32_t feature, RangeSearch search) {
    auto& [id, ranges, default_id] = search;
    std::size_t group_size = 1;
    while (group_size * kMaxChainLength < ranges.size()) group_size *= kMaxChainLength;
    while (!ranges.empty()) {
      const auto group = ranges.first(std::min(ranges.size(), group_size));
      ranges = ranges.subspan(group.size());
      const std::size_t true_id = group.size() == 1 ? group.front().child_id : next_id_++;
      const std::size_t false_id = ranges.empty() ? default_id : next_id_++;
      visit_({id, feature, group.back().max_value, true_id, false_id});
      id = false_id;
      if (group.size() == 1) continue;
      // The last test of the group always passes, but its false branch needs a distinct node.
      const std::size_t unreachable_leaf_id = next_id_++;
      visit_({.id = unreachable_leaf_id});
      searches_.push_back({true_id, group, unreachable_leaf_id});
    }
  }

  const Schema& schema_;
  const Tree& tree_;
  Visitor visit_;
  std::size_t next_id_;
  std::vector<RangeSearch> searches_;
};

/// Appends one entry of an attribute to `list`.
template <class Entry>
using EntryEncoder = void (*)(ProtobufMessage& list, std::size_t tree_id, const Entry& entry);

/// Returns an attribute's entries for all trees. Only one tree's entries are in memory at a time.
ProtobufMessage generate_list(const Model& model, auto encode_tree) {
  return ProtobufMessage().append_generated(
      [&model, encode_tree](const ProtobufMessage::Sink& sink) {
        for (std::size_t tree_id = 0; tree_id < model.trees.size(); ++tree_id) {
          ProtobufMessage list;
          encode_tree(list, tree_id);
          list.write(sink);
        }
      });
}

ProtobufMessage generate_node_list(const Model& model, EntryEncoder<EnsembleNode> encode) {
  return generate_list(model, [&model, encode](ProtobufMessage& list, std::size_t tree_id) {
    NodeGenerator(model.schema, model.trees[tree_id], [&](const EnsembleNode& node) {
      encode(list, tree_id, node);
    }).generate_nodes();
  });
}

ProtobufMessage generate_weight_list(const Model& model, EntryEncoder<LeafWeight> encode) {
  return generate_list(model, [&model, encode](ProtobufMessage& list, std::size_t tree_id) {
    const Tree& tree = model.trees[tree_id];
    for (std::uint32_t id = 0; id < tree.nodes.size(); ++id) {
      if (tree.nodes[id].link != LinkFormat::encode_leaf()) continue;
      for_each_leaf_value(model.schema, tree, id, [&](std::uint32_t target, double weight) {
        encode(list, tree_id, {id, target, weight});
      });
    }
  });
}

template <class Entry>
void encode_tree_id(ProtobufMessage& list, std::size_t tree_id, const Entry& /*entry*/) {
  list.append_varint(tree_id);
}

template <auto kField, class Entry>
void encode_integer(ProtobufMessage& list, std::size_t /*tree_id*/, const Entry& entry) {
  list.append_varint(static_cast<std::uint64_t>(entry.*kField));
}

template <auto kField, class Entry>
void encode_double(ProtobufMessage& list, std::size_t /*tree_id*/, const Entry& entry) {
  list.append_little_endian(entry.*kField);
}

void encode_mode(ProtobufMessage& list, std::size_t /*tree_id*/, const EnsembleNode& node) {
  list.add_string(kStrings, node.true_id == 0 ? "LEAF" : "BRANCH_LEQ");
}

}  // namespace

ProtobufMessage make_tree_ensemble(const Model& model, std::string_view input,
                                   std::string_view output) {
  ProtobufMessage ensemble = make_operator_node("TreeEnsembleRegressor", {input}, output);
  ensemble.add_string(kDomain, "ai.onnx.ml")
      .add_message(kAttribute, make_int_attribute("n_targets", get_prediction_width(model.schema)))
      .add_message(
          kAttribute,
          make_attribute("aggregate_function", kStringAttribute).add_string(kString, "AVERAGE"));
  const auto add_integers = [&](std::string_view name, const ProtobufMessage& list) {
    ensemble.add_message(kAttribute, make_attribute(name, kIntsAttribute).add_message(kInts, list));
  };
  const auto add_doubles = [&](std::string_view name, const ProtobufMessage& list) {
    const ProtobufMessage values =
        make_tensor(kDouble, list.size() / sizeof(double)).add_message(kRawData, list);
    ensemble.add_message(kAttribute,
                         make_attribute(name, kTensorAttribute).add_message(kTensor, values));
  };
  add_integers("nodes_treeids", generate_node_list(model, encode_tree_id));
  add_integers("nodes_nodeids", generate_node_list(model, encode_integer<&EnsembleNode::id>));
  add_integers("nodes_featureids",
               generate_node_list(model, encode_integer<&EnsembleNode::feature>));
  add_integers("nodes_truenodeids",
               generate_node_list(model, encode_integer<&EnsembleNode::true_id>));
  add_integers("nodes_falsenodeids",
               generate_node_list(model, encode_integer<&EnsembleNode::false_id>));
  add_integers("nodes_missing_value_tracks_true",
               generate_node_list(model, encode_integer<&EnsembleNode::is_missing_true>));
  add_integers("target_treeids", generate_weight_list(model, encode_tree_id));
  add_integers("target_nodeids", generate_weight_list(model, encode_integer<&LeafWeight::node_id>));
  add_integers("target_ids", generate_weight_list(model, encode_integer<&LeafWeight::target>));
  add_doubles("nodes_values_as_tensor",
              generate_node_list(model, encode_double<&EnsembleNode::threshold>));
  add_doubles("target_weights_as_tensor",
              generate_weight_list(model, encode_double<&LeafWeight::weight>));
  return ensemble.add_message(kAttribute, make_attribute("nodes_modes", kStringsAttribute)
                                              .append(generate_node_list(model, encode_mode)));
}

}  // namespace weald::onnx
