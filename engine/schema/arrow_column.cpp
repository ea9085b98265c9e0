#include "schema/arrow_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "schema/column_builder.hpp"
#include "schema/number_text.hpp"
#include "schema/text.hpp"
#include "schema/time_text.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

using Slices = std::span<const ArrowSlice>;

const char* get_bytes(const ArrowArray& array, std::size_t buffer_index) {
  return static_cast<const char*>(array.buffers[buffer_index]);
}

/// Uses memcpy, because the Arrow interface recommends aligned buffers but does not require them.
template <class T>
T load_element(const char* bytes, std::int64_t index) {
  T element;
  std::memcpy(&element, bytes + index * sizeof(T), sizeof(T));
  return element;
}

bool get_bit(const char* bitmap, std::int64_t index) {
  return (bitmap[index / 8] >> (index % 8) & 1) != 0;
}

bool may_have_nulls(const ArrowArray& array) {
  return array.null_count != 0 && array.buffers[0] != nullptr;
}

std::size_t count_rows(Slices slices) {
  std::size_t row_count = 0;
  for (const ArrowSlice& slice : slices) row_count += slice.row_count;
  return row_count;
}

/// Calls add(builder, array, index into its buffers) for each row that is not null.
template <class Builder>
Builder fill_builder(Slices slices, auto add) {
  Builder builder;
  builder.reserve(count_rows(slices));
  for (const auto& [array, first_row, row_count] : slices) {
    const char* const validity = may_have_nulls(*array) ? get_bytes(*array, 0) : nullptr;
    for (std::int64_t i = array->offset + first_row; i < array->offset + first_row + row_count; ++i)
      validity == nullptr || get_bit(validity, i) ? add(builder, *array, i) : builder.add_missing();
  }
  return builder;
}

/// Calls visitor(T()) with the integer type that `format` names, or returns false.
bool visit_integer_type(std::string_view format, auto visitor) {
  const auto try_type = [&](const char* name, auto zero) {
    return format == name && (visitor(zero), true);
  };
  return try_type("c", std::int8_t()) || try_type("C", std::uint8_t()) ||
         try_type("s", std::int16_t()) || try_type("S", std::uint16_t()) ||
         try_type("i", std::int32_t()) || try_type("I", std::uint32_t()) ||
         try_type("l", std::int64_t()) || try_type("L", std::uint64_t());
}

