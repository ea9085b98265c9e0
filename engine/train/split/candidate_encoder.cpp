#include "train/split/candidate_encoder.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace weald {

std::span<Code> CandidateEncoder::read_full_codes(const Candidate& candidate,
                                                  const NodeRows& rows) {
  full_codes_.ensure_capacity(rows.row_count + kPadding);
  reader_.read_full_codes(candidate.feature, get_sample_indices(rows), full_codes_.data());
  return {full_codes_.data(), rows.row_count};
}

void CandidateEncoder::rescale_codes(Candidate& candidate, const NodeRows& rows, LaneCodes codes) {
  if (candidate.max_code == 0) return;  // Search code 0 represents only code 0.
  const std::span<const Code> full_codes = read_full_codes(candidate, rows);
  const Code missing_code = candidate.has_missing ? kMissingCode : -1;
  Code min_code = kCodeSentinel;
  Code max_code = 0;
  for (const Code code : full_codes) {
    min_code = std::min(min_code, code == missing_code ? kCodeSentinel : code);
    max_code = std::max(max_code, code);
  }
  // Choose `origin` and `shift` so that the search codes are in [1, 2^15].
  const Code origin = min_code - 1;
  const int shift = std::bit_width(static_cast<std::uint32_t>(max_code - origin) >> 15);
  for (std::size_t row = 0; row < full_codes.size(); ++row) {
    codes[row] = full_codes[row] == missing_code ? kMissingCode
                                                 : reduce_code(full_codes[row] - origin, shift);
  }
  candidate.origin = origin;
  candidate.shift = shift;
  candidate.min_code = 1;
  candidate.max_code = static_cast<Code>(reduce_code(max_code - origin, shift));
}

void CandidateEncoder::rank_codes(Candidate& candidate, const NodeRows& rows, LaneCodes codes) {
  assert(rows.row_count <= kMaxRankedRows && candidate.origin == 0);
  std::array<std::uint32_t, kMaxRankedRows + kPadding> ranks;  // NOLINT(*-member-init)
  const std::size_t row_count = rows.row_count;
  const std::span<Code> node_codes(full_codes_.data(), row_count);
  if (candidate.shift > 0) {
    read_full_codes(candidate, rows);
  } else {
    for (std::size_t row = 0; row < row_count; ++row) node_codes[row] = codes[row];
  }
  context_.kernels.compute_ranks(node_codes.data(), rows.row_count, ranks.data());
  candidate.table_start = static_cast<std::uint32_t>(table_.size());
  candidate.table_size = rows.row_count;
  table_.resize(table_.size() + row_count);
  Code* const table = &table_[candidate.table_start];
  std::uint32_t max_rank = 0;
  for (std::size_t row = 0; row < row_count; ++row) {
    codes[row] = ranks[row];
    table[ranks[row]] = node_codes[row];
    max_rank = std::max(max_rank, ranks[row]);
  }
  candidate.shift = 0;
  candidate.max_code = static_cast<Code>(max_rank);
  // Only missing values have rank 0, so the smallest non-missing rank equals their count.
  candidate.min_code = candidate.has_missing ? std::ranges::count(node_codes, kMissingCode) : 0;
}

void CandidateEncoder::rank_categories(Candidate& candidate, const NodeStatistics& statistics,
                                       LaneCodes codes, const Random& node_random) {
  candidate.table_start = static_cast<std::uint32_t>(table_.size());
  if (!candidate.has_missing && candidate.max_code == candidate.min_code + 1) {
    // Skip sorting: two categories have only one possible split.
    table_.insert(table_.end(), {candidate.min_code, candidate.max_code});
    candidate.table_size = 2;
    candidate.origin = candidate.min_code;
    return;
  }
  const CategorySorter::Result result = category_sorter_.recode_as_ranks(
      codes, candidate.max_code, statistics,
      reader_.get_candidate_stream(node_random, candidate.feature));
  table_.insert(table_.end(), result.rank_to_code.begin(), result.rank_to_code.end());
  candidate.table_size = static_cast<std::uint32_t>(result.rank_to_code.size());
  candidate.gain_multiplier = static_cast<float>(result.gain_multiplier);
  candidate.explained_fraction = static_cast<float>(result.explained_fraction);
  candidate.has_missing = false;
  candidate.min_code = 0;
  candidate.max_code = static_cast<Code>(candidate.table_size - 1);
}

void CandidateEncoder::move_ranks_to_front(const Candidate& candidate, std::uint32_t rank_mask,
                                           LaneCodes codes, std::size_t row_count) {
  const auto table = std::span(table_).subspan(candidate.table_start, candidate.table_size);
  std::array<Code, 32> old_table{};
  std::array<SearchCode, old_table.size()> new_ranks{};
  std::ranges::copy(table, old_table.begin());
  std::array next_ranks{std::popcount(rank_mask), 0};
  for (std::size_t rank = 0; rank < table.size(); ++rank) {
    new_ranks[rank] = next_ranks[rank_mask >> rank & 1]++;
    table[new_ranks[rank]] = old_table[rank];
  }
  for (std::size_t row = 0; row < row_count; ++row) codes[row] = new_ranks[codes[row]];
}

void CandidateEncoder::decode_with_table(const Candidate& candidate, const Partition& partition,
                                         NodeSplit& result) const {
  const auto table = std::span(table_).subspan(candidate.table_start, candidate.table_size);
  MutableSplit& split = result.split;
  if (!candidate.is_categorical) {
    split.max_left_code = table[partition.max_left_code];
    if (split.min_right_code != kCodeSentinel)
      split.min_right_code = table[partition.min_right_code];
    return;
  }
  // Packing prefetches the values of these codes, so they must be valid.
  split.max_left_code = split.min_right_code = 0;
  result.present_category_count = candidate.table_size;
  result.explained_fraction = candidate.explained_fraction;
  const std::size_t left_count = partition.min_right_code - candidate.origin;
  if (reader_.get_column_info(candidate.feature).has_missing) {
    const std::size_t missing_rank = std::ranges::find(table, kMissingCode) - table.begin();
    if (missing_rank < table.size()) split.missing_right = missing_rank >= left_count;
  }
  result.category_codes = split.missing_right ? table.first(left_count) : table.subspan(left_count);
}

}  // namespace weald
