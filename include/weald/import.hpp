#pragma once

// Imports trees that another library trained.

#include <memory>
#include <span>
#include <string>

#include "weald/export.hpp"
#include "weald/forest.hpp"
#include "weald/node_arrays.hpp"

namespace weald {

/// Builds a forest that averages the added trees. The forest has no bags, and keeps the trees' node
/// indices in apply(), decision_paths() and tree(). Invalid input causes a DataError, or an
/// OptionError for `options`, and leaves the builder unchanged.
class WEALD_API ForestBuilder {
 public:
  /// `source` names the library or the model, and must not be empty. `options` becomes
  /// Forest::options(); its `criterion` defines TreeNode::impurity and the default importances.
  ForestBuilder(Schema schema, std::string source, const Options& options = {});
  ForestBuilder(const ForestBuilder&) = delete;
  ForestBuilder& operator=(const ForestBuilder&) = delete;
  ~ForestBuilder();

  /// Copies the tree. With Schema::rounds_to_float32, each threshold is rounded down to a float32,
  /// which changes no comparison.
  void add_tree(const NodeArrays& nodes);

  /// `importances` has a non-negative number of any scale for each feature. If it is empty, the
  /// importances are computed from the leaves.
  Forest build(std::span<const double> importances = {}) const;

 private:
  std::unique_ptr<Model> model_;
};

}  // namespace weald
