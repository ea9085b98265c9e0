#pragma once

// Reads and writes prepared dataset files, as specified in docs/reference/file-formats.md.

#include "data/prepared_data.hpp"
#include "storage/blocks.hpp"
#include "storage/mapped_file.hpp"

namespace weald {

/// Writes the per-row arrays, then each encoded column, and then the schema, which is complete only
/// when the categories of all columns are known.
class PreparedFileWriter {
 public:
  PreparedFileWriter(ByteSink sink, const PreparedData& data);

  void write_column(const EncodedColumn& column);
  void write_footer(const Schema& schema, std::uint64_t fingerprint);

 private:
  BlockWriter writer_;
};

void write_prepared_file(const PreparedData& data, ByteSink sink);

/// Throws FileError unless `bytes` is a complete, valid prepared dataset file. The result refers to
/// `bytes`, which must be 8-byte aligned, and inside `region` if memory-mapped.
PreparedData read_prepared_file(std::span<const std::byte> bytes, MappedRegion region,
                                int thread_count);

/// Like read_prepared_file(). The result keeps `file` alive, and errors name `path`.
PreparedData read_mapped_prepared_file(const std::shared_ptr<const MappedFile>& file,
                                       const std::filesystem::path& path);

}  // namespace weald
