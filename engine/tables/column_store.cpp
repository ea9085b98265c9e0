#include "tables/column_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "util/memory_budget.hpp"
#include "weald/limits.hpp"

namespace weald::tables {

MemoryLimits::MemoryLimits(std::uint64_t limit_bytes, std::filesystem::path directory)
    : total_bytes(limit_bytes), scratch_directory(std::move(directory)) {
  // A batch of one-character fields takes up to 16 times its text size after parsing.
  constexpr std::size_t kMinBatchBytes = 256 << 10;
  const auto free_bytes =
      static_cast<std::size_t>(std::max(MemoryBudget(limit_bytes).get_free_bytes(), 0.0));
  batch_bytes = std::max(free_bytes / 64, kMinBatchBytes);
  decoder_bytes = free_bytes / 4;
  store_bytes = free_bytes / 4;
}

void ColumnStore::require_column_memory(const ReadRequest& request) const {
  // Per-column overhead: the descriptors here and in the schema, plus a small string dictionary.
  constexpr double kNumberColumnBytes = 512;
  constexpr double kStringColumnBytes = 1536;
  const double overhead_bytes =
      kNumberColumnBytes * static_cast<double>(request.numeric_columns.size()) +
      kStringColumnBytes * static_cast<double>(request.string_columns.size());
  // The factor 4/3 leaves a quarter of the budget, `store_bytes`, for the values.
  if (memory_limits_.store_bytes)
    MemoryBudget(memory_limits_.total_bytes).require("reading the columns", overhead_bytes * 4 / 3);
}

void ColumnStore::read(Reader& reader, ReadRequest request, bool read_to_end) {
  require_column_memory(request);
  for (const auto& [column, parser] : request.numeric_columns) {
    numeric_columns_[column] = {};
    numeric_columns_[column].type = parser.get_result_type();
  }
  for (const StringRequest& string_request : request.string_columns)
    string_columns_[string_request.column] = {};
  const ReadRequest full_request = request;
  const std::size_t row_bytes = sizeof(double) * full_request.numeric_columns.size() +
                                sizeof(std::int32_t) * full_request.string_columns.size();
  const std::size_t max_resident_rows =
      memory_limits_.store_bytes ? *memory_limits_.store_bytes / std::max<std::size_t>(row_bytes, 1)
                                 : limits::rows;
  rows_read_ = 0;
  empty_row_count_ = 0;
  std::size_t spilled_row_count = 0;
  for (bool has_more_batches = true; has_more_batches;) {
    reader.read(request, batch_);
    if (rows_read_ + batch_.row_count > limits::rows)
      throw DataError(
          fmt::format("{}: the row count exceeds the limit of {}", reader.path(), limits::rows));
    if (rows_read_ > spilled_row_count &&
        rows_read_ - spilled_row_count + batch_.row_count > max_resident_rows) {
      spill(full_request);
      spilled_row_count = rows_read_;
    }
    has_more_batches = read_to_end && reader.advance();
    // Reserve `max_resident_rows` to avoid reallocation; untouched pages are not resident. Below
    // kMinLongColumnRows rows, such a reservation would waste a page per column, so the capacity
    // doubles instead.
    constexpr std::size_t kMinLongColumnRows = 4096;
    const std::size_t resident_row_count = rows_read_ - spilled_row_count + batch_.row_count;
    const std::size_t capacity = std::min(max_resident_rows, resident_row_count < kMinLongColumnRows
                                                                 ? std::bit_ceil(resident_row_count)
                                                                 : limits::rows);
    append(request, has_more_batches && memory_limits_.store_bytes ? capacity : 0, reader.arena());
    rows_read_ += batch_.row_count;
    empty_row_count_ += batch_.empty_row_count;
    std::erase_if(request.string_columns, [&](const StringRequest& string_request) {
      return is_truncated(string_request.column);
    });
  }
  if (read_to_end) batch_ = {};
  if (spilled_row_count == 0) return;
  spill(full_request);
  unload_all();
}

void ColumnStore::append(const ReadRequest& request, std::size_t capacity,
                         const ThreadArena& arena) {
  constexpr std::size_t kValuesPerTask = 1 << 14;
  const std::size_t numeric_column_count = request.numeric_columns.size();
  const bool is_low_on_memory = is_memory_low();
  arena.parallel_for_ranges(
      numeric_column_count + request.string_columns.size(),
      kValuesPerTask / (batch_.row_count + 1) + 1,
      [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t i = begin; i < std::min(end, numeric_column_count); ++i) {
          auto& [values, failures, type] = numeric_columns_.at(request.numeric_columns[i].column);
          const NumericColumn& batch_column = batch_.numeric_columns[i];
          if (failures.count == 0)
            failures.first_row = rows_read_ + batch_column.failures.first_row;
          failures.count += batch_column.failures.count;
          values.resident.reserve(capacity);
          values.resident.insert(values.resident.end(), batch_column.values.begin(),
                                 batch_column.values.end());
        }
        for (std::size_t i = std::max(begin, numeric_column_count); i < end; ++i) {
          StoredStrings& strings =
              string_columns_.at(request.string_columns[i - numeric_column_count].column);
          strings.values.resident.reserve(capacity);
          append_strings(request.string_columns[i - numeric_column_count],
                         batch_.string_columns[i - numeric_column_count], is_low_on_memory,
                         strings);
        }
      });
  batch_.string_columns.clear();
}

