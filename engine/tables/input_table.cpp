#include "tables/input_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "schema/text.hpp"
#include "schema/time_text.hpp"
#include "tables/decoder_passes.hpp"

namespace weald::tables {
namespace {

const Feature kTimestampFeature{.name = {}, .encoding = Encoding::timestamp};
const Feature kDurationFeature{.name = {}, .encoding = Encoding::duration};

/// Returns the fix for `cause` in terms of command-line flags, with a leading separator.
std::string format_advice(DataError::Cause cause, std::string_view fallback) {
  switch (cause) {
    case DataError::Cause::date:
      return "; it is a date, so convert the column to numbers, or pass it to --ignore or "
             "--categorical";
    case DataError::Cause::formatted_number:
      return "; set the separators with --decimal and --thousands (for 1.234,5: --decimal , "
             "--thousands .); in training, pass a column of codes to --categorical or --ignore";
    case DataError::Cause::unit:
      return "; convert the column to one unit, or in training pass it to --categorical or "
             "--ignore";
    case DataError::Cause::invalid_number:
      return fmt::format(
          "; {}; for a row of units or totals, pass the line's number to --skip-lines",
          fallback.empty() ? "correct it, or add it to --missing" : fallback);
    default:
      return {};
  }
}

/// Returns advice on the most likely reason that a column is absent from the header `names`.
std::string_view get_header_advice(const std::vector<std::string>& names) {
  if (names.size() == 1)
    return "if that is several columns, pass their separator to --delimiter, or 'space' for "
           "aligned columns; if lines precede the header, pass them to --skip-lines";
  if (names.back() == fmt::to_string(names.size()) && names.front() == "1")
    return "without a header they are numbered; to use names, put them on the first line";
  const auto is_number = [](const std::string& name) { return parse_decimal(name).has_value(); };
  return std::ranges::any_of(names, is_number)
             ? "if the first line is data, add a header, or pass --no-header in training and "
               "prediction"
             : "if lines precede the header, pass them to --skip-lines";
}

ReadOptions apply_memory_limits(ReadOptions options, InputTable::LoadMode load_mode,
                                const MemoryLimits& limits) {
  // Prediction loads each tree into the CPU cache once per batch, so larger batches are faster.
  if (load_mode == InputTable::LoadMode::one_batch) options.batch_bytes *= 4;
  options.batch_bytes = std::min(options.batch_bytes, limits.batch_bytes);
  options.decoder_bytes = limits.decoder_bytes;
  options.memory_limit_bytes = limits.total_bytes;
  return options;
}

}  // namespace

InputTable::InputTable(std::vector<std::string> paths, ReadOptions options,
                       MissingValues missing_tokens, int thread_count, LoadMode load_mode,
                       const MemoryLimits& memory_limits)
    : load_mode_(load_mode),
      reader_(std::move(paths), apply_memory_limits(std::move(options), load_mode, memory_limits),
              thread_count, load_mode == LoadMode::all_rows),
      missing_values_(std::move(missing_tokens)),
      matcher_(reader_.names()),
      store_(memory_limits) {
  if (load_mode == LoadMode::all_rows) decoder_bytes_ = reader_.estimate_decoder_bytes();
}

std::string InputTable::format_lookup_error(const std::string& name,
                                            std::string_view message_prefix) const {
  constexpr std::size_t kMaxListedNames = 12;
  const std::string prefix = fmt::format("{} column '{}', but {}", message_prefix, name, path());
  if (!matcher_.find_all(name).empty())
    return prefix +
           " has several columns of that name in its header; rename one, or in training pass the "
           "name to --ignore";
  std::vector<std::string> listed_names(std::min(names().size(), kMaxListedNames));
  std::ranges::transform(std::span(names()).first(listed_names.size()), listed_names.begin(),
                         quote_text);
  return fmt::format(
      "{} has no such column; its columns are {}{} ({})", prefix, fmt::join(listed_names, ", "),
      listed_names.size() < names().size() ? ", ..." : "", get_header_advice(names()));
}

ColumnIndices InputTable::find_columns(const std::vector<std::string>& name_lists,
                                       std::string_view flag, bool allow_duplicate_names) const {
  const std::string message_prefix = fmt::format("{} names", flag);
  ColumnIndices columns;
  for (const std::string& list : name_lists) {
    // Do not split a `list` that matches a column as a whole, since a column name may contain
    // commas.
    const char separator = matcher_.find_all(list).empty() ? ',' : '\0';
    std::istringstream items(list);
    for (std::string name; std::getline(items >> std::ws, name, separator);) {
      ColumnIndices matches = matcher_.find_all(name);
      if (matches.empty() || !allow_duplicate_names)
        matches = {find_column<OptionError>(name, message_prefix)};
      columns.insert(columns.end(), matches.begin(), matches.end());
    }
  }
  return columns;
}

NumberRequest InputTable::make_number_request(std::size_t column, const Feature* feature) const {
  if (feature == nullptr) {
    const ColumnType type = reader_.get_column_type(column);
    if (type == ColumnType::timestamp) feature = &kTimestampFeature;
    if (type == ColumnType::duration) feature = &kDurationFeature;
  }
  const NumberFormat format = reader_.options().number_format;
  return {column, feature == nullptr ? NumberParser(missing_values_, format)
                                     : NumberParser(*feature, missing_values_, format)};
}

void InputTable::load(const ReadRequest& request) {
  if (request.numeric_columns.empty() && request.string_columns.empty()) return;
  if (load_mode_ == LoadMode::one_batch) return store_.read(reader_, request, false);
  // A Parquet decoder holds a page of each column, so a wide file may take several passes.
  const ColumnIndices columns = list_columns(request);
  const auto passes = split_by_size(columns, reader_.options().decoder_bytes,
                                    [&](std::size_t column) { return decoder_bytes_[column]; });
  for (const std::span<const std::size_t> pass_columns : passes) {
    const auto is_in_other_pass = [&](const auto& entry) {
      return !std::ranges::binary_search(pass_columns, entry.column);
    };
    ReadRequest pass_request = request;
    std::erase_if(pass_request.numeric_columns, is_in_other_pass);
    std::erase_if(pass_request.string_columns, is_in_other_pass);
    reader_.rewind();
    store_.read(reader_, std::move(pass_request), true);
    // Each pass may fill the store's whole budget.
    if (passes.size() > 1) store_.spill();
  }
}

std::vector<StringColumn> InputTable::peek_strings(const ColumnIndices& columns) const {
  ReadRequest request{.should_keep_padding = false};
  for (const std::size_t column : columns) request.string_columns.push_back({column});
  BatchColumns batch;
  if (!columns.empty()) reader_.read(request, batch);
  return std::move(batch.string_columns);
}

bool InputTable::advance_batch() {
  store_.clear();
  return reader_.advance();
}

std::size_t InputTable::drop_incomplete_rows(const ColumnIndices& columns) {
  std::vector<bool> is_incomplete(row_count());
  for (const std::size_t column : columns) {
    const auto mark_rows = [&](auto cells, auto is_missing) {
      for (std::size_t row = 0; row < cells.size(); ++row) {
        if (is_missing(cells[row])) is_incomplete[row] = true;
      }
    };
    store_.has_strings(column)
        ? mark_rows(store_.get_codes(column), [](std::int32_t code) { return code < 0; })
        : mark_rows(store_.get_values(column), [](double value) { return std::isnan(value); });
  }
  const std::size_t incomplete_row_count =
      std::count(is_incomplete.begin(), is_incomplete.end(), true);
  if (incomplete_row_count == row_count() && load_mode_ == LoadMode::all_rows)
    throw DataError(path() + ": no row has a value for the target");
  if (incomplete_row_count == 0) return 0;
  std::vector<std::uint32_t> selected_rows;
  selected_rows.reserve(row_count() - incomplete_row_count);
  for (std::uint32_t row = 0; row < is_incomplete.size(); ++row) {
    if (!is_incomplete[row]) selected_rows.push_back(row);
  }
  store_.select_rows(std::move(selected_rows));
  return incomplete_row_count;
}

Column InputTable::get_column(std::size_t column, std::string name) {
  if (!store_.has_strings(column))
    return Column::numbers(std::move(name), store_.get_values(column),
                           store_.get_number_type(column));
  const ColumnType type = reader_.get_column_type(column);
  const bool is_declared_categorical = type == ColumnType::category || type == ColumnType::ordinal;
  return Column::categories(
      std::move(name), store_.get_codes(column), store_.get_categories(column),
      is_declared_categorical ? type : ColumnType::text, reader_.options().number_format);
}

void InputTable::check_parsed(const NumberRequest& request, std::string_view advice) {
  const ParseFailures& failures = store_.get_parse_failures(request.column);
  if (failures.count == 0) return;
  const Cell cell = read_cell(failures.first_row, request.column);
  try {
    request.parser.throw_parse_error({}, cell.text);
  } catch (const DataError& error) {
    throw DataError(cell.location + ": " + error.reason() + format_advice(error.cause(), advice),
                    error.cause());
  }
}

void InputTable::check_numeric_target(std::size_t column, std::string_view advice) {
  const ParseFailures failures = store_.get_parse_failures(column);
  const Feature* time_feature = nullptr;
  if (2 * failures.count > row_count()) {
    const std::string text = normalize_text(read_cell(failures.first_row, column).text);
    if (parse_timestamp(text)) time_feature = &kTimestampFeature;
    if (parse_duration(text)) time_feature = &kDurationFeature;
  }
  const NumberRequest request = make_number_request(column, time_feature);
  if (time_feature != nullptr) load({.numeric_columns = {request}});
  check_parsed(request, advice);
}

void InputTable::throw_invalid_cell(std::size_t row, std::size_t column, std::string_view reason) {
  const Cell cell = read_cell(store_.get_row_in_file(row), column);
  throw DataError(fmt::format("{}: {} {}", cell.location, quote_text(cell.text), reason));
}

void InputTable::throw_with_cell_location(const DataError& error, std::size_t column,
                                          std::string_view advice) {
  const Cell cell = read_cell(store_.get_row_in_file(error.location().row.value()), column);
  throw DataError(cell.location + ": " + error.reason() + format_advice(error.cause(), advice),
                  error.cause());
}

Cell InputTable::read_cell(std::size_t row_in_file, std::size_t column) {
  if (load_mode_ == LoadMode::all_rows) reader_.rewind();
  for (BatchColumns batch; reader_.read({}, batch), row_in_file >= batch.row_count;
       row_in_file -= batch.row_count) {
    if (!reader_.advance()) throw FileError(path() + " changed while it was read");
  }
  return reader_.get_cell(row_in_file, column);
}

}  // namespace weald::tables
