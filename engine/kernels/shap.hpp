#pragma once

// The arithmetic of one edge in a SHAP traversal. Lanes are rows, so no sum crosses lanes.

#include "kernels/simd.hpp"

namespace weald {
namespace {

using NativeDoubles = xsimd::batch<double, Arch>;

inline auto load_row_mask(const double* flags) {
  return NativeDoubles::load_unaligned(flags) > NativeDoubles(0.0);
}

WEALD_KERNEL inline void extend_path(const ShapEdge& edge, const double* source, double scale,
                                     double* destination) {
  const std::size_t row_count = edge.row_count;
  const std::size_t point_count = edge.point_count;
  const NativeDoubles inactive_factor(edge.inactive_factor);
  if (edge.active_mask == nullptr) {
    for (std::size_t index = 0; index < point_count * row_count; index += NativeDoubles::size)
      (NativeDoubles::load_unaligned(source + index) * inactive_factor * NativeDoubles(scale))
          .store_unaligned(destination + index);
    return;
  }
  for (std::size_t row = 0; row < row_count; row += NativeDoubles::size) {
    const auto is_active = load_row_mask(edge.active_mask + row);
    const auto follows = load_row_mask(edge.follow_mask + row);
    for (std::size_t point = 0; point < point_count; ++point) {
      const NativeDoubles factor = xsimd::select(
          follows, NativeDoubles(edge.follow_factor[point]),
          xsimd::select(is_active, NativeDoubles(edge.diverge_factor[point]), inactive_factor));
      const std::size_t index = point * row_count + row;
      (NativeDoubles::load_unaligned(source + index) * factor * NativeDoubles(scale))
          .store_unaligned(destination + index);
    }
  }
}

WEALD_KERNEL inline void add_edge_contribution(const ShapEdge& edge, const double* sums,
                                               double* values, double* merged_sums) {
  const std::size_t row_count = edge.row_count;
  const std::size_t point_count = edge.point_count;
  if (edge.active_mask == nullptr) {
    for (std::size_t index = 0; merged_sums != nullptr && index < point_count * row_count;
         index += NativeDoubles::size)
      (NativeDoubles::load_unaligned(merged_sums + index) +
       NativeDoubles::load_unaligned(sums + index))
          .store_unaligned(merged_sums + index);
    return;
  }
  dispatch_bool(merged_sums != nullptr, [&]<bool ShouldMerge>() {
    for (std::size_t row = 0; row < row_count; row += NativeDoubles::size) {
      const auto follows = load_row_mask(edge.follow_mask + row);
      NativeDoubles contribution(0.0);
      for (std::size_t point = 0; point < point_count; ++point) {
        const std::size_t index = point * row_count + row;
        const NativeDoubles sum = NativeDoubles::load_unaligned(sums + index);
        contribution += sum * xsimd::select(follows, NativeDoubles(edge.follow_coefficient[point]),
                                            NativeDoubles(edge.diverge_coefficient[point]));
        if (ShouldMerge)
          (NativeDoubles::load_unaligned(merged_sums + index) + sum)
              .store_unaligned(merged_sums + index);
      }
      contribution *= NativeDoubles::load_unaligned(edge.active_mask + row);
      (NativeDoubles::load_unaligned(values + row) + contribution).store_unaligned(values + row);
    }
  });
}

}  // namespace
}  // namespace weald
