// Forest accessors and serialization.

#include "weald/forest.hpp"

#include <algorithm>

#include "model/anomaly.hpp"
#include "model/shards.hpp"
#include "model/unpack.hpp"
#include "schema/encoder.hpp"
#include "storage/mapped_file.hpp"
#include "storage/model_file.hpp"
#include "storage/onnx/onnx_export.hpp"
#include "train/split/feature_sampler.hpp"
#include "train/training_context.hpp"
#include "util/buffer.hpp"
#include "util/message_format.hpp"
#include "weald/output_file.hpp"

namespace weald {

Forest::Forest(std::shared_ptr<const Model> model)
    : model_(std::move(model)), encoder_(std::make_shared<Encoder>(model_->schema)) {}

Forest Forest::load(const std::filesystem::path& path, const LoadOptions& options) {
  const auto read_forest = [&](std::span<const std::byte> bytes,
                               const std::shared_ptr<const void>& owner) {
    return with_path_context(
        path, [&] { return Forest(std::make_shared<Model>(read_model(bytes, owner))); });
  };
  if (options.mmap) {
    const auto file = std::make_shared<MappedFile>(path);
    return read_forest(file->get_bytes(), file);
  }
  const auto owned_bytes =
      std::make_shared<Buffer<std::byte>>(read_file_with_signature(path, kModelFileFormat));
  return read_forest(owned_bytes->span(), owned_bytes);
}

Forest Forest::from_bytes(std::span<const std::byte> bytes) {
  const auto owned_bytes = std::make_shared<Buffer<std::byte>>(bytes.size());
  std::ranges::copy(bytes, owned_bytes->data());
  return Forest(std::make_shared<Model>(read_model(owned_bytes->span(), owned_bytes)));
}

void Forest::save(const std::filesystem::path& path) const {
  OutputFile file(path);
  write_model(*model_, [&](std::span<const std::byte> chunk) { file.write(chunk); });
  file.commit();
}

std::vector<std::byte> Forest::to_bytes() const {
  // get_memory_size() + kOptionBytes nearly always bounds the serialized size. Reserving it avoids
  // the memory peak of a reallocation.
  constexpr std::size_t kOptionBytes = 4096;
  std::vector<std::byte> bytes;
  bytes.reserve(get_memory_size() + kOptionBytes);
  write_model(*model_, [&](auto chunk) { bytes.insert(bytes.end(), chunk.begin(), chunk.end()); });
  return bytes;
}

void Forest::save_onnx(const std::filesystem::path& path, bool use_float64_input) const {
  write_onnx(*model_, path, use_float64_input);
}

const Schema& Forest::schema() const {
  return model_->schema;
}

const Options& Forest::options() const {
  return model_->options;
}

const Postprocessing& Forest::get_postprocessing() const {
  return model_->postprocessing;
}

bool Forest::is_imported() const {
  return model_->is_imported();
}

const std::string& Forest::get_import_source() const {
  return model_->import_source;
}

std::size_t Forest::training_rows() const {
  return model_->training_row_count;
}

std::size_t Forest::tree_count() const {
  return model_->trees.size();
}

std::size_t Forest::node_count() const {
  std::size_t count = 0;
  for (const Tree& tree : model_->trees) count += tree.nodes.size();
  return count;
}

std::size_t Forest::get_memory_size() const {
  return weald::get_memory_size(*model_);
}

std::size_t Forest::class_count() const {
  return weald::get_class_count(schema());
}

std::vector<TreeNode> Forest::tree(std::size_t tree_index) const {
  return unpack_tree(*model_, get_tree(*model_, tree_index));
}

Forest Forest::single_tree(std::size_t tree_index) const {
  Forest view = *this;  // Keeps the encoder, which refers to the shared schema.
  view.model_ = make_single_tree_model(*model_, tree_index);
  return view;
}

std::vector<std::uint32_t> Forest::tree_features(std::size_t tree_index) const {
  require_bags(*model_, "list the features sampled for a tree");
  FeatureSampler sampler(schema().features);
  sampler.start_tree(
      count_tree_features(options(), schema()),
      Random::for_tree(options().seed, get_tree(*model_, tree_index).index, Random::kFeatures));
  std::vector features(sampler.get_available_features().begin(),
                       sampler.get_available_features().end());
  std::ranges::sort(features);
  return features;
}

std::size_t Forest::split_feature_count() const {
  return count_split_features(options(), schema());
}

std::vector<double> Forest::importances() const {
  require_targets(*model_, "compute impurity importances");
  return get_normalized_importances(*model_);
}

}  // namespace weald