float convert_half_float(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1f;
  const auto fraction = static_cast<float>(bits & 0x3ff);
  const float non_finite_value = fraction == 0 ? std::numeric_limits<float>::infinity()
                                               : std::numeric_limits<float>::quiet_NaN();
  const float magnitude = exponent == 0    ? std::ldexp(fraction, -24)
                          : exponent == 31 ? non_finite_value
                                           : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

template <class Offset>
std::string_view get_offset_string(const ArrowArray& array, std::int64_t index) {
  const auto begin_offset = load_element<Offset>(get_bytes(array, 1), index);
  const std::size_t size = load_element<Offset>(get_bytes(array, 1), index + 1) - begin_offset;
  return size == 0 ? std::string_view()
                   : std::string_view(get_bytes(array, 2) + begin_offset, size);
}

/// Decodes the string view at `index`. A view is four 32-bit words: the size, then either the
/// inline bytes, or a prefix, a data buffer index and an offset into that buffer.
std::string_view get_view_string(const ArrowArray& array, std::int64_t index) {
  constexpr std::size_t kMaxInlineBytes = 12;
  const char* const view = get_bytes(array, 1) + 16 * index;
  const std::size_t size = load_element<std::int32_t>(view, 0);
  if (size <= kMaxInlineBytes) return {view + 4, size};
  return {get_bytes(array, 2 + load_element<std::int32_t>(view, 2)) +
              load_element<std::int32_t>(view, 3),
          size};
}

/// Formats a little-endian two's complement integer of `byte_count` bytes, divided by 10^scale.
std::string format_decimal(const char* bytes, std::size_t byte_count, int scale) {
  std::array<std::uint32_t, 8> storage{};
  const auto words = std::span(storage).first(byte_count / 4);
  std::memcpy(words.data(), bytes, byte_count);
  const bool is_negative = words.back() >> 31 != 0;
  for (bool carry = true; std::uint32_t & word : words.first(is_negative ? words.size() : 0)) {
    word = ~word + static_cast<std::uint32_t>(carry);
    carry = carry && word == 0;
  }
  std::string text(std::max(-scale, 0), '0');
  for (int digit_count = 0;
       digit_count <= std::max(scale, 0) || std::ranges::any_of(words, std::identity());
       ++digit_count) {
    if (digit_count > 0 && digit_count == scale) text += '.';
    std::uint64_t remainder = 0;
    for (std::size_t index = words.size(); index-- > 0;) {
      const std::uint64_t dividend = remainder << 32 | words[index];
      words[index] = static_cast<std::uint32_t>(dividend / 10);
      remainder = dividend % 10;
    }
    text += static_cast<char>('0' + remainder);
  }
  if (is_negative) text += '-';
  return {text.rbegin(), text.rend()};
}

/// Returns the double nearest to the value that format_decimal() formats.
double convert_decimal(const char* bytes, std::size_t byte_count, int scale) {
  // Integers below 2^53 and powers of ten up to 10^22 are exact, so their quotient is rounded once.
  static constexpr auto kPowersOfTen = [] {
    std::array<double, 23> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
  }();
  const std::int64_t low_bits =
      byte_count == 4 ? load_element<std::int32_t>(bytes, 0) : load_element<std::int64_t>(bytes, 0);
  const auto integer = static_cast<double>(low_bits);
  bool is_exact = std::abs(integer) < 0x1p53 && scale >= 0 && scale < std::ssize(kPowersOfTen);
  for (std::size_t i = 2; i < byte_count / 4; ++i)
    is_exact &= load_element<std::int32_t>(bytes, i) == (low_bits < 0 ? -1 : 0);
  if (is_exact) return integer / kPowersOfTen[scale];
  return parse_decimal(format_decimal(bytes, byte_count, scale))
      .value_or(std::numeric_limits<double>::infinity());
}

/// Formats 16 bytes as a UUID. Any other size gets the prefix 0x, so it never parses as a number.
std::string format_fixed_size_binary(std::string_view bytes) {
  constexpr std::size_t kUuidBytes = 16;
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  const bool is_uuid = bytes.size() == kUuidBytes;
  std::string text = is_uuid ? "" : "0x";
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (is_uuid && index >= 4 && index <= 10 && index % 2 == 0) text += '-';
    const auto byte = static_cast<std::uint8_t>(bytes[index]);
    text += kHexDigits[byte >> 4];
    text += kHexDigits[byte & 0xf];
  }
  return text;
}

/// Imports an array that is not dictionary-encoded.
class ValueImporter {
 public:
  ValueImporter(std::string name, std::string_view format, Slices slices)
      : name_(std::move(name)), format_(format), slices_(slices) {}

  Column import_values(std::shared_ptr<const void> owner) {
    if (format_ == "n") return make_missing_column(name_, count_rows(slices_));
    if (format_ == "f") return import_floats<float>(std::move(owner));
    if (format_ == "g") return import_floats<double>(std::move(owner));
    if (format_ == "u" || format_ == "z") return import_strings(get_offset_string<std::int32_t>);
    if (format_ == "U" || format_ == "Z") return import_strings(get_offset_string<std::int64_t>);
    if (format_ == "vu" || format_ == "vz") return import_strings(get_view_string);
    if (format_.starts_with("w:")) return import_fixed_size_binary();
    if (format_.starts_with("d:")) return import_decimals();
    if (format_.starts_with('t') && format_.size() >= 3) return import_times();
    if (format_ == "b") {
      return import_numbers<float>(ColumnType::boolean, [](const char* bytes, std::int64_t i) {
        return static_cast<float>(get_bit(bytes, i));
      });
    }
    if (format_ == "e") {
      return import_numbers<float>(ColumnType::number, [](const char* bytes, std::int64_t i) {
        return convert_half_float(load_element<std::uint16_t>(bytes, i));
      });
    }
    using Builder = NumberColumnBuilder<double>;
    Builder integers;
    const bool is_integer = visit_integer_type(format_, [&]<class T>(T) {
      integers = fill_builder<Builder>(slices_, [](Builder& builder, const auto& array, auto i) {
        builder.add_integer(load_element<T>(get_bytes(array, 1), i));
      });
    });
    if (!is_integer) throw_unsupported_type();
    return std::move(integers).build(name_, ColumnType::number);
  }

  Column import_decimal_numbers() {
    return import_numbers<double>(
        ColumnType::number, [type = parse_decimal_type()](const char* bytes, std::int64_t i) {
          return convert_decimal(bytes + i * type.byte_count, type.byte_count, type.scale);
        });
  }

