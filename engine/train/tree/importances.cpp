#include "train/tree/importances.hpp"

#include <algorithm>
#include <array>

#include "kernels/criteria/gain_functions.hpp"
#include "model/model.hpp"

namespace weald {
namespace {

/// Passing a constant `output_count` removes the loops over the outputs.
template <class Gain>
void compute_gains_bottom_up(const CriterionTraits criterion, MutableTree& tree,
                             auto output_count) {
  const std::size_t split_count = tree.splits.size();
  // For each split, the weight of its node and then its means. Leaves map to an unused last record.
  const std::size_t record_size = 1 + output_count;
  const Buffer<double> records((split_count + 1) * record_size);
  const MutableNode* const nodes = tree.nodes.data();
  const double* const leaf_values = tree.values.data();
  const auto get_means = [&](const MutableNode& node) {
    const double* const record =
        &records[std::min<std::size_t>(node.split_index, split_count) * record_size];
    // Indexing avoids an unpredictable branch.
    const std::size_t is_leaf = node.split_index == MutableNode::kLeaf ? 1 : 0;
    const std::array weights{record, &node.weight};
    const std::array means{record + 1, leaf_values + node.payload};
    return ChildMeans{*weights[is_leaf], {means[is_leaf], output_count}};
  };
  // A split has a higher index than its parent, so reverse order visits children first.
  for (std::size_t split = split_count; split-- > 0;) {
    const ChildMeans left = get_means(nodes[2 * split + 1]);
    const ChildMeans right = get_means(nodes[2 * split + 2]);
    const double weight = left.weight + right.weight;
    const double gain = compute_impurity_decrease<Gain>(criterion, left, right);
    double* const record = &records[split * record_size];
    for (std::size_t output = 0; output < output_count; ++output)
      record[1 + output] = left.means[output] * (left.weight / weight) +
                           right.means[output] * (right.weight / weight);
    record[0] = weight;
    tree.splits[split].gain = gain;
  }
}

}  // namespace

void compute_regression_gains(const TrainingContext& context, MutableTree& tree) {
  visit_gain_function<double>(context.criterion.gain_function, [&]<class Gain> {
    context.output_count == 1
        ? compute_gains_bottom_up<Gain>(context.criterion, tree,
                                        std::integral_constant<std::size_t, 1>())
        : compute_gains_bottom_up<Gain>(context.criterion, tree, std::size_t{context.output_count});
  });
}

void add_importances(const MutableTree& tree, std::span<const std::uint32_t> split_order,
                     std::span<std::uint64_t> importances) {
  double total_gain = 0;
  for (const std::uint32_t index : split_order) total_gain += tree.splits[index].get_importance();
  if (total_gain == 0) return;
  for (const std::uint32_t index : split_order) {
    const MutableSplit& split = tree.splits[index];
    importances[split.feature] += static_cast<std::uint64_t>(
        static_cast<std::int64_t>(split.get_importance() / total_gain * kImportanceScale));
  }
}

}  // namespace weald
