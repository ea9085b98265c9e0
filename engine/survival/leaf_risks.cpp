#include "survival/leaf_risks.hpp"

#include "survival/leaf_hazards.hpp"

namespace weald {

LeafRiskEstimator::LeafRiskEstimator(const PreparedData& data, const Options& options)
    : bag_sampler_(data, options),
      axis_(data.times, data.events, data.weights),
      term_counts_(axis_.size()) {
  std::uint32_t term_count = 0;
  for (std::size_t time_index = axis_.size(); time_index-- > 0;) {
    if (!axis_.get_event_rows(time_index).empty()) ++term_count;
    term_counts_[time_index] = term_count;
  }
}

void LeafRiskEstimator::set_leaf_risks(Tree& tree) const {
  struct Storage {
    std::shared_ptr<const void> tree_storage;
    std::vector<double> risks;
  };
  const auto storage =
      std::make_shared<Storage>(Storage{tree.storage, std::vector<double>(tree.values.size())});
  for_each_leaf_hazard(tree, bag_sampler_, axis_,
                       [&](std::uint32_t payload, std::size_t time_index, double hazard) {
                         storage->risks[payload] += hazard * term_counts_[time_index];
                       });
  tree.values = storage->risks;
  tree.storage = storage;
}

}  // namespace weald
