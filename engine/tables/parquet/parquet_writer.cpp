#include "tables/parquet/parquet_writer.hpp"

#include <fmt/format.h>

#include <cstring>

#include "schema/text.hpp"
#include "weald/error.hpp"

namespace weald::tables {
namespace {

/// Calls `function`, and adds `path` to the FileError of a backend.
auto call_encoder(const std::string& path, auto function) {
  try {
    return function();
  } catch (const FileError& error) {
    throw FileError(fmt::format("cannot write '{}': {}", path, error.what()));
  }
}

/// Returns a shallow copy of `schema` whose release frees nothing. An import copies what it needs.
ArrowSchema borrow_schema(ArrowSchema schema) {
  schema.release = [](ArrowSchema* released) { released->release = nullptr; };
  return schema;
}

/// Sets `array` to a shallow copy of the chunk's rows, which shares ownership of the buffers.
void share_array(const ArrowChunk& chunk, ArrowArray& array) {
  using Owner = std::shared_ptr<const void>;
  auto owner = std::make_unique<Owner>(chunk.owner);
  array = *chunk.slice.array;
  array.offset += chunk.slice.first_row;
  array.length = chunk.slice.row_count;
  if (array.null_count != 0) array.null_count = -1;  // Unknown.
  array.private_data = owner.release();
  array.release = [](ArrowArray* released) {
    delete static_cast<Owner*>(released->private_data);
    released->release = nullptr;
  };
}

}  // namespace

ParquetWriter::ParquetWriter(const std::filesystem::path& path, std::vector<std::string> names)
    : path_(path), names_(std::move(names)), file_(path) {}

void ParquetWriter::create_encoder(std::span<const ArrowChunks> columns) {
  std::vector<ArrowSchema> fields(columns.size());
  std::vector<ArrowSchema*> children;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    fields[column] = borrow_schema(*columns[column].field);
    fields[column].name = names_[column].c_str();
    // A later input file may have nulls in a column that is required in the first.
    fields[column].flags |= ARROW_FLAG_NULLABLE;
    // A row group merges the dictionaries of its chunks, which may overflow narrow indices.
    if (fields[column].dictionary != nullptr &&
        std::strchr("cCsS", fields[column].format[0]) != nullptr)
      fields[column].format = "i";
    children.push_back(&fields[column]);
  }
  ArrowSchema schema = borrow_schema({});
  schema.format = "+s";
  schema.n_children = std::ssize(children);
  schema.children = children.data();
  encoder_ =
      call_encoder(path_, [&] { return get_parquet_support().backend->create_encoder(schema); });
}

void ParquetWriter::append_chunk(std::size_t column, const ArrowSchema& field,
                                 const ArrowChunk& chunk) {
  ArrowSchema type = borrow_schema(field);
  ArrowOwner<ArrowArray> array;
  share_array(chunk, array);
  try {
    encoder_->append(column, type, array);
  } catch (const FileError& error) {
    throw DataError(
        fmt::format("cannot write '{}': column {} does not fit the type that it has in the first "
                    "data file: {}",
                    path_, quote_text(names_[column]), error.what()));
  }
}

void ParquetWriter::write(std::span<const ArrowChunks> columns) {
  // Row groups end at the first of these limits, which bound the memory of writer and readers.
  constexpr std::size_t kRowGroupBytes = 32 << 20;
  constexpr std::int64_t kRowGroupRowCount = 1 << 19;
  if (!encoder_) create_encoder(columns);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (const ArrowChunk& chunk : columns[column].chunks) {
      if (chunk.slice.row_count > 0) append_chunk(column, *columns[column].field, chunk);
      if (column == 0) buffered_row_count_ += chunk.slice.row_count;
    }
    buffered_bytes_ += columns[column].estimated_bytes;
  }
  if (buffered_bytes_ >= kRowGroupBytes || buffered_row_count_ >= kRowGroupRowCount)
    flush_row_group();
}

void ParquetWriter::flush_row_group() {
  buffered_bytes_ = 0;
  if (std::exchange(buffered_row_count_, 0) > 0)
    file_.write(call_encoder(path_, [&] { return encoder_->encode_row_group(); }));
}

void ParquetWriter::commit() {
  flush_row_group();
  file_.write(call_encoder(path_, [&] { return encoder_->encode_footer(); }));
  file_.commit();
}

}  // namespace weald::tables
