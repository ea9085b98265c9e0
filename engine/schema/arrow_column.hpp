#pragma once

// Converts Arrow arrays to a typed column.

#include <optional>
#include <span>
#include <string>

#include "schema/arrow_abi.hpp"
#include "weald/table.hpp"

namespace weald {

/// The rows [first_row, first_row + row_count) of `array`, relative to `array->offset`.
struct ArrowSlice {
  const ArrowArray* array;
  std::int64_t first_row;
  std::int64_t row_count;
};

/// Which entries of an ordered dictionary a column keeps. Training needs all entries to preserve
/// their order; prediction needs only the entries in use, which may be far fewer.
enum class DictionaryScope : std::uint8_t { all_entries, used_entries };

/// Concatenates `slices`, which have the type `schema`. If `owner` is not null, it owns the buffers
/// of `slices`, and the column may view those buffers. Throws DataError for an unsupported type.
WEALD_API Column import_arrow_column(std::string name, const ArrowSchema& schema,
                                     std::span<const ArrowSlice> slices, DictionaryScope scope,
                                     std::shared_ptr<const void> owner = {});

/// Returns the nearest doubles of a decimal column, which import_arrow_column() converts to
/// strings. Returns nullopt for any other type.
WEALD_API std::optional<Column> import_decimals_as_numbers(const ArrowSchema& schema,
                                                           std::span<const ArrowSlice> slices);

}  // namespace weald
