#include "tables/csv/text_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "tables/csv/csv_scanner.hpp"
#include "weald/error.hpp"

namespace weald::tables {
namespace {

// The block size is small, so that reading a small file touches little memory.
constexpr std::size_t kReadBlockBytes = 256 << 10;

struct BinaryFormat {
  std::string_view signature;
  std::string_view description;
  std::size_t offset = 0;
};

using std::literals::operator""sv;
constexpr auto kBinaryFormats = std::to_array<BinaryFormat>({
    {"PK\x03\x04", "an Excel workbook or another archive; save the sheet as CSV in UTF-8"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook; save the sheet as CSV in UTF-8"},
    {"\xFD\x37zXZ\0"sv, "compressed with xz; decompress it, or compress it with gzip"},
    {"\x31\x41\x59\x26\x53\x59", "compressed with bzip2; decompress it, or compress it with gzip",
     4},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; decompress it, or compress it with gzip"},
    {"\x04\x22\x4D\x18", "compressed with LZ4; decompress it, or compress it with gzip"},
    {"\x5D\0\0"sv, "compressed with LZMA; decompress it, or compress it with gzip"},
    {"\x1F\x9D", "compressed with compress (.Z); decompress it, or compress it with gzip"},
    {"\x1F\x8B", "compressed with gzip twice; decompress it once"},
    {"7z\xBC\xAF\x27\x1C", "a 7z archive; extract the data file"},
    {"ustar\0"sv, "a tar archive; extract the data file", 257},
    {"ustar  \0"sv, "a tar archive; extract the data file", 257},
    {"ARROW1\0"sv, "an Arrow IPC or Feather file; save the table as CSV or Parquet"},
    {"PAR1\x15", "Parquet, which cannot be read from a pipe or gzip; pass the file itself"},
    {"\x93NUMPY", "a NumPy array; save it as CSV, or load it in Python"},
    {"SQLite format 3\0"sv, "an SQLite database; export the table as CSV"},
    {"\x89WEALD\r\n", "a Weald model, expected a data file; check the order of the arguments"},
});

}  // namespace

TextStream::TextStream(std::string path, const ReadOptions& options)
    : path_(std::move(path)),
      encoding_(options.encoding),
      byte_stream_(path_),
      decoder_(nullptr, iconv_close),
      skipped_ranges_(options.skipped_lines) {
  std::erase_if(skipped_ranges_, [this](const LineRange& range) {
    return !range.path.empty() && range.path != path_;
  });
  std::ranges::sort(skipped_ranges_, std::greater(), &LineRange::first);
  if (encoding_.empty()) return;
  iconv_t decoder = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
    throw OptionError(
        fmt::format("--encoding: unknown encoding '{}'; try windows-1252, latin1 or utf-16, or see "
                    "iconv --list",
                    encoding_));
  }
  decoder_.reset(decoder);
}

void TextStream::reject_binary_format(std::string_view prefix) const {
  for (const auto& [signature, description, offset] : kBinaryFormats) {
    if (prefix.size() > offset && prefix.substr(offset).starts_with(signature))
      byte_stream_.throw_read_error(fmt::format("it is {}", description));
  }
}

void TextStream::read(std::size_t min_bytes, std::string& text) {
  const std::size_t start_offset = text.size();
  text.reserve(start_offset + min_bytes + kReadBlockBytes + 1);
  while (text.size() - start_offset < min_bytes && !is_at_end_) {
    read_block(decoder_ ? undecoded_ : text);
    if (decoder_) decode(text);
  }
  blank_skipped_lines(std::span(text).subspan(start_offset));
}

void TextStream::read_block(std::string& bytes) {
  const std::size_t old_size = bytes.size();
  bytes.resize(old_size + kReadBlockBytes);
  const std::size_t block_size = byte_stream_.read(std::span(bytes).subspan(old_size));
  bytes.resize(old_size + block_size);
  is_at_end_ = block_size < kReadBlockBytes;
  if (bytes_read_ == 0) reject_binary_format(bytes);
  bytes_read_ += block_size;
}

void TextStream::decode(std::string& text) {
  // Upper bound on the UTF-8 bytes per input byte, for any encoding.
  constexpr std::size_t kMaxExpansion = 12;
  char* input = undecoded_.data();
  std::size_t remaining_input_bytes = undecoded_.size();
  std::size_t remaining_output_bytes = kMaxExpansion * (remaining_input_bytes + 1);
  text.resize(text.size() + remaining_output_bytes);
  char* output = text.data() + text.size() - remaining_output_bytes;
  // An incomplete multibyte sequence (EINVAL) stays in `undecoded_` for the next block.
  if (iconv(decoder_.get(), &input, &remaining_input_bytes, &output, &remaining_output_bytes) ==
          static_cast<std::size_t>(-1) &&
      (errno != EINVAL || is_at_end_)) {
    throw DataError(fmt::format("{}: byte {} is not valid {}; pass another --encoding", path_,
                                bytes_read_ - remaining_input_bytes + 1, encoding_));
  }
  // Flush the decoder: an encoding with combining marks, such as windows-1258, buffers the last
  // character.
  if (is_at_end_) iconv(decoder_.get(), nullptr, nullptr, &output, &remaining_output_bytes);
  text.resize(text.size() - remaining_output_bytes);
  undecoded_.erase(0, undecoded_.size() - remaining_input_bytes);
}

void TextStream::blank_skipped_lines(std::span<char> text) {
  for (char& c : text) {
    while (!skipped_ranges_.empty() && line_number_ > skipped_ranges_.back().last)
      skipped_ranges_.pop_back();
    if (skipped_ranges_.empty()) return;
    line_number_ +=
        static_cast<std::size_t>(is_line_terminator(c) && !(c == '\n' && previous_char_ == '\r'));
    previous_char_ = c;
    if (!is_line_terminator(c) && line_number_ >= skipped_ranges_.back().first) c = ' ';
  }
}

}  // namespace weald::tables
