#pragma once

// The interface to a library that decodes and encodes Parquet: Arrow C++ or PyArrow. Data crosses
// it through the Arrow C data and stream interfaces, so a backend has no column rules.
//
// A backend throws FileError with the library's reason, to which the caller adds the path.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "schema/arrow_abi.hpp"

namespace weald::tables {

struct RowGroupSize {
  std::int64_t row_count;
  std::int64_t uncompressed_bytes;
};

/// The metadata of one leaf column in one row group. The offsets are relative to the file.
struct ColumnChunk {
  std::int64_t uncompressed_bytes;
  std::int64_t dictionary_page_offset;  ///< 0 if there is none.
  std::int64_t data_page_offset;
};

/// An open Parquet file.
class ParquetDecoder {
 public:
  virtual ~ParquetDecoder() = default;

  virtual void export_schema(ArrowSchema& schema) = 0;
  virtual std::vector<RowGroupSize> list_row_groups() = 0;
  virtual std::vector<ColumnChunk> list_column_chunks(int row_group) = 0;

  /// Exports record batches of at most `batch_row_count` rows, from `first_row_group` to the end of
  /// the file. The stream holds one page of each of `leaf_indices`, and verifies page checksums.
  /// Different streams may be opened and read concurrently, with the same `batch_row_count`.
  virtual void export_stream(const std::vector<int>& leaf_indices, int first_row_group,
                             std::int64_t batch_row_count, ArrowArrayStream& stream) = 0;
};

/// Produces the bytes of a Parquet file in order. It takes ownership of each Arrow struct, and
/// never moves a child out of its parent.
class ParquetEncoder {
 public:
  virtual ~ParquetEncoder() = default;

  /// Buffers `array` for `column`. If `type` differs from the column's, the values are cast, and a
  /// lossy cast throws.
  virtual void append(std::size_t column, ArrowSchema& type, ArrowArray& array) = 0;
  /// Encodes the buffered arrays as a row group, and returns the next bytes of the file.
  virtual std::string encode_row_group() = 0;
  /// Returns the last bytes of the file.
  virtual std::string encode_footer() = 0;
};

class ParquetBackend {
 public:
  virtual ~ParquetBackend() = default;

  /// An upper bound of the resident memory that load() adds.
  virtual std::size_t get_load_bytes() const { return 0; }
  /// Loads the library now rather than on first use.
  virtual void load() {}

  virtual std::unique_ptr<ParquetDecoder> create_decoder(const std::string& path) = 0;
  virtual std::unique_ptr<ParquetEncoder> create_encoder(ArrowSchema& schema) = 0;
};

struct ParquetSupport {
  ParquetBackend* backend = nullptr;  ///< Null if the command cannot read or write Parquet.
  std::string_view install_advice{};  ///< How to obtain a backend, if `backend` is null.
};

/// Returns this process's setting, which is initially that of the build. The Python package assigns
/// it before it runs a command.
ParquetSupport& get_parquet_support();

inline bool is_parquet_supported() {
  return get_parquet_support().backend != nullptr;
}

}  // namespace weald::tables
