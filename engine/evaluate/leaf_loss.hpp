#pragma once

// Loss of a single tree's prediction for one row.

#include <algorithm>
#include <utility>
#include <vector>

#include "evaluate/evaluation_targets.hpp"

namespace weald {

/// Scores a tree as if it were a one-tree forest.
class LeafLoss {
 public:
  LeafLoss(const Schema& schema, const EvaluationTargets& ground_truth)
      : ground_truth_(ground_truth),
        output_count_(schema.outputs.size()),
        output_by_class_(map_classes_to_outputs(schema)),
        argmax_keys_(output_count_) {
    for (const Output& output : schema.outputs) {
      for (std::uint32_t class_id = 0; class_id < output.classes.size(); ++class_id)
        id_by_class_.push_back(class_id);
    }
  }

  /// Returns the squared error or 0-1 loss of the leaf with `payload`, summed over the outputs.
  double operator()(const Tree& tree, std::uint32_t payload, std::size_t row) {
    const std::size_t row_offset = row * output_count_;
    if (payload < id_by_class_.size())
      return static_cast<double>(payload != ground_truth_.classes[row_offset]);
    if (!id_by_class_.empty()) find_argmax_classes(tree, payload);
    double loss = 0;
    for (std::size_t output_index = 0; output_index < output_count_; ++output_index) {
      const double error =
          id_by_class_.empty()
              ? tree.values[payload + output_index] -
                    ground_truth_.values[row_offset + output_index]
              : static_cast<double>(argmax_keys_[output_index].second !=
                                    ground_truth_.classes[row_offset + output_index]);
      loss += error * error;
    }
    return loss;
  }

 private:
  /// (-vote, class id): the minimum is the most probable class, with ties going to the lowest id.
  using ArgmaxKey = std::pair<std::int64_t, std::uint32_t>;

  void find_argmax_classes(const Tree& tree, std::uint32_t payload) {
    std::ranges::fill(argmax_keys_, ArgmaxKey());
    for_each_vote(tree, payload, id_by_class_.size(),
                  [&](std::uint32_t class_index, std::int64_t vote) {
                    ArgmaxKey& argmax_key = argmax_keys_[output_by_class_[class_index]];
                    argmax_key = std::min(argmax_key, ArgmaxKey(-vote, id_by_class_[class_index]));
                  });
  }

  const EvaluationTargets& ground_truth_;
  std::size_t output_count_;
  std::vector<std::uint32_t> output_by_class_;
  std::vector<std::uint32_t> id_by_class_;
  std::vector<ArgmaxKey> argmax_keys_;
};

}  // namespace weald
