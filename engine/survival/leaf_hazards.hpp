#pragma once

// The Nelson-Aalen hazard of each leaf, from which both risk scores and curves are computed.

#include "data/bag_sampler.hpp"
#include "data/time_axis.hpp"
#include "model/model.hpp"
#include "util/buffer.hpp"

namespace weald {

/// Calls visit(payload, time_index, hazard) as TimeAxis::for_each_hazard() does, with the in-bag
/// rows of each leaf as a stratum. `tree` must have `row_leaves`.
void for_each_leaf_hazard(const Tree& tree, const BagSampler& bag_sampler, const TimeAxis& axis,
                          auto visit) {
  // The counts are needed only for the weights, so their buffer then holds each row's payload.
  const Buffer<std::uint32_t> integers(tree.row_leaves.size());
  const Buffer<double> weights(integers.size());
  bag_sampler.sample_bag(tree.index, integers.span());
  bag_sampler.compute_sample_weights(integers.span(), weights.span());
  for (std::size_t row = 0; row < integers.size(); ++row)
    integers[row] = tree.nodes[tree.row_leaves[row]].payload;
  axis.for_each_hazard(
      tree.values.size(), [&](std::uint32_t row) { return integers[row]; },
      [&](std::uint32_t row) { return weights[row]; }, visit);
}

}  // namespace weald
