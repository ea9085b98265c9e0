#pragma once

// Detects lines that would be misread as the header or as data. The check_ functions throw
// DataError.

#include "tables/column_roles.hpp"

namespace weald::tables {

/// Rejects a header whose entries for `columns` look like data: numbers other than a sequence such
/// as 0, 1, 2, or a string that also occurs in the column.
void check_header_is_not_data(const InputTable& table, std::span<const std::size_t> columns);

/// Returns a column whose last row is labeled as a total or is the sum of the other rows. A
/// category or class of `model_schema` does not count as such a label.
std::optional<std::size_t> find_totals_column(InputTable& table, const ColumnRoles& roles,
                                              const Schema& model_schema);
void check_no_totals_row(InputTable& table, const ColumnRoles& roles,
                         const Schema& model_schema = {});

/// Rejects a row that the string `column` labels as a total or, if `is_identifier`, as an average.
void check_no_summary_rows(InputTable& table, std::size_t column, bool is_identifier);

/// Rejects the header of a second file that was concatenated to the first.
void check_no_repeated_header(InputTable& table, const ColumnIndices& targets,
                              const ColumnIndices& features);

}  // namespace weald::tables
