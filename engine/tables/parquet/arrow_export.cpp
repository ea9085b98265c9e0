#include "tables/parquet/arrow_export.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "schema/labels.hpp"

namespace weald::tables {
namespace {

constexpr const char* kStringFormat = "u";
constexpr const char* kBooleanFormat = "b";
constexpr const char* kFloat64Format = "g";

/// Returns a column of one chunk, which owns `buffers`: the validity bitmap, which may be empty,
/// and then the buffers that `format` requires.
template <class... Buffers>
ArrowChunks make_arrow_column(const char* format, std::size_t row_count, Buffers... buffers) {
  struct Storage {
    std::tuple<Buffers...> buffers;
    std::array<const void*, sizeof...(Buffers)> pointers{};
    ArrowSchema field{};
    ArrowArray array{};
  };
  const std::size_t byte_count = (std::span(buffers).size_bytes() + ...);
  const auto storage = std::make_shared<Storage>(Storage{{std::move(buffers)...}});
  std::apply([&](const auto&... buffer) { storage->pointers = {buffer.data()...}; },
             storage->buffers);
  storage->field.format = format;
  ArrowArray& array = storage->array;
  array.length = static_cast<std::int64_t>(row_count);
  array.null_count = std::get<0>(storage->buffers).empty() ? 0 : -1;
  array.n_buffers = sizeof...(Buffers);
  array.buffers = storage->pointers.data();
  return {{storage, &storage->field}, {{{&array, 0, array.length}, storage}}, byte_count};
}

std::vector<std::uint8_t> make_bitmap(std::size_t bit_count, auto get_bit) {
  std::vector<std::uint8_t> bitmap((bit_count + 7) / 8);
  for (std::size_t i = 0; i < bit_count; ++i) bitmap[i / 8] |= (get_bit(i) ? 1 : 0) << i % 8;
  return bitmap;
}

}  // namespace

ArrowChunks export_numbers(std::vector<double> values) {
  const std::size_t row_count = values.size();
  return make_arrow_column(kFloat64Format, row_count, std::vector<std::uint8_t>(),
                           std::move(values));
}

ArrowChunks export_strings(std::span<const std::int32_t> codes,
                           std::span<const std::string> strings) {
  // A chunk ends at this size, so that its offsets fit in 32 bits.
  constexpr std::size_t kMaxChunkBytes = 64 << 20;
  ArrowChunks column;
  do {
    std::vector<std::int32_t> offsets{0};
    std::string text;
    for (std::size_t row = 0; row < codes.size() && text.size() < kMaxChunkBytes; ++row) {
      if (codes[row] >= 0) text += strings[codes[row]];
      offsets.push_back(static_cast<std::int32_t>(text.size()));
    }
    const std::size_t row_count = offsets.size() - 1;
    const ArrowChunks chunk =
        make_arrow_column(kStringFormat, row_count,
                          make_bitmap(row_count, [&](std::size_t row) { return codes[row] >= 0; }),
                          std::move(offsets), std::move(text));
    column.field = chunk.field;
    column.chunks.push_back(chunk.chunks.front());
    column.estimated_bytes += chunk.estimated_bytes;
    codes = codes.subspan(row_count);
  } while (!codes.empty());
  return column;
}

LabelExporter::LabelExporter(const Output& output) : output_(&output), format_(kStringFormat) {
  if (output.label_type == LabelType::text) return;
  std::vector<long double> values;
  values.reserve(output.classes.size());
  for (const std::string& label : output.classes)
    values.push_back(parse_label_value(label).value());
  const auto [min_value, max_value] = std::ranges::minmax(values);
  const auto set_labels = [&]<class T>(const char* format, T) {
    format_ = format;
    for (const long double value : values)
      label_bits_.push_back(std::bit_cast<std::uint64_t>(static_cast<T>(value)));
  };
  // Integers that do not fit in int64 remain strings.
  if (output.label_type == LabelType::real) {
    set_labels(kFloat64Format, double());
  } else if (min_value >= -0x1p63L && max_value < 0x1p63L) {
    set_labels(output.label_type == LabelType::boolean ? kBooleanFormat : "l", std::int64_t());
  }
}

ArrowChunks LabelExporter::export_labels(std::span<const double> class_ids) const {
  const std::size_t row_count = class_ids.size();
  const std::vector<std::int32_t> codes(class_ids.begin(), class_ids.end());
  if (label_bits_.empty()) return export_strings(codes, output_->classes);
  const auto get_label_bits = [&](std::size_t row) { return label_bits_[codes[row]]; };
  if (std::string_view(format_) == kBooleanFormat) {
    return make_arrow_column(format_, row_count, std::vector<std::uint8_t>(),
                             make_bitmap(row_count, get_label_bits));
  }
  std::vector<std::uint64_t> values(row_count);
  for (std::size_t row = 0; row < row_count; ++row) values[row] = get_label_bits(row);
  return make_arrow_column(format_, row_count, std::vector<std::uint8_t>(), std::move(values));
}

}  // namespace weald::tables
