#pragma once

// Reads several data files as one sequence of batches.

#include <memory>
#include <string>
#include <vector>

#include "tables/sources.hpp"

namespace weald::tables {

/// Loads the Parquet library if one of `paths` needs it, so that later memory plans count it.
/// Throws MemoryLimitError if it does not fit in `limit_bytes`, which is as in MemoryBudget.
void load_parquet_backend(std::span<const std::string> paths, std::uint64_t limit_bytes);

/// Reads one or more CSV or Parquet files, one batch at a time. The first file defines the columns;
/// in other files they are matched by name. A new Reader is positioned at the first batch.
class Reader {
 public:
  /// If `needs_rewind`, input from a pipe is cached in memory for rewind().
  Reader(std::vector<std::string> paths, const ReadOptions& options, int thread_count,
         bool needs_rewind);

  /// The path of the first file.
  const std::string& path() const { return paths_.front(); }
  std::size_t file_count() const { return paths_.size(); }
  const std::vector<std::string>& names() const { return names_; }
  const ThreadArena& arena() const { return arena_; }
  const ReadOptions& options() const { return options_; }
  /// Returns the column's type in the first file.
  ColumnType get_column_type(std::size_t column) const { return types_[column]; }
  /// Returns each column's largest Batch::get_decoder_bytes() over all files.
  std::vector<std::size_t> estimate_decoder_bytes() const;

  /// Moves to the next batch, or returns false at the end.
  bool advance();
  void rewind();

  /// These operate on the current batch.
  void read(const ReadRequest& request, BatchColumns& output) const;
  std::optional<ArrowChunks> read_arrow_column(std::size_t column) const;
  Cell get_cell(std::size_t row, std::size_t column) const;

 private:
  struct MappedBatch {
    std::shared_ptr<const Batch> batch;
    /// Maps each column index to the index in this batch's file.
    std::shared_ptr<const std::vector<std::size_t>> column_indices;
  };

  void open_current_file();
  std::vector<std::size_t> match_columns(const Batch& batch, const std::string& batch_path) const;

  std::vector<std::string> paths_;
  ReadOptions options_;
  ThreadArena arena_;
  bool caches_all_batches_;
  std::vector<std::string> names_;
  std::vector<ColumnType> types_;

  std::size_t file_index_ = 0;
  BatchSource source_;
  /// If the input is one Parquet file, a source at its first row, so that rewind() does not parse
  /// the footer again.
  BatchSource parquet_start_;
  MappedBatch current_;
  std::size_t batch_index_ = 0;
  /// The batches that rewind() replays: all batches read so far if `caches_all_batches_`, or else
  /// the first batch until advance() is called.
  std::vector<MappedBatch> cached_batches_;
};

}  // namespace weald::tables
