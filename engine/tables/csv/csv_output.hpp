#pragma once

// CSV output: field quoting, and plain or gzip text files.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "weald/output_file.hpp"

struct z_stream_s;

namespace weald::tables {

/// True if a spreadsheet would evaluate `text` as a formula. Numbers and lone signs are not
/// formulas.
bool is_formula(std::string_view text);

/// Formats `text` as one CSV or TSV field, quoted if necessary.
std::string format_csv_field(std::string_view text);

/// An OutputFile for text, which is compressed if the name ends in .gz.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& path);

  void write(std::string_view text);
  void commit();

 private:
  void compress(std::string_view text, int flush_mode);

  OutputFile file_;
  std::shared_ptr<z_stream_s> deflater_;  ///< Null for a plain file.
};

}  // namespace weald::tables
