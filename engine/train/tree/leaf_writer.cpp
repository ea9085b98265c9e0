#include "train/tree/leaf_writer.hpp"

#include <algorithm>

#include "model/model.hpp"
#include "weald/limits.hpp"

namespace weald {

LeafWriter::LeafWriter(const TrainingContext& context, MutableTree& tree)
    : context_(context),
      tree_(tree),
      label_to_output_(map_classes_to_outputs(context.data.schema)) {}

/// Keeps only the most probable class of each output, with probability 1. The first class wins
/// ties.
void LeafWriter::apply_hard_voting() {
  const auto get_output = [&](const ClassProbability& entry) {
    return label_to_output_[entry.label];
  };
  std::ranges::sort(probabilities_, {}, [&](const ClassProbability& entry) {
    return std::tuple(get_output(entry), -entry.probability, entry.label);
  });
  const auto has_same_output = [&](const ClassProbability& a, const ClassProbability& b) {
    return get_output(a) == get_output(b);
  };
  probabilities_.erase(std::unique(probabilities_.begin(), probabilities_.end(), has_same_output),
                       probabilities_.end());
  for (ClassProbability& entry : probabilities_) entry.probability = 1;
}

std::uint32_t LeafWriter::write_values(const NodeSummary& summary, const MonotonicBounds& bounds) {
  const auto payload = static_cast<std::uint32_t>(tree_.values.size());
  for (const std::uint32_t output : summary.get_labels())
    tree_.values.push_back(std::clamp(summary.get_mean(output), bounds.min_mean, bounds.max_mean));
  // Rounding could make the impurity exceed the limit of stored values.
  if (context_.criterion.has_median_leaves)
    tree_.values.push_back(std::min(summary.get_absolute_error(), limits::target_magnitude));
  return payload;
}

std::uint32_t LeafWriter::write_votes(const NodeSummary& summary, const MonotonicBounds& bounds) {
  probabilities_.clear();
  if (context_.monotonic_constraints != nullptr && context_.total_class_count == 2) {
    const double positive_probability =
        std::clamp(summary.get_mean(1), bounds.min_mean, bounds.max_mean);
    if (positive_probability < 1) probabilities_.push_back({0, 1 - positive_probability});
    if (positive_probability > 0) probabilities_.push_back({1, positive_probability});
  } else {
    for (const std::uint32_t label : summary.get_labels())
      probabilities_.push_back({label, summary.get_mean(label)});
  }
  if (context_.options.voting == Voting::hard) apply_hard_voting();
  if (probabilities_.size() == 1) return probabilities_[0].label;

  const auto payload = static_cast<std::uint32_t>(label_to_output_.size() + tree_.votes.size());
  for (const ClassProbability& entry : probabilities_) {
    const auto fixed_point_probability =
        static_cast<std::int64_t>(entry.probability * 2 * Vote::kFixedPointOne + 1) / 2;
    tree_.votes.emplace_back(entry.label, fixed_point_probability,
                             &entry == &probabilities_.back());
  }
  return payload;
}

}  // namespace weald
