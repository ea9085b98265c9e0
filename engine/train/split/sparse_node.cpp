#include "train/split/sparse_node.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace weald {

namespace {

/// Returns the index of the last element of `sorted` that is at most `value`, or 0 if there is
/// none. Has no data-dependent branches, so consecutive searches overlap.
std::size_t find_floor_index(std::span<const std::uint32_t> sorted, std::uint32_t value) {
  std::size_t index = 0;
  for (std::size_t size = sorted.size(); size > 1; size -= size / 2)
    index += size / 2 * static_cast<std::size_t>(sorted[index + size / 2] <= value);
  return index;
}

}  // namespace

SparseNode::SparseNode(const TrainingContext& context)
    : context_(context),
      csc_(context.data.sparse->csc),
      sample_to_row_(context.data.row_count),
      feature_marks_(context.data.columns.size()) {}

void SparseNode::start_node(std::span<const std::uint32_t> sample_indices, bool may_mark_features) {
  // The approximate cost of accessing an uncached column, relative to reading one entry.
  constexpr double kColumnAccessCost = 40;
  row_offset_ += static_cast<std::uint32_t>(sample_indices_.size());
  if (sample_indices.size() > ~row_offset_) {
    std::ranges::fill(sample_to_row_, 0);
    row_offset_ = 1;
  }
  sample_indices_ = sample_indices;
  std::uint32_t* const sample_to_row = sample_to_row_.data();
  std::uint32_t offset_row = row_offset_;
#pragma GCC unroll 4
  for (const std::uint32_t index : sample_indices) sample_to_row[index] = offset_row++;
  // Marking reads the node's rows once, and saves reading most of the sampled columns if the node
  // has fewer entries than there are columns.
  const auto entry_count = static_cast<double>(csc_.indices.size());
  const auto column_count = static_cast<double>(feature_marks_.size());
  const double node_entry_count =
      entry_count * static_cast<double>(sample_indices.size()) / context_.data.row_count;
  has_marked_features_ =
      may_mark_features && node_entry_count < 2 * column_count &&
      node_entry_count <
          context_.features_per_split * (entry_count / column_count + kColumnAccessCost) / 2;
  if (has_marked_features_) mark_features();
}

void SparseNode::mark_features() {
  // `mark_` may wrap around. A stale mark that equals it only causes an unnecessary search.
  const std::uint8_t mark = ++mark_;
  std::uint8_t* const marks = feature_marks_.data();
  for (const std::uint32_t sample_index : sample_indices_) {
    const std::uint32_t original_index = context_.data.original_row_indices[sample_index];
    for (const std::uint32_t feature : context_.data.sparse->csr.get_indices(original_index))
      marks[feature] = mark;
  }
}

std::span<const std::uint32_t> SparseNode::sample_features(FeatureSampler::Sequence& sequence,
                                                           std::size_t max_sampled_count) {
  features_.ensure_capacity(max_sampled_count - sequence.get_sampled_count());
  std::size_t count = 0;
  while (sequence.get_sampled_count() < max_sampled_count) {
    features_[count] = sequence.sample_next();
    count += static_cast<std::size_t>(may_have_entries(features_[count]));
  }
  // The cache misses of all columns overlap in this loop, but would be serial in find_entries().
  for (const std::uint32_t feature : features_.span().first(std::exchange(count, 0))) {
    const auto column_rows = csc_.get_indices(feature);
    const EncodedColumn& column = context_.data.columns[feature];
    __builtin_prefetch(column_rows.data());
    __builtin_prefetch(column.codes.data());
    __builtin_prefetch(&column.bytes_per_code);
    features_[count] = feature;
    count += static_cast<std::size_t>(!column_rows.empty());
  }
  return features_.span().first(count);
}

std::span<const SparseNode::Match> SparseNode::match_rows(
    std::span<const std::uint32_t> column_rows) {
  const auto row_count = static_cast<std::uint32_t>(sample_indices_.size());
  matches_.ensure_capacity(std::min<std::size_t>(column_rows.size(), row_count) + 1);
  Match* end = matches_.data();
  // Choose the faster method: look up each of `column_rows` in `sample_to_row_`, or binary-search
  // `column_rows` for each row of the node.
  if (column_rows.size() <= std::size_t{2} * row_count * std::bit_width(column_rows.size())) {
    const std::uint32_t* const sample_to_row = sample_to_row_.data();
    const std::uint32_t row_offset = row_offset_;
    for (std::uint32_t entry = 0; const std::uint32_t sample_index : column_rows) {
      const std::uint32_t row = sample_to_row[sample_index] - row_offset;
      *end = {row, entry++};
      end += static_cast<std::size_t>(row < row_count);
    }
  } else {
    for (std::uint32_t row = 0; const std::uint32_t sample_index : sample_indices_) {
      const std::size_t entry = find_floor_index(column_rows, sample_index);
      *end = {row++, static_cast<std::uint32_t>(entry)};
      end += static_cast<std::size_t>(column_rows[entry] == sample_index);
    }
  }
  return {matches_.data(), end};
}

void SparseNode::find_entries(std::uint32_t feature, std::vector<Entry>& entries) {
  if (!may_have_entries(feature)) return entries.clear();
  const auto matches = match_rows(csc_.get_indices(feature));
  entries.resize(matches.size());
  const EncodedColumn& column = context_.data.columns[feature];
  visit_codes(column.codes.data(), column.bytes_per_code, [&](const auto* codes) {
    std::ranges::transform(matches, entries.begin(), [=](Match match) {
      return Entry{match.row, static_cast<Code>(codes[match.entry_index])};
    });
  });
}

Code SparseNode::find_code(std::uint32_t feature, std::uint32_t sample_index) const {
  const auto column_rows = csc_.get_indices(feature);
  const std::size_t entry = find_floor_index(column_rows, sample_index);
  if (column_rows.empty() || column_rows[entry] != sample_index) return get_zero_code(feature);
  return static_cast<Code>(context_.data.columns[feature].get_code(entry));
}

}  // namespace weald