bool ColumnStore::is_memory_low() const {
  std::size_t dictionary_bytes = 0;
  for (const auto& [column, strings] : string_columns_)
    dictionary_bytes += strings.dictionary_bytes;
  return memory_limits_.store_bytes && dictionary_bytes > *memory_limits_.store_bytes / 2;
}

void ColumnStore::append_strings(const StringRequest& request, const StringColumn& batch,
                                 bool is_memory_low, StoredStrings& strings) const {
  // This length exceeds that of any number, date or missing token, so those values are never
  // hashed.
  constexpr std::size_t kMinHashedLength = 40;
  StringDictionary& dictionary = strings.dictionary;
  const auto intern = [&](std::string text) {
    if (is_memory_low && request.allows_hashing && text.size() >= kMinHashedLength &&
        !dictionary.contains(text)) {
      // The replacement has 15 characters, so it fits in the small-string buffer of std::string.
      text = fmt::format("text{:011x}", std::hash<std::string>()(text) >> 20);
      strings.has_hashed_strings = true;
    }
    const std::size_t previous_entry_count = dictionary.get_values().size();
    const std::int32_t code = dictionary.intern(text);
    if (dictionary.get_values().size() > previous_entry_count)
      strings.dictionary_bytes += sizeof(std::string) + text.size();
    return code;
  };
  // Type inference sees only the rows before the truncation point, so that point must depend only
  // on the data, not on the batch size or the memory limit.
  const std::size_t max_entry_count = is_truncation_enabled_ && request.column != exempt_column_
                                          ? 4 * limits::categories
                                          : SIZE_MAX;
  std::vector<std::int32_t> new_codes;
  for (const std::string& category : batch.categories) {
    std::optional<std::string> text = request.normalizer ? request.normalizer(category) : category;
    new_codes.push_back(text ? intern(std::move(*text)) : -1);
    if ((strings.is_truncated = dictionary.get_values().size() == max_entry_count)) break;
  }
  for (const std::int32_t code : batch.codes) {
    if (std::cmp_greater_equal(code, new_codes.size())) break;
    strings.values.resident.push_back(code < 0 ? code : new_codes[code]);
    if (strings.is_truncated && std::cmp_equal(code + 1, new_codes.size())) break;
  }
}

SpillFile& ColumnStore::open_spill_file() {
  return file_ ? *file_ : file_.emplace(memory_limits_.scratch_directory);
}

void ColumnStore::spill(const ReadRequest& request) {
  SpillFile& file = open_spill_file();
  for (const NumberRequest& column_request : request.numeric_columns)
    numeric_columns_.at(column_request.column).values.spill(file);
  for (const StringRequest& column_request : request.string_columns)
    string_columns_.at(column_request.column).values.spill(file);
}

void ColumnStore::spill() {
  SpillFile& file = open_spill_file();
  for (auto& [column, numbers] : numeric_columns_) {
    if (!numbers.values.is_on_disk()) numbers.values.spill(file);
  }
  for (auto& [column, strings] : string_columns_) {
    if (!strings.values.is_on_disk()) strings.values.spill(file);
  }
  unload_all();
}

void ColumnStore::unload() {
  for (const std::size_t column : std::exchange(loaded_columns_, {})) {
    if (const auto entry = numeric_columns_.find(column); entry != numeric_columns_.end())
      entry->second.values.unload();
    if (const auto entry = string_columns_.find(column); entry != string_columns_.end())
      entry->second.values.unload();
  }
}

void ColumnStore::unload_all() {
  for (auto& [column, numbers] : numeric_columns_) numbers.values.unload();
  for (auto& [column, strings] : string_columns_) strings.values.unload();
}

void ColumnStore::clear() {
  numeric_columns_.clear();
  string_columns_.clear();
  rows_read_ = 0;
  selected_rows_.reset();
}

template <class T>
std::span<const T> ColumnStore::load_selected_values(std::size_t column,
                                                     SpillableVector<T>& store) {
  if (file_) {
    store.load(*file_);
    loaded_columns_.push_back(column);
  }
  std::vector<T>& values = store.resident;
  if (selected_rows_ && values.size() == rows_read_) {
    for (std::size_t i = 0; i < selected_rows_->size(); ++i)
      values[i] = values[(*selected_rows_)[i]];
    values.resize(selected_rows_->size());
  }
  return values;
}

std::span<const double> ColumnStore::get_values(std::size_t column) {
  return load_selected_values(column, numeric_columns_.at(column).values);
}

std::span<const std::int32_t> ColumnStore::get_codes(std::size_t column) {
  return load_selected_values(column, string_columns_.at(column).values);
}

}  // namespace weald::tables
