#include "tables/csv/csv_output.hpp"

#include <zlib.h>

#include <array>

#include "schema/number_text.hpp"
#include "schema/text.hpp"

namespace weald::tables {

bool is_formula(std::string_view text) {
  return text.size() > 1 && text.find_first_of("=+-@\t\r") == 0 &&
         !std::isfinite(parse_decimal(text).value_or(NAN));
}

std::string format_csv_field(std::string_view text) {
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos) return std::string(text);
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

TextFile::TextFile(const std::filesystem::path& path) : file_(path) {
  if (!equals_ignoring_case(path.extension().string(), ".gz")) return;
  deflater_ = std::shared_ptr<z_stream>(new z_stream{}, [](z_stream* stream) {
    deflateEnd(stream);
    delete stream;
  });
  // Adding 16 to the window bits selects the gzip wrapper.
  constexpr int kDefaultMemoryLevel = 8;
  if (deflateInit2(deflater_.get(), Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

void TextFile::write(std::string_view text) {
  deflater_ ? compress(text, Z_NO_FLUSH) : file_.write(text);
}

void TextFile::commit() {
  if (deflater_) compress({}, Z_FINISH);
  file_.commit();
}

void TextFile::compress(std::string_view text, int flush_mode) {
  z_stream& stream = *deflater_;
  std::array<Bytef, 16 << 10> output;
  // The const_cast is safe, because zlib does not write to its input.
  stream.next_in = static_cast<Bytef*>(const_cast<void*>(static_cast<const void*>(text.data())));
  stream.avail_in = static_cast<uInt>(text.size());
  do {
    stream.next_out = output.data();
    stream.avail_out = output.size();
    deflate(&stream, flush_mode);
    file_.write(std::as_bytes(std::span(output).first(output.size() - stream.avail_out)));
  } while (stream.avail_out == 0);
}

}  // namespace weald::tables
