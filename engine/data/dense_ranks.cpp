#include "data/dense_ranks.hpp"

#include <bit>

#include "data/radix_sort.hpp"
#include "kernels/dispatch.hpp"
#include "util/buffer.hpp"

namespace weald {

DenseRanks compute_dense_ranks(std::span<const double> values) {
  const auto count = static_cast<std::uint32_t>(values.size());
  const Buffer<KeyIndexPair<std::uint64_t>> items(count);
  const Buffer<KeyIndexPair<std::uint64_t>> scratch(count);
  std::uint64_t varying_bits = 0;
  for (std::uint32_t index = 0; index < count; ++index) {
    // The unsigned integer order of the keys is the numeric order of the values.
    const auto bits = std::bit_cast<std::int64_t>(values[index]);
    items[index] = {static_cast<std::uint64_t>(bits ^ ((bits >> 63) | INT64_MIN)), index};
    varying_bits |= items[index].key ^ items[0].key;
  }
  DenseRanks result{{}, std::vector<std::uint32_t>(count)};
  for (const auto [key, index] : std::span(
           radix_sort(get_active_kernels(), items.data(), scratch.data(), count, varying_bits),
           count)) {
    if (result.distinct_values.empty() || result.distinct_values.back() < values[index])
      result.distinct_values.push_back(values[index]);
    result.ranks[index] = static_cast<std::uint32_t>(result.distinct_values.size() - 1);
  }
  return result;
}

}  // namespace weald
