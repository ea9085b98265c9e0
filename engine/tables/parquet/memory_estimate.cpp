#include "tables/parquet/memory_estimate.hpp"

#include <algorithm>
#include <array>

namespace weald::tables {
namespace {

struct PageHeader {
  bool is_dictionary = false;
  std::size_t uncompressed_bytes = 0;
  std::size_t value_count = 0;
};

/// Parses the start of a PageHeader in Thrift's compact protocol: the i32 fields type,
/// uncompressed_page_size, compressed_page_size and optionally crc, and then a struct whose first
/// field is num_values. Returns zeros for a corrupt header, which the decoder reports later.
PageHeader read_page_header(const FileDescriptor& file, std::int64_t offset) {
  constexpr int kInt32Type = 5;
  constexpr int kStructType = 12;
  constexpr std::size_t kDictionaryPageType = 2;
  constexpr int kMaxVarintShift = 28;
  // Five fields of at most six bytes each, and the struct's type byte.
  std::array<std::uint8_t, 31> bytes{};
  if (offset <= 0 || ::pread(file.get(), bytes.data(), bytes.size(), offset) <= 0) return {};
  std::size_t position = 0;
  const auto is_next_type = [&](int type) { return (bytes[position] & 0xf) == type; };
  const auto read_int32_field = [&]() -> std::size_t {
    if (!is_next_type(kInt32Type)) return 0;
    std::uint32_t zigzag_value = 0;
    for (int shift = 0; shift <= kMaxVarintShift; shift += 7) {
      zigzag_value |= (bytes[++position] & 0x7fU) << shift;
      if (bytes[position] < 0x80) break;
    }
    ++position;
    return zigzag_value >> 1;
  };
  PageHeader header;
  header.is_dictionary = read_int32_field() == kDictionaryPageType;
  header.uncompressed_bytes = read_int32_field();
  read_int32_field();
  read_int32_field();
  if (!is_next_type(kStructType)) return {};
  ++position;
  header.value_count = read_int32_field();
  return header;
}

}  // namespace

ColumnSize estimate_column_size(const FileDescriptor& file, const ColumnChunk& chunk,
                                std::int64_t row_count) {
  // The default limit of Arrow, parquet-java and polars. Pages after the first may reach it.
  constexpr std::size_t kDefaultPageBytes = 1 << 20;
  constexpr std::size_t kReaderStateBytes = (16 << 10) + 2 * kMinArrayBytes;
  constexpr std::int64_t kMaxChunkBytes = std::int64_t{1} << 40;
  const auto chunk_bytes = static_cast<std::size_t>(
      std::clamp<std::int64_t>(chunk.uncompressed_bytes, 0, kMaxChunkBytes));
  std::size_t row_bytes = std::max<std::size_t>(sizeof(double), chunk_bytes / row_count);
  std::size_t page_bytes = std::min(chunk_bytes, kDefaultPageBytes);
  std::size_t dictionary_bytes = 0;
  for (const std::int64_t offset : {chunk.dictionary_page_offset, chunk.data_page_offset}) {
    const PageHeader header = read_page_header(file, offset);
    page_bytes = std::max(page_bytes, std::min(header.uncompressed_bytes, chunk_bytes));
    if (!header.is_dictionary || header.value_count == 0) continue;
    const std::size_t entry_bytes = std::min(header.uncompressed_bytes, chunk_bytes);
    row_bytes = std::max(row_bytes, entry_bytes / header.value_count);
    // A decoded dictionary takes up to twice its page, since strings add a pointer and an offset.
    dictionary_bytes = 2 * entry_bytes;
  }
  // A page is held both compressed and decompressed.
  return {row_bytes, kReaderStateBytes + 2 * page_bytes + dictionary_bytes};
}

std::size_t estimate_footer_bytes(const FileDescriptor& file) {
  // A column chunk's metadata takes about 100 bytes in the file, and 1 KB when parsed.
  constexpr std::size_t kExpansionFactor = 12;
  struct {
    std::uint32_t footer_bytes;
    std::array<char, 4> magic;
  } trailer{};
  const off_t offset = ::lseek(file.get(), -off_t{sizeof trailer}, SEEK_END);
  const bool is_valid = ::read(file.get(), &trailer, sizeof trailer) == sizeof trailer &&
                        std::string_view(trailer.magic.data(), 4) == "PAR1" &&
                        trailer.footer_bytes <= offset;
  return is_valid ? kExpansionFactor * trailer.footer_bytes : 0;
}

}  // namespace weald::tables
