#pragma once

// Ranks a short array by comparing all pairs of its elements.

#include "kernels/simd.hpp"

namespace weald {
namespace {

WEALD_KERNEL inline void compute_ranks(const Code* codes, std::uint32_t count,
                                       std::uint32_t* ranks) {
  // The number of vectors ranked in one pass over the codes.
  constexpr std::uint32_t kInterleaveFactor = 4;
  for (std::uint32_t first = 0; first < count; first += kInterleaveFactor * kCodeLanes) {
    dispatch_count<kInterleaveFactor>(
        (count - first - 1) / kCodeLanes + 1, [&]<std::uint32_t VectorCount> {
          Codes code_vectors[VectorCount];
          Codes rank_vectors[VectorCount];
          for (std::uint32_t k = 0; k < VectorCount; ++k) {
            code_vectors[k] = load_codes(codes + first + k * kCodeLanes);
            rank_vectors[k] = Codes(0);
          }
          for (std::uint32_t i = 0; i < count; ++i) {
            for (std::uint32_t k = 0; k < VectorCount; ++k)
              rank_vectors[k] =
                  increment_masked(rank_vectors[k], code_vectors[k] > Codes(codes[i]));
          }
          for (std::uint32_t k = 0; k < VectorCount; ++k)
            store_codes(ranks + first + k * kCodeLanes, rank_vectors[k]);
        });
  }
}

}  // namespace
}  // namespace weald
