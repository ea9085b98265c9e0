#include "explain/permutation_rows.hpp"

#include <algorithm>
#include <memory>

#include "explain/permutation_plan.hpp"
#include "predict/sparse_predictor.hpp"

namespace weald {
namespace {

/// Decodes dense data to shape (n_rows, n_features), in the original row order.
template <Real T>
Buffer<T> decode_rows(const PreparedData& data, const ThreadArena& arena) {
  constexpr std::size_t kRowsPerTask = 256;
  const std::size_t column_count = data.columns.size();
  Buffer<T> values(data.row_count * column_count);
  arena.parallel_for_ranges(
      data.row_count, kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t column = 0; column < column_count; ++column) {
          const EncodedColumn& encoded_column = data.columns[column];
          for (std::size_t row = begin; row < end; ++row)
            values[data.original_row_indices[row] * column_count + column] =
                static_cast<T>(encoded_column.get_value(encoded_column.get_code(row)));
        }
      });
  return values;
}

template <Real T>
RowReader<T> make_decoded_row_reader(const PreparedData& data, const ThreadArena& arena) {
  return [decoded = std::make_shared<const Buffer<T>>(decode_rows<T>(data, arena)),
          column_count = data.columns.size()](std::span<const std::uint32_t> rows,
                                              std::size_t first_index, std::span<const T*> values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = decoded->data() + rows[first_index + i] * column_count;
      const std::size_t prefetch_index = std::min(first_index + i + values.size(), rows.size() - 1);
      const T* const prefetch_row = decoded->data() + rows[prefetch_index] * column_count;
      __builtin_prefetch(prefetch_row);
      __builtin_prefetch(prefetch_row + column_count - 1);
    }
  };
}

RowReader<double> make_sparse_row_reader(const PreparedData& data) {
  return [&data, densifiers = std::vector<RowDensifier>()](
             std::span<const std::uint32_t> rows, std::size_t first_index,
             std::span<const double*> values) mutable {
    while (densifiers.size() < values.size())
      densifiers.emplace_back(data.sparse->csr, data.columns.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = densifiers[i].densify_row(rows[first_index + i]).data();
  };
}

/// A reader that calls decode_chunk(rows, output) for `chunk_row_count` rows and the row after
/// them.
template <Real T>
RowReader<T> make_chunk_row_reader(std::size_t column_count, std::size_t chunk_row_count,
                                   const auto& decode_chunk) {
  return [=, chunk = std::vector<T>()](std::span<const std::uint32_t> rows, std::size_t first_index,
                                       std::span<const T*> values) mutable {
    const std::size_t offset = first_index % chunk_row_count;
    if (offset == 0) {
      rows = rows.subspan(first_index, std::min(chunk_row_count + 1, rows.size() - first_index));
      if (chunk.size() < rows.size() * column_count) {
        // Free the old array first, so that the two are never resident together.
        chunk = std::vector<T>();
        chunk.resize(rows.size() * column_count);
      }
      decode_chunk(rows, chunk.data());
    }
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = &chunk[(offset + i) * column_count];
  };
}

/// Decodes one column at a time, so that few pages of mapped data are resident.
template <Real T>
void decode_training_rows(const PreparedData& data, std::span<const std::uint32_t> prepared_rows,
                          std::span<const std::uint32_t> rows, T* output) {
  const std::size_t column_count = data.columns.size();
  std::size_t mapped_bytes = 0;
  for (std::size_t column = 0; column < column_count; ++column) {
    const EncodedColumn& encoded_column = data.columns[column];
    for (std::size_t i = 0; i < rows.size(); ++i)
      output[i * column_count + column] =
          static_cast<T>(encoded_column.get_value(encoded_column.get_code(prepared_rows[rows[i]])));
    mapped_bytes += encoded_column.get_byte_size();
    if (mapped_bytes < kMappedWindowBytes && column + 1 < column_count) continue;
    data.mapped_region.release();
    mapped_bytes = 0;
  }
}

}  // namespace

RowSampler make_oob_row_sampler(const BagSampler& bag_sampler,
                                const EvaluationTargets& ground_truth) {
  return [&, bag_counts = std::vector<std::uint32_t>()](std::uint32_t tree_index, Random& random,
                                                        std::vector<std::uint32_t>& rows) mutable {
    bag_counts.resize(ground_truth.row_count);
    bag_sampler.sample_bag(tree_index, bag_counts);
    rows.clear();
    for (std::uint32_t row = 0; row < bag_counts.size(); ++row) {
      if (bag_counts[row] > 0 || ground_truth.get_weight(row) == 0) continue;
      rows.push_back(row);
      std::swap(rows.back(), rows[random.uniform_int(static_cast<std::uint32_t>(rows.size()))]);
    }
  };
}

RowSampler make_held_out_row_sampler(const EvaluationTargets& ground_truth,
                                     std::size_t max_row_count) {
  std::vector<std::uint32_t> candidates;
  for (std::uint32_t row = 0; row < ground_truth.row_count; ++row) {
    if (ground_truth.get_weight(row) != 0) candidates.push_back(row);
  }
  std::vector<std::uint32_t> swap_indices(std::min(max_row_count, candidates.size()));
  return [candidates = std::move(candidates), swap_indices = std::move(swap_indices)](
             std::uint32_t, Random& random, std::vector<std::uint32_t>& rows) mutable {
    // A partial Fisher-Yates shuffle, which is undone so that no tree depends on another.
    rows.resize(swap_indices.size());
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      swap_indices[i] = i + random.uniform_int(static_cast<std::uint32_t>(candidates.size() - i));
      std::swap(candidates[i], candidates[swap_indices[i]]);
      rows[i] = candidates[i];
    }
    for (std::size_t i = rows.size(); i-- > 0;)
      std::swap(candidates[i], candidates[swap_indices[i]]);
  };
}

template <Real T>
RowReader<T> make_training_row_reader(const PreparedData& data, std::size_t chunk_row_count,
                                      const ThreadArena& arena) {
  if constexpr (std::same_as<T, double>) {
    if (data.sparse) return make_sparse_row_reader(data);
  }
  if (chunk_row_count == 0) return make_decoded_row_reader<T>(data, arena);
  const auto prepared_rows =
      std::make_shared<const std::vector<std::uint32_t>>(invert_row_order(data));
  return make_chunk_row_reader<T>(
      data.columns.size(), chunk_row_count,
      [&data, prepared_rows](std::span<const std::uint32_t> rows, T* output) {
        decode_training_rows(data, *prepared_rows, rows, output);
      });
}

template RowReader<float> make_training_row_reader(const PreparedData&, std::size_t,
                                                   const ThreadArena&);
template RowReader<double> make_training_row_reader(const PreparedData&, std::size_t,
                                                    const ThreadArena&);

RowReader<double> make_matrix_row_reader(MatrixView x) {
  return make_chunk_row_reader<double>(x.columns(), get_batch_row_count(x.columns()),
                                       [x](std::span<const std::uint32_t> rows, double* output) {
                                         for (const std::uint32_t row : rows) {
                                           for (std::size_t column = 0; column < x.columns();
                                                ++column)
                                             *output++ = x(row, column);
                                         }
                                       });
}

}  // namespace weald
