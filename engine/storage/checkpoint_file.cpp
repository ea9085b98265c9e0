#include "storage/checkpoint_file.hpp"

#include <sys/file.h>

#include <algorithm>

#include "storage/mapped_file.hpp"
#include "storage/model_checks.hpp"
#include "storage/model_serialization.hpp"
#include "util/file_checks.hpp"
#include "weald/output_file.hpp"

namespace weald {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCheckpointFileName = "trees.checkpoint";

BlockWriter write_checkpoint_header(ByteSink sink, const Model& empty_model) {
  BinaryWriter header;
  write_header(header, empty_model);
  BlockWriter writer(std::move(sink), kCheckpointFileFormat);
  writer.write(header.get_buffer());
  return writer;
}

}  // namespace

std::unique_ptr<CheckpointFile> CheckpointFile::create_temporary(const fs::path& directory,
                                                                 const Model& empty_model) {
  auto checkpoint_file = std::make_unique<CheckpointFile>();
  checkpoint_file->path_ = directory;
  checkpoint_file->file_ = create_scratch_file(directory);
  checkpoint_file->writer_ =
      write_checkpoint_header(checkpoint_file->make_append_sink(), empty_model);
  return checkpoint_file;
}

std::unique_ptr<CheckpointFile> CheckpointFile::open_or_create(
    const fs::path& directory, const Model& empty_model,
    const std::function<void(const Model&)>& check_model) {
  auto checkpoint_file = std::make_unique<CheckpointFile>();
  checkpoint_file->path_ = directory / kCheckpointFileName;
  std::error_code error;
  if (fs::create_directories(directory, error); error) {
    throw FileError("cannot create the checkpoint directory " + quote_string(directory.string()) +
                    ": " + error.message());
  }
  // NFS shares a lock between hosts only on a regular file that is open for writing.
  const fs::path lock_path = directory / "trees.lock";
  checkpoint_file->lock_file_ =
      FileDescriptor(::open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (checkpoint_file->lock_file_.get() < 0) throw_file_error("write", lock_path);
  // Fail only on EWOULDBLOCK: some cluster file systems do not support locks, and report a
  // different errno.
  if (::flock(checkpoint_file->lock_file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw FileError("another process is using the checkpoint directory " +
                    quote_string(directory.string()));
  }
  if (!fs::exists(checkpoint_file->path_, error)) {
    OutputFile file(checkpoint_file->path_);
    write_checkpoint_header([&](std::span<const std::byte> bytes) { file.write(bytes); },
                            empty_model);
    file.commit();
  }
  checkpoint_file->file_ =
      FileDescriptor(::open(checkpoint_file->path_.c_str(), O_RDWR | O_APPEND | O_CLOEXEC));
  if (checkpoint_file->file_.get() < 0) throw_file_error("write", checkpoint_file->path_);
  with_path_context(checkpoint_file->path_, [&] { checkpoint_file->recover_trees(check_model); });
  return checkpoint_file;
}

std::uintmax_t CheckpointFile::get_checkpoint_size(const fs::path& directory) {
  std::error_code error;
  const std::uintmax_t checkpoint_size = fs::file_size(directory / kCheckpointFileName, error);
  return error ? 0 : checkpoint_size;
}

void CheckpointFile::recover_trees(const std::function<void(const Model&)>& check_model) {
  const MappedFile mapping(file_.get(), path_);
  BlockReader reader(mapping.get_bytes(), kCheckpointFileFormat);
  Block last_block = reader.read_block();
  BinaryReader header(last_block.get_verified_bytes());
  const Model empty_model = read_header(header, reader.has_input_rules());
  check_model(empty_model);
  const TreeValidator validator(empty_model);
  const auto get_location = [&](const Block& block) {
    return BlockLocation{static_cast<std::size_t>(block.bytes.data() - mapping.get_bytes().data()),
                         block.bytes.size()};
  };
  while (!reader.is_at_end()) {
    try {
      const Block block = reader.read_block();
      block.get_verified_bytes();
      last_block = block;
    } catch (const FileError&) {
      // Discard a partial write from a killed process or a power loss. The tree is retrained.
      break;
    }
    BinaryReader record(last_block.bytes);
    const Tree tree = read_tree(record);
    validator.validate_tree(tree);
    read_importances(record, empty_model.schema.features.size());
    record.check_at_end("a tree's importances");
    check_field_equals("a tree's row leaf count", tree.row_leaves.size(), 0);
    const bool is_new = tree_locations_.emplace(tree.index, get_location(last_block)).second;
    check_file_invariant(is_new, "tree index {} occurs twice, expected once", tree.index);
    MappedRegion(mapping.get_bytes()).release();
  }
  file_size_ =
      get_location(last_block).offset + align_to_word(last_block.bytes.size()) + kWordBytes;
  if (::ftruncate(file_.get(), static_cast<off_t>(file_size_)) != 0)
    throw_file_error("write", path_);
  writer_.emplace(make_append_sink(), last_block.checksum);
}

ByteSink CheckpointFile::make_append_sink() {
  return [this](std::span<const std::byte> bytes) {
    if (!write_all(file_.get(), bytes)) throw_file_error("write trees to", path_);
    file_size_ += bytes.size();
  };
}

void CheckpointFile::append_tree(const Tree& tree, const std::vector<std::uint64_t>& importances) {
  BinaryWriter record;
  write_tree(record, tree);
  write_importances(record, importances);
  const std::lock_guard lock(mutex_);
  const BlockLocation location{file_size_ + kWordBytes, record.get_buffer().size()};
  writer_.value().write(record.get_buffer());
  tree_locations_.emplace(tree.index, location);
}

void CheckpointFile::load_trees(Model& model, std::uint32_t first_tree_index,
                                std::size_t tree_count) const {
  const auto mapping = std::make_shared<MappedFile>(file_.get(), path_);
  for (std::uint32_t tree_index = first_tree_index; tree_index < first_tree_index + tree_count;
       ++tree_index) {
    BinaryReader record(mapping->get_bytes().subspan(tree_locations_.at(tree_index).offset,
                                                     tree_locations_.at(tree_index).byte_count));
    Tree& tree = model.trees.emplace_back(read_tree(record));
    tree.storage = mapping;
    tree.mapped_region = MappedRegion(mapping->get_bytes());
    std::ranges::transform(model.importances, read_importances(record, model.importances.size()),
                           model.importances.begin(), std::plus());
    tree.mapped_region.release();
  }
}

}  // namespace weald
