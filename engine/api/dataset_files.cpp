// The Dataset functions that read or write files.

#include "weald/dataset.hpp"

#include <algorithm>

#include "data/presort.hpp"
#include "storage/mapped_file.hpp"
#include "storage/on_disk_preparation.hpp"
#include "storage/prepared_file.hpp"
#include "weald/output_file.hpp"
#include "weald/shards.hpp"

namespace weald {
namespace {

ByteSink make_file_sink(OutputFile& file) {
  return [&file](std::span<const std::byte> bytes) { file.write(bytes); };
}

}  // namespace

void prepare_file(const std::filesystem::path& path, const ColumnSource& source,
                  const Targets& targets, const DatasetOptions& options, Bytes memory) {
  DatasetOptions limited_options = options;
  if (memory.count > 0) limited_options.memory = memory;
  OutputFile file(path);
  write_prepared_columns(make_file_sink(file), path, source, targets, limited_options);
  file.commit();
}

Dataset::Dataset(const ColumnSource& source, const Targets& targets,
                 const DatasetOptions& options) {
  if (!should_prepare_in_memory(MemoryBudget(options.memory.count), count_target_rows(targets),
                                source.columns, ThreadArena(options.threads).size())) {
    prepared_ = std::make_shared<PreparedData>(prepare_on_disk(source, targets, options));
    return;
  }
  DatasetOptions unlimited_options = options;
  unlimited_options.memory = {};
  *this = Dataset(read_source_columns(source, 0, source.columns), targets, unlimited_options);
}

bool Dataset::is_prepared_file(const std::filesystem::path& path) {
  return file_has_signature(path, kPreparedFileFormat);
}

Dataset Dataset::load(const std::filesystem::path& path) {
  return Dataset(std::make_shared<PreparedData>(
      read_mapped_prepared_file(std::make_shared<MappedFile>(path), path)));
}

Dataset Dataset::from_bytes(std::span<const std::byte> bytes, int threads) {
  Buffer<std::byte> owned_bytes(bytes.size());
  std::ranges::copy(bytes, owned_bytes.data());
  PreparedData data = read_prepared_file(owned_bytes.span(), {}, threads);
  data.take_ownership(std::move(owned_bytes));
  if (should_add_row_codes(data)) add_row_codes(data, ThreadArena(threads));
  return Dataset(std::make_shared<PreparedData>(std::move(data)));
}

void Dataset::save(const std::filesystem::path& path) const {
  OutputFile file(path);
  write_prepared_file(*prepared_, make_file_sink(file));
  file.commit();
}

std::vector<std::byte> Dataset::to_bytes() const {
  std::vector<std::byte> bytes;
  bytes.reserve(get_memory_size(*this));
  write_prepared_file(*prepared_,
                      [&](auto chunk) { bytes.insert(bytes.end(), chunk.begin(), chunk.end()); });
  return bytes;
}

}  // namespace weald
