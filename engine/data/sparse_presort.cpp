#include <algorithm>

#include "data/presort.hpp"
#include "data/ranking.hpp"

namespace weald {
namespace {

// At a density of 1/16 or more, dense columns train faster and need about the same memory.
constexpr std::size_t kMinElementsPerEntry = 16;

/// Returns one code per entry, followed by the code of zero if some row has no entry.
template <class T>
EncodedColumn rank_entries(std::span<const double> values, std::uint32_t row_count,
                           ArenaAllocator& allocator) {
  std::vector<SortKeyType<T>> keys(std::min<std::size_t>(values.size() + 1, row_count),
                                   SortKey<T>::encode(0));
  std::ranges::transform(values, keys.begin(),
                         [](double value) { return SortKey<T>::encode(static_cast<T>(value)); });
  RankingScratch<T> scratch;
  scratch.allocator = &allocator;
  return rank_keys<T>(keys, scratch);
}

std::span<std::byte> densify_codes(const EncodedColumn& encoded_column,
                                   std::span<const std::uint32_t> entry_rows, std::size_t row_count,
                                   ArenaAllocator& allocator) {
  const auto codes = allocator.allocate<std::byte>(row_count * encoded_column.bytes_per_code);
  visit_codes(
      codes.data(), encoded_column.bytes_per_code, [&]<class StoredCode>(StoredCode* dense_codes) {
        std::fill_n(dense_codes, row_count,
                    static_cast<StoredCode>(
                        encoded_column.get_code(std::min(entry_rows.size(), row_count - 1))));
        for (std::size_t i = 0; i < entry_rows.size(); ++i)
          dense_codes[entry_rows[i]] = static_cast<StoredCode>(encoded_column.get_code(i));
      });
  return codes;
}

}  // namespace

double estimate_sparse_presort_bytes(std::size_t row_count, std::size_t column_count,
                                     std::size_t entry_count) {
  // Bytes per entry: a value and an index in each of CSR and CSC, a code, and a distinct value.
  constexpr std::size_t kEntryBytes = 12 + 12 + 4 + 8;
  const std::size_t value_count = row_count * column_count;
  const std::size_t dense_code_bytes = entry_count * kMinElementsPerEntry < value_count
                                           ? 0
                                           : 2 * value_count * get_code_width(row_count);
  return static_cast<double>(entry_count * kEntryBytes + dense_code_bytes + 64 * row_count +
                             256 * column_count);
}

void presort_columns(PreparedData& data, CompressedSparseMatrix csr, const ThreadArena& arena) {
  constexpr std::size_t kEntriesPerTask = 1 << 14;
  const std::size_t column_count = data.schema.features.size();
  CompressedSparseMatrix csc = transpose_sparse(csr, data.original_row_indices, column_count);
  const bool should_stay_sparse =
      csr.values.size() * kMinElementsPerEntry < data.row_count * column_count;
  data.columns.resize(column_count);
  auto& allocators = data.take_ownership(std::vector<ArenaAllocator>(arena.size()));
  const std::size_t grain_size = kEntriesPerTask / (csr.values.size() / column_count + 16) + 1;
  arena.parallel_for_ranges(
      column_count, grain_size, [&](std::size_t begin, std::size_t end, std::size_t worker) {
        ArenaAllocator& allocator = allocators[worker];
        for (std::size_t column = begin; column < end; ++column) {
          const auto values = csc.get_values(column);
          EncodedColumn& encoded_column = data.columns[column];
          encoded_column =
              is_float_representable(MatrixView::column_major(values.data(), values.size(), 1))
                  ? rank_entries<float>(values, data.row_count, allocator)
                  : rank_entries<double>(values, data.row_count, allocator);
          if (!should_stay_sparse)
            encoded_column.codes =
                densify_codes(encoded_column, csc.get_indices(column), data.row_count, allocator);
        }
      });
  if (!should_stay_sparse) return;
  csc.values = std::vector<double>();
  data.sparse = std::make_shared<SparseEntries>(SparseEntries{std::move(csr), std::move(csc)});
}

}  // namespace weald
