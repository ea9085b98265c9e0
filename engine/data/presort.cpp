#include "data/presort.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "data/key_loading.hpp"
#include "data/ranking.hpp"
#include "data/short_column_ranker.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

bool has_infinite_value(const EncodedColumn& column) {
  const std::size_t max_code = column.get_distinct_count() - 1;
  const std::size_t min_code = std::min<std::size_t>(column.has_missing, max_code);
  return std::isinf(column.get_value(min_code)) || std::isinf(column.get_value(max_code));
}

/// Presorts the columns whose values are all representable as T. Columns are processed in batches,
/// so that one pass over a row-major input serves the whole batch.
template <class T>
class Presorter {
 public:
  Presorter(PreparedData& data, std::span<const MatrixView> columns,
            std::span<ArenaAllocator> allocators, const ThreadArena& arena)
      : columns_(columns),
        row_order_(data.original_row_indices),
        encoded_columns_(data.columns),
        arena_(arena),
        worker_scratch_(arena.size()) {
    for (std::size_t worker = 0; worker < arena.size(); ++worker)
      worker_scratch_[worker].allocator = &allocators[worker];
  }

  /// Returns false if some column has an infinite value.
  bool encode_columns(std::span<const std::uint32_t> column_indices) {
    if constexpr (std::same_as<T, float>) {
      if (get_row_count() <= kMaxShortColumnRows) {
        rank_short_columns(column_indices);
        return !has_infinity_;
      }
    }
    const std::size_t batch_size = choose_batch_size(column_indices.size());
    keys_.ensure_capacity(std::min(batch_size, column_indices.size()) * get_row_count());
    for (std::size_t offset = 0; offset < column_indices.size(); offset += batch_size) {
      const auto batch =
          column_indices.subspan(offset, std::min(batch_size, column_indices.size() - offset));
      copy_keys(batch);
      rank_columns(batch);
    }
    return !has_infinity_;
  }

 private:
  static constexpr std::size_t kValuesPerTask = 1 << 15;

  std::size_t get_row_count() const { return row_order_.size(); }

  std::size_t choose_batch_size(std::size_t column_count) const {
    // Larger batches use more of each cache line of a row-major input, but need more memory.
    const std::size_t preferred_size = std::clamp<std::size_t>(column_count / 32 * 8, 8, 32);
    // Enlarge the batch so that each thread gets at least two columns and two tasks.
    return std::max(
        {preferred_size, 2 * arena_.size(), 2 * arena_.size() * kValuesPerTask / get_row_count()});
  }

  void copy_keys(std::span<const std::uint32_t> batch) {
    constexpr std::size_t kColumnsPerTask = 32;
    const std::size_t rows_per_task = kValuesPerTask / std::min(kColumnsPerTask, batch.size());
    batch_columns_.clear();
    for (const std::uint32_t column : batch) batch_columns_.push_back(columns_[column]);
    arena_.parallel_for_ranges(
        batch.size(), kColumnsPerTask,
        [&](std::size_t first_column, std::size_t end_column, std::size_t) {
          arena_.parallel_for_ranges(
              get_row_count(), rows_per_task, [&](std::size_t begin, std::size_t end, std::size_t) {
                load_keys<T>(
                    std::span(batch_columns_).subspan(first_column, end_column - first_column),
                    row_order_.subspan(begin, end - begin),
                    &keys_[first_column * get_row_count() + begin], get_row_count());
              });
        });
  }

  void rank_columns(std::span<const std::uint32_t> batch) {
    const std::size_t grain_size = kValuesPerTask / get_row_count() + 1;
    arena_.parallel_for_ranges(
        batch.size(), grain_size, [&](std::size_t begin, std::size_t end, std::size_t worker) {
          for (std::size_t i = begin; i < end; ++i) {
            store_column(batch[i], rank_keys<T>({&keys_[i * get_row_count()], get_row_count()},
                                                worker_scratch_[worker]));
          }
        });
  }

  void rank_short_columns(std::span<const std::uint32_t> column_indices) {
    const std::size_t grain_size =
        (kValuesPerTask / get_row_count() / kShortColumnLanes) * kShortColumnLanes;
    arena_.parallel_for_ranges(column_indices.size(), grain_size,
                               [&](std::size_t begin, std::size_t end, std::size_t worker) {
                                 ShortColumnRanker ranker(row_order_, worker_scratch_[worker]);
                                 std::vector<MatrixView> lane_columns;
                                 for (; begin < end; begin += kShortColumnLanes) {
                                   const auto batch = column_indices.subspan(
                                       begin, std::min(kShortColumnLanes, end - begin));
                                   lane_columns.clear();
                                   for (const std::uint32_t column : batch)
                                     lane_columns.push_back(columns_[column]);
                                   ranker.sort_columns(lane_columns);
                                   for (std::size_t lane = 0; lane < batch.size(); ++lane)
                                     store_column(batch[lane], ranker.encode_lane(lane));
                                 }
                               });
  }

