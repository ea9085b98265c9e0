#include "tables/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "schema/column_matcher.hpp"
#include "schema/text.hpp"
#include "tables/parquet/backend.hpp"
#include "util/memory_budget.hpp"
#include "weald/dataset.hpp"
#include "weald/error.hpp"

namespace weald::tables {
namespace {

bool is_regular_path(const std::string& path) {
  std::error_code ignored_error;
  return std::filesystem::is_regular_file(path, ignored_error);
}

bool is_parquet_file(const std::string& path) {
  std::array<char, 5> magic{};
  if (is_regular_path(path)) std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  // A CSV file may start with a column named PAR1, but its fifth byte is then printable.
  return std::string_view(magic.data(), 4) == "PAR1" && magic.back() == '\x15';
}

BatchSource open_source(const std::string& path, const ReadOptions& options,
                        const ThreadArena& arena) {
  if (Dataset::is_prepared_file(path))
    throw DataError(path +
                    " is a prepared dataset, which can only be the sole input for training; "
                    "expected CSV or Parquet");
  return (is_parquet_file(path) ? open_parquet : open_csv)(path, options, arena);
}

}  // namespace

void load_parquet_backend(std::span<const std::string> paths, std::uint64_t limit_bytes) {
  ParquetBackend* const backend = get_parquet_support().backend;
  if (backend == nullptr || std::ranges::none_of(paths, is_parquet_file)) return;
  MemoryBudget(limit_bytes)
      .require("loading the Parquet library", static_cast<double>(backend->get_load_bytes()));
  backend->load();
}

Reader::Reader(std::vector<std::string> paths, const ReadOptions& options, int thread_count,
               bool needs_rewind)
    : paths_(std::move(paths)),
      options_(options),
      arena_(thread_count),
      caches_all_batches_(needs_rewind && !std::ranges::all_of(paths_, is_regular_path)) {
  open_current_file();
  cached_batches_.push_back(current_);
}

void Reader::open_current_file() {
  // Close the previous file first, so that the two do not hold memory at once.
  source_ = {};
  current_ = {};
  source_ = parquet_start_ ? parquet_start_ : open_source(paths_[file_index_], options_, arena_);
  if (paths_.size() == 1 && !parquet_start_ && is_parquet_file(path())) parquet_start_ = source_;
  current_.batch = source_();
  if (names_.empty()) {
    names_ = current_.batch->names();
    for (std::size_t column = 0; column < names_.size(); ++column)
      types_.push_back(current_.batch->get_column_type(column));
  }
  current_.column_indices = std::make_shared<std::vector<std::size_t>>(
      match_columns(*current_.batch, paths_[file_index_]));
}

std::vector<std::size_t> Reader::match_columns(const Batch& batch,
                                               const std::string& batch_path) const {
  std::vector<std::size_t> column_indices(names_.size());
  std::iota(column_indices.begin(), column_indices.end(), 0);
  if (batch.names() == names_) return column_indices;
  const ColumnMatcher matcher(batch.names());
  std::vector<bool> is_matched(batch.names().size());
  for (std::size_t column = 0; column < names_.size(); ++column) {
    // A column without a name is never read.
    if (names_[column].empty()) continue;
    const std::vector<std::size_t> matches = matcher.find_all(names_[column]);
    if (matches.size() != 1 || is_matched[matches.front()]) {
      throw DataError(fmt::format("{} has a column {}, but {} has {}", path(),
                                  quote_text(names_[column]), batch_path,
                                  matches.size() > 1 ? "several" : "none"));
    }
    is_matched[column_indices[column] = matches.front()] = true;
  }
  for (std::size_t column = 0; column < is_matched.size(); ++column) {
    if (is_matched[column] || batch.names()[column].empty()) continue;
    throw DataError(fmt::format("{} has a column {}, but {} has none", batch_path,
                                quote_text(batch.names()[column]), path()));
  }
  return column_indices;
}

std::vector<std::size_t> Reader::estimate_decoder_bytes() const {
  std::vector<std::size_t> decoder_bytes(names_.size());
  for (const std::string& file_path : paths_) {
    if (!is_parquet_file(file_path)) continue;
    const std::shared_ptr<const Batch> batch =
        paths_.size() == 1 ? current_.batch : open_parquet(file_path, options_, arena_)();
    const std::vector<std::size_t> column_indices = match_columns(*batch, file_path);
    for (std::size_t column = 0; column < names_.size(); ++column) {
      if (names_[column].empty()) continue;
      decoder_bytes[column] =
          std::max(decoder_bytes[column], batch->get_decoder_bytes(column_indices[column]));
    }
  }
  return decoder_bytes;
}

bool Reader::advance() {
  if (batch_index_ + 1 < cached_batches_.size()) {
    current_ = cached_batches_[++batch_index_];
    return true;
  }
  if (auto batch = source_()) {
    current_.batch = std::move(batch);
  } else if (file_index_ + 1 < paths_.size()) {
    ++file_index_;
    open_current_file();
  } else {
    return false;
  }
  ++batch_index_;
  caches_all_batches_ ? cached_batches_.push_back(current_) : cached_batches_.clear();
  return true;
}

void Reader::rewind() {
  batch_index_ = 0;
  if (cached_batches_.empty()) {
    file_index_ = 0;
    open_current_file();
    cached_batches_.push_back(current_);
  }
  current_ = cached_batches_.front();
}

void Reader::read(const ReadRequest& request, BatchColumns& output) const {
  const std::vector<std::size_t>& index_in_file = *current_.column_indices;
  ReadRequest file_request{.should_keep_padding = request.should_keep_padding};
  for (const auto& [column, parser] : request.numeric_columns)
    file_request.numeric_columns.push_back({index_in_file[column], parser});
  for (const StringRequest& string_request : request.string_columns)
    file_request.string_columns.push_back({index_in_file[string_request.column]});
  current_.batch->read(file_request, output);
}

std::optional<ArrowChunks> Reader::read_arrow_column(std::size_t column) const {
  return current_.batch->read_arrow_column((*current_.column_indices)[column]);
}

Cell Reader::get_cell(std::size_t row, std::size_t column) const {
  return current_.batch->get_cell(row, (*current_.column_indices)[column]);
}

}  // namespace weald::tables
