#include "explain/proximity_matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "util/random.hpp"

namespace weald {
namespace {

/// Throws MemoryLimitError if the matches and the matrix that they are copied to do not fit.
void require_matrix_memory(const ProximityIndex& index, const LeafMatrix& queries,
                           std::size_t max_entry_count, const MemoryBudget& budget,
                           const ThreadArena& arena) {
  constexpr std::size_t kSampleSize = 256;
  constexpr double kBytesPerRow = 64;
  constexpr double kBytesPerEntry = sizeof(ProximityMatch) + sizeof(std::int64_t) + sizeof(double);
  const auto row_count = static_cast<double>(queries.row_count);
  const auto get_bytes = [&](double entries_per_row) {
    return row_count * (kBytesPerRow + kBytesPerEntry * entries_per_row);
  };
  if (queries.row_count == 0 ||
      budget.fits(get_bytes(static_cast<double>(std::min(max_entry_count, index.get_row_count())))))
    return;
  Random random;
  std::vector<std::uint32_t> sample(kSampleSize);
  for (std::uint32_t& row : sample)
    row = random.uniform_int(static_cast<std::uint32_t>(queries.row_count));
  std::atomic<std::size_t> sample_entry_count = 0;
  search_proximities(index, queries, sample, max_entry_count, arena,
                     [&](auto, auto matches, auto) { sample_entry_count += matches.size(); });
  const double entries_per_row = static_cast<double>(sample_entry_count) / kSampleSize;
  budget.require(fmt::format("a proximity matrix with about {:.0f} entries in each of {} rows",
                             entries_per_row, queries.row_count),
                 get_bytes(entries_per_row),
                 ", or keep fewer entries in each row with n_neighbors");
}

/// Sorts matches by row. Not thread-safe: use one instance per worker.
class MatchSorter {
 public:
  std::vector<ProximityMatch> sort_by_row(std::span<const ProximityMatch> matches,
                                          std::size_t row_count) {
    std::vector<ProximityMatch> sorted(matches.begin(), matches.end());
    // A bitmap of the rows is faster than comparisons, unless most of its words are empty.
    if (matches.size() < row_count / 1024) {
      std::ranges::sort(sorted, {}, &ProximityMatch::get_row);
      return sorted;
    }
    bitmap_.resize(row_count / 64 + 1);
    shared_counts_.resize(row_count);
    for (const ProximityMatch match : matches) {
      bitmap_[match.get_row() / 64] |= std::uint64_t{1} << match.get_row() % 64;
      shared_counts_[match.get_row()] = match.get_shared_count();
    }
    auto next_match = sorted.begin();
    for (std::uint32_t first_row = 0; std::uint64_t & word : bitmap_) {
      for (; word != 0; word &= word - 1) {
        const std::uint32_t row = first_row + std::countr_zero(word);
        *next_match++ = {shared_counts_[row], row};
      }
      first_row += 64;
    }
    return sorted;
  }

 private:
  std::vector<std::uint64_t> bitmap_;  ///< All zero between calls.
  std::vector<std::uint32_t> shared_counts_;
};

}  // namespace

ProximityMatrix compute_proximity_matrix(const ProximityIndex& index, const LeafMatrix& queries,
                                         std::span<const std::uint32_t> query_order,
                                         std::size_t max_entry_count, Bytes memory,
                                         const ThreadArena& arena) {
  constexpr std::size_t kRowsPerTask = 256;
  const MemoryBudget budget(memory.count, index.get_memory_size() + queries.get_memory_size());
  require_matrix_memory(index, queries, max_entry_count, budget, arena);
  std::vector<std::vector<ProximityMatch>> row_matches(queries.row_count);
  std::vector<MatchSorter> sorters(arena.size());
  search_proximities(index, queries, query_order, max_entry_count, arena,
                     [&](std::uint32_t row, auto matches, std::size_t worker_index) {
                       row_matches[row] =
                           sorters[worker_index].sort_by_row(matches, index.get_row_count());
                     });
  ProximityMatrix matrix;
  matrix.offsets.reserve(queries.row_count + 1);
  matrix.offsets.push_back(0);
  for (const auto& matches : row_matches)
    matrix.offsets.push_back(matrix.offsets.back() + std::ssize(matches));
  matrix.indices.resize(matrix.offsets.back());
  matrix.values.resize(matrix.offsets.back());
  const auto tree_count = static_cast<double>(queries.get_tree_count());
  arena.parallel_for_ranges(queries.row_count, kRowsPerTask,
                            [&](std::size_t begin, std::size_t end, std::size_t) {
                              std::size_t entry = matrix.offsets[begin];
                              for (std::size_t row = begin; row < end; ++row) {
                                for (const ProximityMatch match : row_matches[row]) {
                                  matrix.indices[entry] = match.get_row();
                                  matrix.values[entry++] = match.get_shared_count() / tree_count;
                                }
                              }
                            });
  return matrix;
}

}  // namespace weald
