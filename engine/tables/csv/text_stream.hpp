#pragma once

// Decodes a file to UTF-8 text, and applies --skip-lines.

#include <iconv.h>

#include <memory>
#include <string>

#include "tables/csv/byte_stream.hpp"
#include "tables/sources.hpp"

namespace weald::tables {

/// Reads a plain or gzip file as UTF-8 text. Skipped lines are overwritten with spaces.
class TextStream {
 public:
  TextStream(std::string path, const ReadOptions& options);

  bool is_at_end() const { return is_at_end_; }
  /// Appends at least `min_bytes` bytes to `text`, unless the file ends first.
  void read(std::size_t min_bytes, std::string& text);

 private:
  void read_block(std::string& bytes);
  void decode(std::string& text);
  void blank_skipped_lines(std::span<char> text);
  void reject_binary_format(std::string_view prefix) const;

  std::string path_;
  std::string encoding_;
  ByteStream byte_stream_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_;
  std::string undecoded_;
  std::size_t bytes_read_ = 0;
  bool is_at_end_ = false;

  std::vector<LineRange> skipped_ranges_;  ///< Remaining ranges, in descending order.
  std::size_t line_number_ = 1;
  char previous_char_ = 0;
};

}  // namespace weald::tables
