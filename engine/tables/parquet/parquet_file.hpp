#pragma once

// Decodes the requested columns of a Parquet file in batches, within a memory budget. A column that
// is never requested takes no time or memory.

#include <functional>
#include <list>
#include <optional>

#include "tables/parquet/column_stream.hpp"
#include "tables/parquet/memory_estimate.hpp"
#include "tables/sources.hpp"

namespace weald::tables {

class ParquetFile {
 public:
  ParquetFile(std::string path, const ReadOptions& options, const ThreadArena& arena);

  const std::string& path() const { return path_; }
  const std::vector<std::string>& names() const { return names_; }
  const ArrowSchema& get_field(std::size_t column) const { return *columns_[column].field; }
  std::size_t get_decoder_bytes(std::size_t column) const {
    return columns_[column].size.decoder_bytes;
  }

  /// Returns the rows of the batch that starts at `first_row`; empty at the end of the file.
  RowRange get_batch_rows(std::int64_t first_row) const;

  /// Decodes `rows`, and calls `visitor` concurrently, once for each of the ascending `columns`.
  /// Ascending `rows` are fastest, since a decoder can only restart at a row group.
  using Visitor = std::function<void(std::size_t column, const ArrowChunks& chunks)>;
  void decode(std::span<const std::size_t> columns, RowRange rows, const Visitor& visitor);

 private:
  struct ColumnInfo {
    const ArrowSchema* field;
    int first_leaf_index;
    int leaf_count;  ///< Above 1 only for a nested type.
    ColumnSize size{};
  };

  /// Columns that share a stream, and so a task.
  struct ColumnGroup {
    std::vector<std::size_t> columns;  ///< In ascending order.
    std::optional<ColumnStream> stream{};
  };

  void read_columns();
  void plan_batches(const FileDescriptor& file, std::size_t batch_bytes);
  void require_memory(std::string_view part_name, std::size_t bytes) const;
  std::size_t sum_decoder_bytes(std::span<const std::size_t> columns) const;
  /// Makes `groups_` cover `columns` with streams that can reach `rows`.
  void update_groups(std::span<const std::size_t> columns, RowRange rows);
  void decode_groups(std::span<const std::size_t> columns, RowRange rows, const Visitor& visitor);
  void advance_group(ColumnGroup& group, RowRange rows);

  std::string path_;
  const ThreadArena& arena_;
  std::uint64_t memory_limit_bytes_;
  std::size_t max_decoder_bytes_;
  std::unique_ptr<ParquetDecoder> decoder_;
  std::shared_ptr<ArrowOwner<ArrowSchema>> schema_ = std::make_shared<ArrowOwner<ArrowSchema>>();
  std::vector<std::string> names_;
  std::vector<ColumnInfo> columns_;
  /// The first row of each row group, followed by the file's row count.
  std::vector<std::int64_t> row_group_offsets_{0};
  std::int64_t batch_row_count_ = 1;
  std::int64_t record_batch_row_count_ = 1;  ///< The rows that a stream decodes at a time.
  std::list<ColumnGroup> groups_;
};

}  // namespace weald::tables
