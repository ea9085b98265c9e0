#pragma once

// An owning CSR or CSC matrix, and conversions between the two.

#include <cstdint>
#include <span>
#include <vector>

#include "weald/schema.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// The nonzero entries in CSR or CSC layout. The outer dimension is rows in CSR and columns in CSC;
/// `indices` are along the inner dimension.
struct CompressedSparseMatrix {
  std::vector<std::size_t> offsets{0};
  std::vector<std::uint32_t> indices{};
  std::vector<double> values{};

  std::size_t get_outer_size() const { return offsets.size() - 1; }
  std::span<const std::uint32_t> get_indices(std::size_t outer_index) const {
    return std::span(indices).subspan(offsets[outer_index],
                                      offsets[outer_index + 1] - offsets[outer_index]);
  }
  std::span<const double> get_values(std::size_t outer_index) const {
    return std::span(values).subspan(offsets[outer_index],
                                     offsets[outer_index + 1] - offsets[outer_index]);
  }
};

/// Copies `x` in CSR layout. Throws DataError if it is malformed or contains an infinity.
/// Missing-value sentinels other than 0 become NaN.
CompressedSparseMatrix convert_to_csr(SparseView x, const Schema& schema);

/// Converts between CSR and CSC. Outer index order[i] of `source` becomes inner index i of the
/// result, whose outer dimension has size `outer_size`.
CompressedSparseMatrix transpose_sparse(const CompressedSparseMatrix& source,
                                        std::span<const std::uint32_t> order,
                                        std::size_t outer_size);

}  // namespace weald
