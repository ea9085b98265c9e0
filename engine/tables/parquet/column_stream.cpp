#include "tables/parquet/column_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "weald/error.hpp"

namespace weald::tables {

ColumnStream::ColumnStream(ParquetDecoder& decoder, const std::vector<int>& leaf_indices,
                           int first_row_group, std::int64_t batch_row_count,
                           RowRange remaining_rows)
    : stream_(std::make_unique<ArrowOwner<ArrowArrayStream>>()),
      schema_(std::make_shared<ArrowOwner<ArrowSchema>>()),
      first_row_(remaining_rows.first_row),
      end_row_(remaining_rows.first_row),
      file_row_count_(remaining_rows.get_end_row()) {
  decoder.export_stream(leaf_indices, first_row_group, batch_row_count, *stream_);
  check_status(stream_->get_schema(stream_.get(), schema_.get()));
}

void ColumnStream::check_status(int status) const {
  if (status == 0) return;
  if (status == ENOMEM) throw std::bad_alloc();
  const char* const last_error = stream_->get_last_error(stream_.get());
  const std::string message = last_error == nullptr ? "unknown error" : last_error;
  // PyArrow appends a traceback to the message.
  throw FileError(message.substr(0, message.find(". Detail: Python exception")));
}

void ColumnStream::advance_to(RowRange rows) {
  while (true) {
    while (!record_batches_.empty() &&
           first_row_ + record_batches_.front()->length <= rows.first_row) {
      first_row_ += record_batches_.front()->length;
      record_batches_.pop_front();
    }
    if (end_row_ >= rows.get_end_row()) break;
    auto record_batch = std::make_shared<ArrowOwner<ArrowArray>>();
    check_status(stream_->get_next(stream_.get(), record_batch.get()));
    if (record_batch->release == nullptr) {
      throw FileError(
          fmt::format("a column has {} rows, but the footer states {}", end_row_, file_row_count_));
    }
    end_row_ += record_batch->length;
    record_batches_.push_back(std::move(record_batch));
  }
  if (end_row_ >= file_row_count_) stream_.reset();
}

ArrowChunks ColumnStream::get_chunks(std::size_t child_index, RowRange rows) const {
  ArrowChunks column{.field = {schema_, schema_->children[child_index]}};
  for (std::int64_t batch_first_row = first_row_; const auto& record_batch : record_batches_) {
    const std::int64_t begin = std::max<std::int64_t>(rows.first_row - batch_first_row, 0);
    const std::int64_t end = std::min(rows.get_end_row() - batch_first_row, record_batch->length);
    if (begin < end) {
      column.chunks.push_back(
          {{record_batch->children[child_index], record_batch->offset + begin, end - begin},
           record_batch});
    }
    batch_first_row += record_batch->length;
  }
  return column;
}

}  // namespace weald::tables
