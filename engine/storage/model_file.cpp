#include "storage/model_file.hpp"

#include <algorithm>
#include <array>

#include "model/postprocessing.hpp"
#include "storage/anomaly_fields.hpp"
#include "storage/mapped_file.hpp"
#include "storage/model_checks.hpp"
#include "storage/model_serialization.hpp"
#include "util/disk.hpp"
#include "util/file_checks.hpp"
#include "util/thread_arena.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

// Validating a smaller file takes less time than waking the worker threads.
constexpr std::size_t kMinParallelLoadBytes = 1 << 18;

// A model is written in the lowest version that can hold it.
constexpr std::uint64_t kPlainModelVersion = 3;
constexpr std::uint64_t kImportedModelVersion = 4;
constexpr std::uint64_t kPostprocessedModelVersion = 5;
constexpr std::uint64_t kSurvivalOrAnomalyModelVersion = 6;

bool is_survival_or_anomaly(Task task) {
  return task == Task::survival || task == Task::anomaly;
}

FileFormat select_model_format(const Model& model) {
  FileFormat format = kModelFileFormat;
  format.version = is_survival_or_anomaly(model.schema.task) ? kSurvivalOrAnomalyModelVersion
                   : model.is_imported()                     ? kImportedModelVersion
                   : model.postprocessing.empty()            ? kPlainModelVersion
                                                             : kPostprocessedModelVersion;
  return format;
}

void write_stored_targets(BinaryWriter& writer, const StoredTargets& stored) {
  writer.write_array(stored.targets);
  writer.write_array(stored.weights);
  writer.write_array(stored.groups);
}

StoredTargets read_stored_targets(BinaryReader& reader) {
  StoredTargets stored;
  reader.read_array(stored.targets);
  reader.read_array(stored.weights);
  reader.read_array(stored.groups);
  return stored;
}

void write_survival_fields(BinaryWriter& writer, const Model& model) {
  writer.write_uint64(model.stored_targets ? 1 : 0);
  if (!model.stored_targets) return;
  write_stored_targets(writer, *model.stored_targets);
  writer.write_array(model.stored_targets->events);
}

void read_survival_fields(BinaryReader& reader, Model& model) {
  check_file_invariant(!model.options.quantiles,
                       "quantiles is true, expected false in a survival forest");
  if (reader.read_bounded_uint64("the survival curve flag", 1) == 0) return;
  StoredTargets stored = read_stored_targets(reader);
  reader.read_array(stored.events);
  check_survival_times(stored.targets, stored.events);
  model.stored_targets = std::make_shared<StoredTargets>(std::move(stored));
}

void write_import_fields(BinaryWriter& writer, const Model& model) {
  writer.write_array(model.import_source);
  writer.write_uint64(static_cast<std::uint64_t>(model.schema.rounds_to_float32));
}

/// Returns `header_model`, which has no trees, with the fields that follow its fingerprint.
Model read_import_fields(BinaryReader& reader, const Model& header_model) {
  std::string source = reader.read_string();
  check_file_invariant(!source.empty(), "the import source is empty, expected a name");
  check_file_invariant(!header_model.options.quantiles,
                       "quantiles is true, expected false in an imported model");
  Schema schema = header_model.schema;
  schema.rounds_to_float32 = reader.read_bounded_uint64("the float32 rounding flag", 1) == 1;
  check_stored_schema(schema);
  return {.shared_schema = std::move(schema),
          .options = header_model.options,
          .fingerprint = header_model.fingerprint,
          .import_source = std::move(source)};
}

constexpr auto kPostprocessingOptions =
    std::to_array<std::string_view>({"calibration", "decision_threshold"});

void write_postprocessing(BinaryWriter& writer, const Model& model) {
  const std::vector<OptionDescription> options = model.options.describe();
  for (const std::string_view name : kPostprocessingOptions)
    writer.write_array(std::ranges::find(options, name, &OptionDescription::name)->value);
  writer.write_array(model.postprocessing.calibrations);
  writer.write_array(model.postprocessing.thresholds);
  writer.write_uint64(model.postprocessing.fitted_tree_count);
}

/// Returns `model` with the postprocessing fields of its footer.
Model read_postprocessing(BinaryReader& reader, Model model) {
  std::array<std::string, kPostprocessingOptions.size()> option_values;
  for (std::string& value : option_values) value = reader.read_string();
  Postprocessing postprocessing;
  reader.read_array(postprocessing.calibrations);
  reader.read_array(postprocessing.thresholds);
  postprocessing.fitted_tree_count = reader.read_uint64();
  try {
    Options options;
    for (std::size_t i = 0; i < option_values.size(); ++i)
      options.set(kPostprocessingOptions[i], option_values[i]);
    options.validate();
    return replace_postprocessing(std::move(model), options, std::move(postprocessing));
  } catch (const Error& error) {
    throw_corrupt_file("{}", error.what());
  }
}

}  // namespace

