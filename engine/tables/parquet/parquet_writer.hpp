#pragma once

// Writes Arrow columns to a Parquet file, which is replaced atomically.

#include <filesystem>

#include "tables/arrow_chunks.hpp"
#include "tables/parquet/backend.hpp"
#include "weald/output_file.hpp"

namespace weald::tables {

class ParquetWriter {
 public:
  /// Requires is_parquet_supported().
  ParquetWriter(const std::filesystem::path& path, std::vector<std::string> names);

  /// Appends rows: one entry for each name, all of the same length. The first call sets the column
  /// types, to which later columns are cast.
  void write(std::span<const ArrowChunks> columns);
  /// Requires at least one write(), which may have no rows.
  void commit();

 private:
  void create_encoder(std::span<const ArrowChunks> columns);
  void append_chunk(std::size_t column, const ArrowSchema& field, const ArrowChunk& chunk);
  void flush_row_group();

  std::string path_;
  std::vector<std::string> names_;
  OutputFile file_;
  std::unique_ptr<ParquetEncoder> encoder_;
  std::int64_t buffered_row_count_ = 0;
  std::size_t buffered_bytes_ = 0;
};

}  // namespace weald::tables
