// The Parquet backend of a build with WEALD_WITH_PARQUET: Apache Arrow's C++ libraries.

#include <arrow/api.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/io/interfaces.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include <mutex>
#include <numeric>

#include "tables/parquet/backend.hpp"
#include "weald/error.hpp"

namespace weald::tables {
namespace {

void check_status(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) throw FileError(status.message());
}

template <class T>
T unwrap_result(arrow::Result<T> result) {
  check_status(result.status());
  return std::move(result).ValueUnsafe();
}

/// Arrow's default pool retains freed memory, which trim_heap() cannot return to the system.
arrow::MemoryPool* get_memory_pool() {
  return arrow::system_memory_pool();
}

class ArrowDecoder final : public ParquetDecoder {
 public:
  explicit ArrowDecoder(const std::string& path) {
    // Buffered streams avoid loading an entire row group into memory.
    parquet::ReaderProperties file_options(get_memory_pool());
    file_options.enable_buffered_stream();
    file_options.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_options;
    arrow_options.set_pre_buffer(false);
    parquet::arrow::FileReaderBuilder builder;
    check_status(builder.Open(unwrap_result(arrow::io::ReadableFile::Open(path, get_memory_pool())),
                              file_options));
    reader_ =
        unwrap_result(builder.memory_pool(get_memory_pool())->properties(arrow_options)->Build());
    metadata_ = reader_->parquet_reader()->metadata();
  }

  void export_schema(ArrowSchema& schema) override {
    std::shared_ptr<arrow::Schema> file_schema;
    check_status(reader_->GetSchema(&file_schema));
    check_status(arrow::ExportSchema(*file_schema, &schema));
  }

  std::vector<RowGroupSize> list_row_groups() override {
    std::vector<RowGroupSize> sizes;
    for (int index = 0; index < metadata_->num_row_groups(); ++index) {
      const auto row_group = metadata_->RowGroup(index);
      sizes.push_back({row_group->num_rows(), row_group->total_byte_size()});
    }
    return sizes;
  }

  std::vector<ColumnChunk> list_column_chunks(int row_group_index) override {
    const auto row_group = metadata_->RowGroup(row_group_index);
    std::vector<ColumnChunk> chunks;
    for (int index = 0; index < row_group->num_columns(); ++index) {
      const auto chunk = row_group->ColumnChunk(index);
      chunks.push_back({chunk->total_uncompressed_size(),
                        chunk->has_dictionary_page() ? chunk->dictionary_page_offset() : 0,
                        chunk->data_page_offset()});
    }
    return chunks;
  }

  void export_stream(const std::vector<int>& leaf_indices, int first_row_group,
                     std::int64_t batch_row_count, ArrowArrayStream& stream) override {
    std::vector<int> row_groups(metadata_->num_row_groups() - first_row_group);
    std::iota(row_groups.begin(), row_groups.end(), first_row_group);
    std::call_once(batch_size_flag_, [&] { reader_->set_batch_size(batch_row_count); });
    check_status(arrow::ExportRecordBatchReader(
        unwrap_result(reader_->GetRecordBatchReader(row_groups, leaf_indices)), &stream));
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::once_flag batch_size_flag_;
};

/// Collects the bytes that the writer has produced since the last take_bytes().
class ByteSink final : public arrow::io::OutputStream {
 public:
  using OutputStream::Write;

  arrow::Status Write(const void* data, std::int64_t byte_count) override {
    bytes_.append(static_cast<const char*>(data), byte_count);
    position_ += byte_count;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  std::string take_bytes() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
  std::int64_t position_ = 0;
};

class ArrowEncoder final : public ParquetEncoder {
 public:
  explicit ArrowEncoder(ArrowSchema& schema)
      : schema_(unwrap_result(arrow::ImportSchema(&schema))), chunks_(schema_->num_fields()) {
    parquet::WriterProperties::Builder options;
    options.compression(arrow::Compression::SNAPPY)->enable_page_checksum();
    writer_ = unwrap_result(parquet::arrow::FileWriter::Open(
        *schema_, get_memory_pool(), sink_, options.build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }

  void append(std::size_t column, ArrowSchema& type, ArrowArray& array) override {
    const std::shared_ptr<arrow::Array> chunk = unwrap_result(arrow::ImportArray(&array, &type));
    const auto& column_type = schema_->field(static_cast<int>(column))->type();
    chunks_[column].push_back(chunk->type()->Equals(column_type)
                                  ? chunk
                                  : unwrap_result(arrow::compute::Cast(*chunk, column_type)));
  }

  std::string encode_row_group() override {
    arrow::ChunkedArrayVector columns;
    for (arrow::ArrayVector& chunks : chunks_)
      columns.push_back(std::make_shared<arrow::ChunkedArray>(std::exchange(chunks, {})));
    check_status(writer_->WriteTable(*arrow::Table::Make(schema_, std::move(columns))));
    return sink_->take_bytes();
  }

  std::string encode_footer() override {
    check_status(writer_->Close());
    return sink_->take_bytes();
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<arrow::ArrayVector> chunks_;
  std::shared_ptr<ByteSink> sink_ = std::make_shared<ByteSink>();
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

class ArrowBackend final : public ParquetBackend {
 public:
  std::unique_ptr<ParquetDecoder> create_decoder(const std::string& path) override {
    return std::make_unique<ArrowDecoder>(path);
  }
  std::unique_ptr<ParquetEncoder> create_encoder(ArrowSchema& schema) override {
    return std::make_unique<ArrowEncoder>(schema);
  }
};

}  // namespace

ParquetSupport& get_parquet_support() {
  static ArrowBackend backend;
  static ParquetSupport support{&backend};
  return support;
}

}  // namespace weald::tables
