#pragma once

// Maps row ranges onto the record batches of an Arrow stream.

#include <deque>

#include "tables/arrow_chunks.hpp"
#include "tables/parquet/backend.hpp"

namespace weald::tables {

struct RowRange {
  std::int64_t first_row = 0;
  std::int64_t row_count = 0;

  std::int64_t get_end_row() const { return first_row + row_count; }
};

/// Decodes a group of columns sequentially, and holds the record batches of one row range. Throws
/// FileError without the path, as a backend does.
class ColumnStream {
 public:
  /// `remaining_rows` are the rows from the start of `first_row_group` to the end of the file. The
  /// other arguments are those of ParquetDecoder::export_stream().
  ColumnStream(ParquetDecoder& decoder, const std::vector<int>& leaf_indices, int first_row_group,
               std::int64_t batch_row_count, RowRange remaining_rows);

  bool can_advance_to(RowRange rows) const { return rows.first_row >= first_row_; }
  /// Decodes `rows`, and drops earlier record batches. Frees the decoder at the end of the file.
  void advance_to(RowRange rows);
  /// Returns `rows`, as passed to advance_to(), of the stream's column `child_index`.
  ArrowChunks get_chunks(std::size_t child_index, RowRange rows) const;

 private:
  void check_status(int status) const;

  std::unique_ptr<ArrowOwner<ArrowArrayStream>> stream_;
  std::shared_ptr<ArrowOwner<ArrowSchema>> schema_;
  /// The rows [first_row_, end_row_) of the file.
  std::deque<std::shared_ptr<const ArrowArray>> record_batches_;
  std::int64_t first_row_;
  std::int64_t end_row_;
  std::int64_t file_row_count_;
};

}  // namespace weald::tables