 private:
  struct DecimalType {
    std::size_t byte_count;
    int scale;
  };

  [[noreturn]] void throw_unsupported_type() const {
    throw DataError({.column_name = name_},
                    fmt::format("the {}Arrow type with format {} is not supported",
                                format_.starts_with('+') ? "nested " : "", quote_text(format_)));
  }

  template <Real T>
  Column import_numbers(ColumnType type, auto load_value) {
    using Builder = NumberColumnBuilder<T>;
    return fill_builder<Builder>(slices_,
                                 [&](Builder& builder, const ArrowArray& array, std::int64_t i) {
                                   builder.add(load_value(get_bytes(array, 1), i));
                                 })
        .build(name_, type);
  }

  template <Real T>
  Column import_floats(std::shared_ptr<const void> owner) {
    if (owner && slices_.size() == 1 && slices_.front().row_count > 0) {
      const auto& [array, first_row, row_count] = slices_.front();
      const void* const buffer = array->buffers[1];
      if (!may_have_nulls(*array) && reinterpret_cast<std::uintptr_t>(buffer) % alignof(T) == 0) {
        Column column = Column::numbers(
            name_, std::span(static_cast<const T*>(buffer) + array->offset + first_row, row_count));
        column.set_storage(std::move(owner));
        return column;
      }
    }
    return import_numbers<T>(ColumnType::number, load_element<T>);
  }

  Column import_strings(auto get_string) {
    Column column =
        fill_builder<StringColumnBuilder>(slices_, [&](auto& builder, const auto& array, auto i) {
          builder.add(get_string(array, i));
        }).build(name_, ColumnType::string);
    const auto is_invalid = [](const std::string& text) {
      return find_invalid_utf8(text) != std::string::npos;
    };
    if (format_.find_first_of("zZ") != std::string_view::npos &&
        std::ranges::any_of(column.dictionary(), is_invalid))
      throw DataError({.column_name = name_}, "the column contains binary data that is not UTF-8");
    return column;
  }

  /// Imports an array whose `format_` is w:BYTES.
  Column import_fixed_size_binary() {
    std::size_t byte_count = 0;
    std::from_chars(format_.data() + 2, format_.data() + format_.size(), byte_count);
    if (byte_count == 0) throw_unsupported_type();
    return import_strings([&](const ArrowArray& array, std::int64_t i) {
      return format_fixed_size_binary({get_bytes(array, 1) + i * byte_count, byte_count});
    });
  }

  /// Parses a `format_` of the form d:PRECISION,SCALE[,BITS].
  DecimalType parse_decimal_type() const {
    constexpr int kMaxScale = 400;
    int scale = 0;
    int bit_count = 128;
    const char* const end = format_.data() + format_.size();
    const char* const scale_end =
        std::from_chars(format_.data() + format_.find(',') + 1, end, scale).ptr;
    if (scale_end != end) std::from_chars(scale_end + 1, end, bit_count);
    if (bit_count % 32 != 0 || bit_count < 32 || bit_count > 256 || std::abs(scale) > kMaxScale)
      throw_unsupported_type();
    return {static_cast<std::size_t>(bit_count / 8), scale};
  }

  /// Converting to strings preserves every digit, so each value is rounded only once, when it is
  /// parsed.
  Column import_decimals() {
    return import_strings([type = parse_decimal_type()](const ArrowArray& array, std::int64_t i) {
      return format_decimal(get_bytes(array, 1) + i * type.byte_count, type.byte_count, type.scale);
    });
  }

