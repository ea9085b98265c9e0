#include "model/compressed_sparse_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "schema/missing_values.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

CompressedSparseMatrix copy_sparse_view(SparseView x, const Schema& schema) {
  const std::size_t outer_size = x.is_by_rows() ? x.rows() : x.columns();
  const std::size_t inner_size = x.is_by_rows() ? x.columns() : x.rows();
  const std::string outer_name = x.is_by_rows() ? "row" : "column";
  if (inner_size > ~0U)
    throw DataError("the sparse matrix's " + outer_name + "s have length " +
                    format_number(inner_size) + ", maximum is " + format_number(~0U) +
                    "; pass it in CSR format");
  CompressedSparseMatrix matrix;
  x.visit([&](auto values, auto indices, auto offsets) {
    if (offsets.size() != outer_size + 1 || offsets.front() < 0 ||
        !std::ranges::is_sorted(offsets) ||
        std::cmp_greater(offsets.back(), std::min(values.size(), indices.size()))) {
      throw DataError("the sparse matrix has invalid " + outer_name + " offsets: expected " +
                      format_number(outer_size + 1) +
                      " non-decreasing values from 0 to at most the entry count");
    }
    matrix.indices.reserve(offsets.back() - offsets.front());
    matrix.values.reserve(offsets.back() - offsets.front());
    for (std::size_t outer_index = 0; outer_index < outer_size; ++outer_index) {
      std::int64_t previous_index = -1;
      for (auto entry_index = offsets[outer_index]; entry_index < offsets[outer_index + 1];
           ++entry_index) {
        const auto index = static_cast<std::size_t>(indices[entry_index]);
        if (indices[entry_index] <= std::exchange(previous_index, indices[entry_index]) ||
            index >= inner_size) {
          throw DataError(
              outer_name + " " + format_number(outer_index) + " of the sparse matrix: index " +
              format_number(previous_index) +
              " is out of range or out of order, expected strictly ascending indices below " +
              format_number(inner_size));
        }
        if (values[entry_index] == 0) continue;
        const std::size_t column = x.is_by_rows() ? index : outer_index;
        // A float sentinel must be matched before the value is converted to double.
        const bool is_missing = is_sentinel(schema.missing_values, values[entry_index]) &&
                                is_plain_numeric(schema.features[column]);
        if (!is_missing && std::isinf(values[entry_index]))
          throw_infinite_value(x.is_by_rows() ? outer_index : index, column,
                               schema.features[column]);
        matrix.indices.push_back(static_cast<std::uint32_t>(index));
        matrix.values.push_back(is_missing ? kMissingValue : values[entry_index]);
      }
      matrix.offsets.push_back(matrix.values.size());
    }
  });
  return matrix;
}

}  // namespace

CompressedSparseMatrix convert_to_csr(SparseView x, const Schema& schema) {
  CompressedSparseMatrix matrix = copy_sparse_view(x, schema);
  if (x.is_by_rows()) return matrix;
  std::vector<std::uint32_t> columns(x.columns());
  std::iota(columns.begin(), columns.end(), 0);
  return transpose_sparse(matrix, columns, x.rows());
}

CompressedSparseMatrix transpose_sparse(const CompressedSparseMatrix& source,
                                        std::span<const std::uint32_t> order,
                                        std::size_t outer_size) {
  CompressedSparseMatrix result{.offsets = std::vector<std::size_t>(outer_size + 1)};
  for (const std::uint32_t outer_index : order) {
    for (const std::uint32_t index : source.get_indices(outer_index)) ++result.offsets[index + 1];
  }
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  result.indices.resize(result.offsets.back());
  result.values.resize(result.offsets.back());
  std::vector<std::size_t> next_entry_indices = result.offsets;
  for (std::uint32_t inner_index = 0; inner_index < order.size(); ++inner_index) {
    for (std::size_t entry_index = source.offsets[order[inner_index]];
         entry_index < source.offsets[order[inner_index] + 1]; ++entry_index) {
      const std::size_t destination_index = next_entry_indices[source.indices[entry_index]]++;
      result.indices[destination_index] = inner_index;
      result.values[destination_index] = source.values[entry_index];
    }
  }
  return result;
}

}  // namespace weald