  void store_column(std::uint32_t column, const EncodedColumn& encoded_column) {
    encoded_columns_[column] = encoded_column;
    if (has_infinite_value(encoded_column)) has_infinity_ = true;
  }

  std::span<const MatrixView> columns_;
  std::span<const std::uint32_t> row_order_;
  std::span<EncodedColumn> encoded_columns_;
  const ThreadArena& arena_;
  std::vector<MatrixView> batch_columns_;
  Buffer<SortKeyType<T>> keys_;
  std::vector<RankingScratch<T>> worker_scratch_;
  std::atomic<bool> has_infinity_ = false;
};

void check_column_finite(const EncodedColumn& encoded_column, MatrixView values,
                         std::size_t column_index, const Feature& feature) {
  if (!has_infinite_value(encoded_column)) return;
  std::size_t row = 0;
  while (!std::isinf(values(row, 0))) ++row;
  throw_infinite_value(row, column_index, feature);
}

}  // namespace

void presort_columns(PreparedData& data, std::span<const MatrixView> columns,
                     std::size_t first_column, const ThreadArena& arena) {
  // A double column that is exactly representable as float sorts faster as float, and gives the
  // same model as float input.
  std::vector<std::uint8_t> is_float(columns.size());
  const std::size_t grain_size = (1 << 16) / data.row_count + 1;
  arena.parallel_for_ranges(columns.size(), grain_size,
                            [&](std::size_t begin, std::size_t end, std::size_t) {
                              for (std::size_t column = begin; column < end; ++column)
                                is_float[column] = is_float_representable(columns[column]);
                            });
  std::vector<std::uint32_t> float_columns;
  std::vector<std::uint32_t> double_columns;
  for (std::uint32_t column = 0; column < columns.size(); ++column)
    (is_float[column] != 0 ? float_columns : double_columns).push_back(column);

  data.columns.resize(columns.size());
  auto& allocators = data.take_ownership(std::vector<ArenaAllocator>(arena.size()));
  bool all_finite =
      Presorter<float>(data, columns, allocators, arena).encode_columns(float_columns);
  all_finite &= Presorter<double>(data, columns, allocators, arena).encode_columns(double_columns);
  for (std::size_t column = 0; !all_finite && column < columns.size(); ++column) {
    check_column_finite(data.columns[column], columns[column], first_column + column,
                        data.schema.features[column]);
  }
}

double estimate_presort_bytes(std::size_t row_count, std::size_t column_count,
                              std::size_t worker_count) {
  // Bytes per value: the input double, its sort key, its code and its distinct value.
  constexpr double kValueBytes = 8 + 8 + 4 + 8;
  constexpr double kColumnBytes = 512;
  const auto row_count_as_double = static_cast<double>(row_count);
  // Bytes per worker: the buffers of SortingRanker, and the lookup tables of rank_by_table().
  const double worker_bytes =
      14 * row_count_as_double + std::min(28 * row_count_as_double, 13 * kMebibyte) + kMebibyte / 4;
  const auto column_count_as_double = static_cast<double>(column_count);
  const auto active_worker_count = static_cast<double>(std::min(column_count, worker_count));
  // Each allocator with enough codes and distinct values may leave one huge page mostly unused.
  const double huge_page_count =
      std::min(active_worker_count, std::floor(column_count_as_double * row_count_as_double *
                                               (4 + 8) / ArenaAllocator::kHugeChunkThresholdBytes));
  return column_count_as_double * (row_count_as_double * kValueBytes + kColumnBytes) +
         active_worker_count * worker_bytes + huge_page_count * kHugePageBytes;
}

bool should_prepare_in_memory(const MemoryBudget& budget, std::size_t row_count,
                              std::size_t column_count, std::size_t worker_count) {
  // The targets, weights and groups need at most the memory of two more columns. The result retains
  // about half of the estimate, which leaves two thirds of the budget for training.
  return budget.fits(1.5 * estimate_presort_bytes(row_count, column_count + 2, worker_count));
}

}  // namespace weald
