#include "schema/arrow_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schema/arrow_table.hpp"
#include "weald/arrow.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

void check_stream_status(int status, ArrowArrayStream& stream) {
  if (status == 0) return;
  const char* const message = stream.get_last_error(&stream);
  throw DataError(fmt::format("the Arrow stream failed with error code {}: {}", status,
                              message == nullptr ? "no message" : message));
}

}  // namespace

ArrowBatches::ArrowBatches(ArrowArrayStream& stream)
    : batches_(std::make_shared<std::list<ArrowOwner<ArrowArray>>>()) {
  if (stream.release == nullptr) throw DataError("the Arrow stream is already released");
  check_stream_status(stream.get_schema(&stream, &schema_), stream);
  // A released array marks the end of the stream.
  do {
    check_stream_status(stream.get_next(&stream, &batches_->emplace_back()), stream);
  } while (batches_->back().release != nullptr);
  batches_->pop_back();
}

std::size_t ArrowBatches::count_rows() const {
  std::size_t row_count = 0;
  for (const ArrowArray& batch : *batches_) row_count += batch.length;
  return row_count;
}

Table ArrowBatches::import_table(DictionaryScope scope, int thread_count) const {
  std::vector<const ArrowArray*> batches;
  for (const ArrowArray& batch : *batches_) batches.push_back(&batch);
  return import_arrow_table(schema_, batches, scope, thread_count, batches_);
}

Column ArrowBatches::import_column(std::string name, DictionaryScope scope) const {
  std::vector<ArrowSlice> slices;
  for (const ArrowArray& chunk : *batches_) slices.push_back({&chunk, 0, chunk.length});
  return import_arrow_column(std::move(name), schema_, slices, scope, batches_);
}

Column ArrowBatches::import_rows(std::string name,
                                 std::span<const std::int32_t> row_indices) const {
  std::vector<ArrowSlice> slices;
  for (std::int64_t row : row_indices) {
    auto chunk = batches_->begin();
    for (; row >= chunk->length; ++chunk) row -= chunk->length;
    slices.push_back({&*chunk, row, 1});
  }
  return import_arrow_column(std::move(name), schema_, slices, DictionaryScope::used_entries);
}

Table import_arrow_stream(ArrowArrayStream& stream) {
  return ArrowBatches(stream).import_table(DictionaryScope::all_entries, 0);
}

}  // namespace weald
