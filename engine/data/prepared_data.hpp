#pragma once

// Training data after presorting. Each value is replaced losslessly by its code: its rank among the
// column's distinct values. Rows are stored in the prepared order, which is sorted by class if
// there is one classification output. Stable partitioning preserves that order in every node.
//
// Split search reads 16-bit search codes. They equal the codes, except in a column with more than
// 2^16 distinct values, where a search code is code / 2^shift rounded up. Training reads the full
// codes of such a column if a node's search codes are too coarse.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/compressed_sparse_matrix.hpp"
#include "util/arena_allocator.hpp"
#include "util/buffer.hpp"
#include "util/mapped_region.hpp"
#include "util/thread_arena.hpp"
#include "weald/dataset.hpp"

namespace weald {

/// The size in bytes of a code in a column with `distinct_count` distinct values.
inline std::uint32_t get_code_width(std::size_t distinct_count) {
  return distinct_count <= (1U << 8) ? 1 : distinct_count <= (1U << 16) ? 2 : 4;
}

/// Calls `visitor` with `codes` cast to a pointer to unsigned integers of `bytes_per_code` bytes.
template <class Visitor>
void visit_codes(std::byte* codes, std::uint32_t bytes_per_code, Visitor visitor) {
  // NOLINTBEGIN(*-reinterpret-cast)
  if (bytes_per_code == 1) return visitor(reinterpret_cast<std::uint8_t*>(codes));
  if (bytes_per_code == 2) return visitor(reinterpret_cast<std::uint16_t*>(codes));
  visitor(reinterpret_cast<std::uint32_t*>(codes));
  // NOLINTEND(*-reinterpret-cast)
}

inline std::uint32_t reduce_code(std::uint32_t code, int shift) {
  return (code + (1U << shift) - 1) >> shift;
}

/// PreparedData::row_codes may be read this many bytes past its end.
inline constexpr std::size_t kRowPadding = 64;

/// One presorted column.
struct EncodedColumn {
  std::span<std::byte> codes;
  std::uint32_t bytes_per_code = 1;
  bool has_missing = false;  ///< If true, code 0 represents NaN.
  /// The value of each code. `double_values` is used instead of `float_values` only if some value
  /// is not exactly representable as a float.
  std::span<float> float_values;
  std::span<double> double_values;

  std::uint32_t get_code(std::size_t index) const {
    std::uint32_t result = 0;
    visit_codes(codes.data(), bytes_per_code,
                [&](const auto* typed_codes) { result = typed_codes[index]; });
    return result;
  }
  bool has_wide_codes() const { return bytes_per_code > 2; }
  /// Returns the right shift that converts a code to a search code. It keeps search codes below
  /// 0xffff, so that refining a split can increment them.
  int get_search_shift() const {
    return has_wide_codes() ? static_cast<int>(std::bit_width((get_distinct_count() - 2) / 0xfffe))
                            : 0;
  }
  std::size_t get_distinct_count() const { return float_values.size() + double_values.size(); }
  std::size_t get_byte_size() const {
    return codes.size() + float_values.size_bytes() + double_values.size_bytes();
  }
  bool has_double_values() const { return !double_values.empty(); }
  double get_value(std::size_t code) const {
    return has_double_values() ? double_values[code] : float_values[code];
  }
};

/// The sparsity structure of very sparse data. An EncodedColumn then has one code per stored entry,
/// followed by the code of zero.
struct SparseEntries {
  CompressedSparseMatrix csr;  ///< Indexed by original row.
  CompressedSparseMatrix csc;  ///< Indexed by prepared row; stores no values.
};

/// The arrays are views into `storage`, which copies of this struct share.
struct PreparedData {
  Schema schema;
  std::uint32_t row_count = 0;
  std::vector<EncodedColumn> columns;

  /// A row-major copy of the search codes, all `row_code_width` bytes wide, for nodes whose rows
  /// are far apart. Empty for sparse data, for data with many short columns, and for file-backed
  /// data.
  std::span<const std::byte> row_codes;
  std::uint32_t row_code_width = 1;
  std::shared_ptr<const SparseEntries> sparse;

  std::span<const std::uint32_t> original_row_indices;  ///< Indexed by prepared row.
  /// Shape (row_count, output_count), in prepared order. A label is an index into the concatenated
  /// classes of all outputs.
  std::span<const std::uint32_t> labels;
  std::span<const double> targets;
  // Only for the task survival, whose `targets` are the log-rank scores of these arrays.
  std::span<const double> times;
  std::span<const std::uint8_t> events;

  // Indexed by original row, because bags are sampled in that order; empty if not provided.
  std::span<const double> weights;
  std::span<const std::uint32_t> groups;  ///< Numbered in order of first appearance.
  std::uint32_t group_count = 0;

  std::uint64_t fingerprint = 0;

  std::vector<std::shared_ptr<const void>> storage;
  MappedRegion mapped_region;

  /// Moves `owned` into `storage`, where it lives as long as any copy of this struct.
  template <class T>
  T& take_ownership(T owned) {
    const auto shared = std::make_shared<T>(std::move(owned));
    storage.push_back(shared);
    return *shared;
  }

  std::size_t get_output_count() const { return schema.outputs.size(); }
  bool has_double_values() const {
    return std::ranges::any_of(columns, &EncodedColumn::has_double_values);
  }
  bool has_row_codes() const { return !row_codes.empty(); }
  std::size_t get_code_bytes_per_row() const { return columns.size() * row_code_width; }
};

/// `columns` has one single-column view per feature. Categorical columns hold category indices.
PreparedData prepare_data(std::vector<Feature> features, std::span<const MatrixView> columns,
                          const Targets& targets, const DatasetOptions& options);
PreparedData prepare_data(std::vector<Feature> features, SparseView x, const Targets& targets,
                          const DatasetOptions& options);

/// The size in bytes of the largest code.
std::uint32_t get_max_code_width(const PreparedData& data);
/// Sets `row_code_width` to match the columns.
void set_row_code_width(PreparedData& data);

/// The prepared row of each original row.
std::vector<std::uint32_t> invert_row_order(const PreparedData& data);

/// The size in bytes of the schema and the column descriptors, which copies of `data` do not share.
double count_metadata_bytes(const PreparedData& data);
/// The size in bytes of the targets, weights, groups and row order.
double count_row_array_bytes(const PreparedData& data);
/// The size in bytes of the part of `data` that is not in a mapped file.
double count_heap_bytes(const PreparedData& data);

/// Whether a row-major copy of the codes would speed up training.
bool should_add_row_codes(const PreparedData& data);
void add_row_codes(PreparedData& data, const ThreadArena& arena);

std::uint64_t hash_column(const EncodedColumn& column);
std::uint64_t compute_fingerprint(const PreparedData& data,
                                  std::vector<std::uint64_t> column_hashes);

/// Prepares everything except the features, from validated inputs. `targets` may be empty.
PreparedData prepare_rows(std::size_t row_count, const Targets& targets,
                          const DatasetOptions& options);

}  // namespace weald
