#pragma once

// The append-only tree file for checkpoints and for spilling trees to disk.

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "model/model.hpp"
#include "storage/blocks.hpp"
#include "util/file_descriptor.hpp"

namespace weald {

/// Trees are appended in completion order. The file is either a persistent checkpoint, or temporary
/// storage for trees that do not fit in memory.
class CheckpointFile {
 public:
  /// Creates an unlinked temporary file in `directory`. `empty_model` is the model without trees.
  static std::unique_ptr<CheckpointFile> create_temporary(const std::filesystem::path& directory,
                                                          const Model& empty_model);

  /// Opens the checkpoint in `directory`, creating it if necessary, and locks it against other
  /// processes. Calls `check_model` with the stored model header before modifying the file, then
  /// truncates the file after the last intact tree.
  static std::unique_ptr<CheckpointFile> open_or_create(
      const std::filesystem::path& directory, const Model& empty_model,
      const std::function<void(const Model&)>& check_model);

  /// The size in bytes of the checkpoint in `directory`, or 0 if there is none.
  static std::uintmax_t get_checkpoint_size(const std::filesystem::path& directory);

  bool has_tree(std::uint32_t tree_index) const { return tree_locations_.contains(tree_index); }

  /// Appends `tree` and its `importances` to the file. Thread-safe.
  void append_tree(const Tree& tree, const std::vector<std::uint64_t>& importances);

  /// Appends the trees [first_index, first_index + tree_count) to `model`, memory-mapped from the
  /// file, and adds their importances to `model.importances`.
  void load_trees(Model& model, std::uint32_t first_tree_index, std::size_t tree_count) const;

 private:
  /// The byte range of a block's payload in the file.
  struct BlockLocation {
    std::size_t offset;
    std::size_t byte_count;
  };

  ByteSink make_append_sink();
  void recover_trees(const std::function<void(const Model&)>& check_model);

  std::filesystem::path path_;
  FileDescriptor lock_file_;
  FileDescriptor file_;
  std::size_t file_size_ = 0;
  std::optional<BlockWriter> writer_;
  std::map<std::uint32_t, BlockLocation> tree_locations_;
  std::mutex mutex_;
};

}  // namespace weald
