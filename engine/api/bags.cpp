#include "weald/bags.hpp"

#include "data/bag_sampler.hpp"
#include "evaluate/bag_reconstruction.hpp"

namespace weald {

struct Bags::State {
  State(const Forest& trained_forest, const BagInputs& inputs)
      : forest(trained_forest),
        data(prepare_bag_rows(trained_forest.model(), inputs)),
        bag_sampler(data, get_sampling_options(trained_forest.model(), inputs)) {}

  Forest forest;
  PreparedData data;
  BagSampler bag_sampler;
};

Bags::Bags(const Forest& forest, const BagInputs& inputs)
    : state_(std::make_shared<State>(forest, inputs)) {}

std::vector<std::uint32_t> Bags::counts(std::size_t tree_index) const {
  std::vector<std::uint32_t> counts(state_->data.row_count);
  state_->bag_sampler.sample_bag(get_tree(state_->forest.model(), tree_index).index, counts);
  return counts;
}

}  // namespace weald