  /// Imports an array whose `format_` is t, a kind (d date, s timestamp, D duration, t time of
  /// day), and a unit.
  Column import_times() {
    constexpr std::string_view kUnitLetters = "Dsmun";
    constexpr auto kUnits = std::to_array<TimeUnit>(
        {{86'400, 1}, {1, 1}, {1, 1'000}, {1, 1'000'000}, {1, 1'000'000'000}});
    const char kind = format_[1];
    const std::size_t unit_index = kUnitLetters.find(format_[2]);
    if (kind == 'i' || unit_index == std::string_view::npos) throw_unsupported_type();
    const bool has_32_bits = format_ == "tdD" || format_ == "tts" || format_ == "ttm";
    return import_numbers<double>(
        kind == 'd' || kind == 's' ? ColumnType::timestamp : ColumnType::duration,
        [&, unit = kUnits[unit_index]](const char* bytes, std::int64_t i) {
          return convert_to_seconds(has_32_bits ? load_element<std::int32_t>(bytes, i)
                                                : load_element<std::int64_t>(bytes, i),
                                    unit);
        });
  }

  std::string name_;
  std::string_view format_;
  Slices slices_;
};

/// Selects the dictionary entries to import: all entries of each slice's dictionary, or one entry
/// per row if the slice has fewer rows than its dictionary has entries.
struct DictionarySelection {
  void add_slice(const ArrowSlice& slice, bool needs_all_entries, auto load_index) {
    const auto& [array, first_row, row_count] = slice;
    const ArrowArray* const dictionary = array->dictionary;
    const bool selects_all_entries = needs_all_entries || dictionary->length <= row_count;
    const std::int64_t first_entry_index = entry_count;
    if (selects_all_entries) add_entries({dictionary, 0, dictionary->length});
    for (std::int64_t i = array->offset + first_row; i < array->offset + first_row + row_count;
         ++i) {
      const bool is_null = may_have_nulls(*array) && !get_bit(get_bytes(*array, 0), i);
      const std::int64_t index = is_null ? 0 : load_index(get_bytes(*array, 1), i);
      if (!is_null && (index < 0 || index >= dictionary->length))
        throw DataError(
            fmt::format("the Arrow dictionary index is {}, expected an index in [0, {})", index,
                        dictionary->length));
      entry_indices.push_back(static_cast<std::int32_t>(is_null ? -1
                                                        : selects_all_entries
                                                            ? first_entry_index + index
                                                            : entry_count));
      if (!is_null && !selects_all_entries) add_entries({dictionary, index, 1});
    }
  }

  void add_entries(const ArrowSlice& slice) {
    entries.push_back(slice);
    entry_count += slice.row_count;
    if (entry_count > std::numeric_limits<std::int32_t>::max())
      throw DataError("the Arrow dictionaries of a column have more than 2^31 entries");
  }

  std::vector<ArrowSlice> entries;
  std::int64_t entry_count = 0;
  std::vector<std::int32_t> entry_indices;
};

/// Throws DataError unless the category order, which is that of first appearance, agrees with the
/// dictionary of every chunk.
void check_dictionary_orders(const std::string& name, Slices dictionaries, const Column& entries) {
  std::vector<std::int32_t> entry_indices(entries.rows());
  std::iota(entry_indices.begin(), entry_indices.end(), 0);
  const Column categories = gather_categories(name, std::move(entry_indices), entries, true);
  for (auto codes = categories.codes(); const ArrowSlice& dictionary : dictionaries) {
    if (!std::ranges::is_sorted(codes.first(dictionary.row_count))) {
      throw DataError({.column_name = name},
                      "its chunks have ordered dictionaries that differ; give them the same one");
    }
    codes = codes.subspan(dictionary.row_count);
  }
}

}  // namespace

Column import_arrow_column(std::string name, const ArrowSchema& schema, Slices slices,
                           DictionaryScope scope, std::shared_ptr<const void> owner) {
  if (schema.dictionary == nullptr)
    return ValueImporter(std::move(name), schema.format, slices).import_values(std::move(owner));
  const bool is_ordered = (schema.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;
  DictionarySelection selection;
  selection.entry_indices.reserve(count_rows(slices));
  const bool has_integer_indices = visit_integer_type(schema.format, [&]<class T>(T) {
    for (const ArrowSlice& slice : slices) {
      selection.add_slice(
          slice, is_ordered && scope == DictionaryScope::all_entries,
          [](const char* bytes, std::int64_t i) { return load_element<T>(bytes, i); });
    }
  });
  if (!has_integer_indices || schema.dictionary->dictionary != nullptr)
    throw DataError({.column_name = name}, "this Arrow dictionary type is not supported");
  const Column entries =
      ValueImporter(name, schema.dictionary->format, selection.entries).import_values({});
  if (is_ordered && scope == DictionaryScope::all_entries && slices.size() > 1)
    check_dictionary_orders(name, selection.entries, entries);
  return gather_categories(std::move(name), std::move(selection.entry_indices), entries,
                           is_ordered);
}

std::optional<Column> import_decimals_as_numbers(const ArrowSchema& schema, Slices slices) {
  if (!std::string_view(schema.format).starts_with("d:")) return {};
  return ValueImporter({}, schema.format, slices).import_decimal_numbers();
}

}  // namespace weald