void write_model(const Model& model, const ByteSink& sink) {
  BlockWriter file_writer(sink, select_model_format(model));
  BinaryWriter block_writer;
  const auto flush_block = [&] {
    file_writer.write(block_writer.get_buffer());
    block_writer.get_buffer().clear();
  };
  write_header(block_writer, model);
  if (model.is_imported()) write_import_fields(block_writer, model);
  block_writer.write_uint64(model.trees.size());
  flush_block();
  for (const Tree& tree : model.trees) {
    write_tree(block_writer, tree);
    if (model.is_imported()) block_writer.write_array(tree.node_ids);
    tree.mapped_region.release();
    flush_block();
  }
  write_importances(block_writer, get_importances(model));
  if (model.schema.task == Task::survival) {
    write_survival_fields(block_writer, model);
  } else if (model.stored_targets) {
    write_stored_targets(block_writer, *model.stored_targets);
  }
  if (!model.postprocessing.empty()) write_postprocessing(block_writer, model);
  if (model.schema.task == Task::anomaly) write_anomaly_fields(block_writer, model);
  flush_block();
}

// A version 1 file has the layout of a version 2 file without `quantiles`.
Model read_model(std::span<const std::byte> bytes, const std::shared_ptr<const void>& storage,
                 MappedRegion region) {
  BlockReader file_reader(bytes, kModelFileFormat);
  BinaryReader header(file_reader.read_block().get_verified_bytes());
  Model header_model = read_header(header, file_reader.has_input_rules());
  if (is_survival_or_anomaly(header_model.schema.task) !=
      (file_reader.get_version() == kSurvivalOrAnomalyModelVersion))
    throw_corrupt_file("the task is {}, which is invalid in format version {}",
                       static_cast<int>(header_model.schema.task), file_reader.get_version());
  Model model = file_reader.get_version() == kImportedModelVersion
                    ? read_import_fields(header, header_model)
                    : std::move(header_model);
  const std::size_t tree_count = header.read_uint64();
  check_field_in_range("the tree count", tree_count, 1, limits::trees);
  header.check_at_end("the tree count");

  std::vector<Block> blocks;
  for (; blocks.size() < tree_count; region.release()) blocks.push_back(file_reader.read_block());
  const TreeValidator validator(model);
  model.trees.resize(tree_count);
  const ThreadArena arena(bytes.size() < kMinParallelLoadBytes || region.is_mapped() ? 1 : 0);
  arena.parallel_for(tree_count, [&](std::size_t tree_index, std::size_t) {
    BinaryReader tree_reader(blocks[tree_index].get_verified_bytes());
    model.trees[tree_index] = read_tree(tree_reader);
    if (model.is_imported()) {
      tree_reader.read_elements(model.trees[tree_index].node_ids,
                                tree_reader.read_length(sizeof(std::uint32_t)));
    }
    tree_reader.check_at_end("a tree's arrays");
    model.trees[tree_index].storage = storage;
    model.trees[tree_index].mapped_region = region;
    validator.validate_tree(model.trees[tree_index]);
    region.release();
  });
  const auto first_unordered =
      std::ranges::adjacent_find(model.trees, std::greater_equal(), &Tree::index);
  if (first_unordered != model.trees.end())
    throw_corrupt_file("tree index {} follows {}, expected strictly ascending order",
                       first_unordered[1].index, first_unordered[0].index);
  update_tree_range_options(model);

  BinaryReader footer(file_reader.read_block().get_verified_bytes());
  model.importances = read_importances(footer, model.schema.features.size());
  if (model.schema.task == Task::survival) read_survival_fields(footer, model);
  if (model.options.quantiles)
    model.stored_targets = std::make_shared<StoredTargets>(read_stored_targets(footer));
  check_model_targets(model);
  if (model.schema.task == Task::anomaly) read_anomaly_fields(footer, model);
  Model complete_model = file_reader.get_version() == kPostprocessedModelVersion
                             ? read_postprocessing(footer, std::move(model))
                             : std::move(model);
  region.release();
  footer.check_at_end("the footer");
  file_reader.check_at_end();
  return complete_model;
}

Model load_spilled_model(const std::filesystem::path& path, const std::string& scratch_directory) {
  const auto file = copy_to_scratch_file(path, resolve_scratch_directory(scratch_directory));
  return with_path_context(
      path, [&] { return read_model(file->get_bytes(), file, MappedRegion(file->get_bytes())); });
}

double count_spilled_bytes(const Model& model) {
  double byte_count = 0;
  for (const Tree& tree : model.trees)
    byte_count += tree.mapped_region.is_mapped() ? static_cast<double>(get_memory_size(tree)) : 0;
  return byte_count;
}

}  // namespace weald
