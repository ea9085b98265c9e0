#pragma once

// The trained model: prediction, evaluation, inspection and serialization.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weald/diagnostics.hpp"
#include "weald/export.hpp"
#include "weald/matrix.hpp"
#include "weald/metrics.hpp"
#include "weald/options.hpp"
#include "weald/postprocessing.hpp"
#include "weald/schema.hpp"
#include "weald/sparse.hpp"
#include "weald/table.hpp"
#include "weald/target.hpp"

namespace weald {

class Encoder;
struct Model;

/// An unpacked tree node. The root has index 0, and a child's index is greater than its parent's.
struct TreeNode {
  std::uint32_t left = 0;  ///< The left child's index; 0 in a leaf.
  std::uint32_t right = 0;
  std::uint32_t feature = 0;
  double threshold = 0;  ///< Values <= `threshold` go left.
  bool missing_left = false;
  /// For a categorical feature: the categories that go to the opposite child from missing values.
  std::vector<std::uint16_t> categories{};
  std::uint64_t rows = 0;       ///< The number of distinct in-bag rows.
  double weight = 0;            ///< The weight of the in-bag rows, including duplicates.
  std::vector<double> value{};  ///< Class probabilities, or a mean or median for each output.
  /// The Gini impurity or entropy of `value`, or the mean absolute error with that criterion.
  /// Otherwise NaN: a model stores no variances.
  double impurity = 0;

  bool is_leaf() const { return left == 0; }
};

/// The nodes that each row visits, as a CSR matrix with a column for each node of each tree.
struct DecisionPaths {
  std::vector<std::int64_t> starts;  ///< Row r visits `nodes` from starts[r] to starts[r + 1].
  std::vector<std::int64_t> nodes;   ///< Node i of tree t is first_node[t] + i.
  /// The node offset of each tree, followed by the total node count.
  std::vector<std::int64_t> first_node;
};

struct LoadOptions {
  /// Memory-maps the file instead of copying it, so that processes share its memory. The file may
  /// then be renamed, deleted or replaced by save(), but must not be overwritten in place.
  bool mmap = false;
};

/// A trained model. It is immutable, cheap to copy and safe to share between threads.
///
/// Prediction takes one column for each feature of the schema, in order, and writes row-major
/// results. `threads` = 0 uses every usable core; a single row always stays on the calling thread.
class WEALD_API Forest {
 public:
  static Forest load(const std::filesystem::path& path, const LoadOptions& options = {});
  static Forest from_bytes(std::span<const std::byte> bytes);
  /// Replaces `path` atomically.
  void save(const std::filesystem::path& path) const;
  std::vector<std::byte> to_bytes() const;
  /// Writes an ONNX model with float32 input, or float64 if `use_float64_input`. Throws if the file
  /// would exceed 2 GiB.
  void save_onnx(const std::filesystem::path& path, bool use_float64_input = false) const;

  /// Shape (n_rows, n_outputs): the mean, or the Output::class_number of the predicted class.
  void predict(FeatureView x, std::span<double> predictions, int threads = 0) const;
  /// Shape (n_rows, n_outputs): the id of the class that the decision threshold selects, or else of
  /// the most probable class. Ties go to the lowest id.
  void predict_class(FeatureView x, std::span<std::uint32_t> class_ids, int threads = 0) const;
  /// Shape (n_rows, class_count()): the vote fractions, calibrated if `calibration` is set.
  void predict_proba(FeatureView x, std::span<double> probabilities, int threads = 0) const;
  /// Shape (n_rows, n_trees): the index in tree() of the leaf that the row reaches.
  void apply(FeatureView x, std::span<std::uint32_t> leaf_ids, int threads = 0) const;
  DecisionPaths decision_paths(FeatureView x, int threads = 0) const;

  std::vector<double> predict(FeatureView x) const;
  std::vector<double> predict_proba(FeatureView x) const;

  /// Selects the model's features from `table` by name, and converts them by the input rules of the
  /// schema. A category unseen in training becomes missing, and is reported in `diagnostics`.
  Matrix encode(const Table& table, Diagnostics* diagnostics = nullptr, int threads = 0) const;

  Metrics evaluate(FeatureView x, const Targets& targets, std::span<const double> weights = {},
                   int threads = 0) const;
  /// Element i is the misclassification rate, or the mean squared error, of the first i + 1 trees.
  /// It scores the most probable class, even if the forest has a decision threshold.
  std::vector<double> error_curve(FeatureView x, const Targets& targets,
                                  std::span<const double> weights = {}, int threads = 0) const;

  const Schema& schema() const;
  /// The options that affect the model, with `trees` and `first_tree` as in this forest.
  const Options& options() const;
  const Postprocessing& get_postprocessing() const;
  /// Whether ForestBuilder built the forest. Whatever needs bags or training data then throws.
  bool is_imported() const;
  /// The `source` that was passed to ForestBuilder, or empty.
  const std::string& get_import_source() const;
  /// 0 if the forest is imported.
  std::size_t training_rows() const;
  std::size_t tree_count() const;
  std::size_t node_count() const;
  /// The approximate number of bytes that the model occupies, including shared or mapped memory.
  std::size_t get_memory_size() const;
  /// The total class count of all outputs; 0 for regression.
  std::size_t class_count() const;
  std::vector<TreeNode> tree(std::size_t tree_index) const;
  /// A forest with only the tree at `tree_index`, which shares the nodes and the schema of this
  /// forest. Its importances are computed from the leaves' predictions. It has no postprocessing.
  Forest single_tree(std::size_t tree_index) const;
  /// The features that `max_features_per_tree` sampled for the tree at `tree_index`, in ascending
  /// order. Throws OptionError if the forest is imported.
  std::vector<std::uint32_t> tree_features(std::size_t tree_index) const;
  /// The number of features that `max_features` samples at each split.
  std::size_t split_feature_count() const;
  /// Each feature's fraction of the total impurity decrease. All zero if no split decreases the
  /// impurity.
  std::vector<double> importances() const;

  /// Internal.
  explicit Forest(std::shared_ptr<const Model> model);
  const Model& model() const { return *model_; }

 private:
  std::shared_ptr<const Model> model_;
  std::shared_ptr<const Encoder> encoder_;  ///< Refers to the schema in `model_`.
};

/// Forest::evaluate on batches of rows, in memory that is independent of the row count.
class WEALD_API Evaluation {
 public:
  explicit Evaluation(const Forest& forest);
  ~Evaluation();

  void add(FeatureView x, const Targets& targets, std::span<const double> weights = {},
           int threads = 0);
  Metrics metrics() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weald
