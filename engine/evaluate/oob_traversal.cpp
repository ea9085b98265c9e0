#include "evaluate/oob_traversal.hpp"

#include <algorithm>
#include <numeric>

#include "model/metric_histograms.hpp"
#include "predict/block_predictor.hpp"
#include "predict/sparse_predictor.hpp"
#include "predict/zero_path_traversal.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// Writes the indices of the block's OOB rows for tree `tree_index` to `rows`, or of all its rows
/// if `oob_mask` is null. The capacity of `rows` must be at least `block.row_count` + kPadding.
std::span<const std::uint32_t> list_oob_rows(const Kernels& kernels, const RowBlock& block,
                                             std::size_t tree_index, const OobMask* oob_mask,
                                             std::uint32_t* rows) {
  const auto row_count = static_cast<std::uint32_t>(block.row_count);
  if (oob_mask != nullptr)
    return {rows, kernels.list_set_bits(oob_mask->get_bits(tree_index, block.first_row), row_count,
                                        rows)};
  std::iota(rows, rows + row_count, 0);
  return {rows, row_count};
}

/// Per-worker traversal state for one block. T represents every value of the data exactly.
template <Real T>
class OobBlockTraversal {
 public:
  OobBlockTraversal(const Model& model, const PreparedData& data, std::size_t block_row_count)
      : model_(model),
        data_(data),
        predictor_(model),
        column_stride_(block_row_count | 1),
        values_(column_stride_ * data.columns.size()),
        rows_(block_row_count + kPadding) {}

  /// `prepared_rows` maps the block's rows to prepared rows. Call decode_feature() next, for each
  /// feature.
  void set_block(const RowBlock& block, std::span<const std::uint32_t> prepared_rows) {
    block_ = block;
    prepared_rows_ = prepared_rows;
  }

  /// Decodes one column at a time, so that its code-to-value table stays in cache.
  void decode_feature(std::uint32_t feature) {
    const EncodedColumn& column = data_.columns[feature];
    visit_codes(column.codes.data(), column.bytes_per_code, [&](const auto* codes) {
      for (T* value = &values_[feature * column_stride_];
           const std::uint32_t row : prepared_rows_) {
        *value++ = std::same_as<T, float> ? column.float_values[codes[row]]
                                          : static_cast<T>(column.get_value(codes[row]));
      }
    });
  }

  void visit_tree(std::size_t tree_index, const OobMask* oob_mask, const TreeVisitor& visit) {
    if (tree_index == 0) {
      predictor_.load_block(
          MatrixView::strided(values_.data(), block_.row_count, data_.columns.size(), 1,
                              static_cast<std::ptrdiff_t>(column_stride_)),
          block_.first_row);
    }
    const Tree& tree = model_.trees[tree_index];
    const auto rows = list_oob_rows(kernels_, block_, tree_index, oob_mask, rows_.data());
    visit(block_, tree_index, predictor_.find_leaf_assignments(tree, rows));
  }

 private:
  const Kernels& kernels_ = get_active_kernels();
  const Model& model_;
  const PreparedData& data_;
  RowBlock block_{};
  std::span<const std::uint32_t> prepared_rows_;
  BlockPredictor predictor_;
  std::size_t column_stride_;  ///< Odd, to avoid cache set conflicts between columns.
  std::vector<T> values_;
  Buffer<std::uint32_t> rows_;
};

std::size_t round_up_to_mask_words(std::size_t row_count) {
  return ((row_count - 1) / OobMask::kRowsPerWord + 1) * OobMask::kRowsPerWord;
}

std::size_t choose_oob_block_row_count(const Model& model, const ThreadArena& arena,
                                       bool has_missing_values) {
  return round_up_to_mask_words(BlockPredictor::choose_block_row_count(
      model, model.training_row_count, arena.size(), has_missing_values));
}

template <Real T>
class DenseOobTraversal {
 public:
  DenseOobTraversal(const Model& model, const PreparedData& data, const OobMask* oob_mask,
                    const ThreadArena& arena, const TreeVisitor& visit)
      : model_(model),
        data_(data),
        oob_mask_(oob_mask),
        arena_(arena),
        visit_(visit),
        features_(list_readable_features(model)),
        prepared_rows_(invert_row_order(data)),
        worker_traversals_(arena.size()) {}

  void run(const std::optional<OutOfCorePlan>& out_of_core_plan) {
    out_of_core_plan ? run_out_of_core(*out_of_core_plan) : run_in_memory();
  }

 private:
  OobBlockTraversal<T>& start_block(const RowBlock& block, std::size_t max_block_row_count) {
    auto& traversal = worker_traversals_[block.worker_index];
    if (!traversal)
      traversal.emplace(model_, data_, std::min<std::size_t>(max_block_row_count, data_.row_count));
    traversal->set_block(block,
                         std::span(prepared_rows_).subspan(block.first_row, block.row_count));
    return *traversal;
  }

  void run_in_memory() {
    const std::size_t block_row_count = choose_oob_block_row_count(
        model_, arena_, std::ranges::any_of(data_.columns, &EncodedColumn::has_missing));
    arena_.parallel_for_ranges(
        data_.row_count, block_row_count,
        [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
          OobBlockTraversal<T>& traversal =
              start_block({worker_index, begin, end - begin}, block_row_count);
          for (const std::uint32_t feature : features_) traversal.decode_feature(feature);
          for (std::size_t tree_index = 0; tree_index < model_.trees.size(); ++tree_index)
            traversal.visit_tree(tree_index, oob_mask_, visit_);
        });
  }

  /// Processes a batch of large blocks in lockstep, so that only one column or tree is resident at
  /// a time.
  void run_out_of_core(const OutOfCorePlan& out_of_core_plan) {
    const std::size_t block_count = std::clamp<std::size_t>(
        out_of_core_plan.oob_batch_row_count / kMinRowsPerScoringWorker, 1, arena_.size());
    const std::size_t block_row_count =
        std::max(out_of_core_plan.oob_batch_row_count / block_count / OobMask::kRowsPerWord *
                     OobMask::kRowsPerWord,
                 OobMask::kRowsPerWord);
    for (std::size_t first_row = 0; first_row < data_.row_count;) {
      std::vector<OobBlockTraversal<T>*> batch;
      for (; batch.size() < block_count && first_row < data_.row_count;
           first_row += block_row_count)
        batch.push_back(&start_block(
            {batch.size(), first_row, std::min(block_row_count, data_.row_count - first_row)},
            block_row_count));
      for (const std::uint32_t feature : features_) {
        arena_.parallel_for(batch.size(),
                            [&](std::size_t i, std::size_t) { batch[i]->decode_feature(feature); });
        data_.mapped_region.release();
      }
      for (std::size_t tree_index = 0; tree_index < model_.trees.size(); ++tree_index) {
        arena_.parallel_for(batch.size(), [&](std::size_t i, std::size_t) {
          batch[i]->visit_tree(tree_index, oob_mask_, visit_);
        });
        model_.trees[tree_index].mapped_region.release();
      }
    }
  }

  const Model& model_;
  const PreparedData& data_;
  const OobMask* oob_mask_;
  const ThreadArena& arena_;
  const TreeVisitor& visit_;
  std::vector<std::uint32_t> features_;
  std::vector<std::uint32_t> prepared_rows_;
  std::vector<std::optional<OobBlockTraversal<T>>> worker_traversals_;
};

void visit_stored_leaves(const Model& model, const OobMask* oob_mask, const ThreadArena& arena,
                         const TreeVisitor& visit) {
  const Kernels& kernels = get_active_kernels();
  arena.parallel_for_ranges(
      model.training_row_count, choose_oob_block_row_count(model, arena, false),
      [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
        const RowBlock block{worker_index, begin, end - begin};
        const Buffer<std::uint32_t> rows(block.row_count + kPadding);
        const Buffer<LeafAssignment> assignments(block.row_count);
        for (std::size_t tree_index = 0; tree_index < model.trees.size(); ++tree_index) {
          const Tree& tree = model.trees[tree_index];
          LeafAssignment* next_assignment = assignments.data();
          for (const std::uint32_t row :
               list_oob_rows(kernels, block, tree_index, oob_mask, rows.data())) {
            const std::uint32_t leaf = tree.row_leaves[begin + row];
            *next_assignment++ = {row, leaf, tree.nodes[leaf].payload};
          }
          visit(block, tree_index, {assignments.data(), next_assignment});
        }
      });
}

void traverse_sparse_oob_rows(const Model& model, const SparseEntries& entries,
                              const OobMask* oob_mask, const ThreadArena& arena,
                              const TreeVisitor& visit) {
  const std::size_t block_row_count = round_up_to_mask_words(
      ZeroPathTraversal::choose_block_row_count(model, entries.csr, arena.size()));
  // About a third of the rows are out of bag.
  if (!ZeroPathTraversal::should_traverse(model, entries.csr,
                                          block_row_count / (oob_mask == nullptr ? 1 : 3))) {
    const TraversalFilter is_oob = [=](std::size_t tree_index, std::size_t row) {
      return oob_mask->is_oob(tree_index, row);
    };
    return visit_sparse_rows(model, entries.csr, arena, oob_mask == nullptr ? nullptr : is_oob,
                             visit);
  }
  arena.parallel_for_ranges(
      model.training_row_count, block_row_count,
      [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
        const RowBlock block{worker_index, begin, end - begin};
        ZeroPathTraversal traversal(model, entries.csr);
        traversal.start_block(begin);
        const Buffer<std::uint32_t> row_buffer(block.row_count + kPadding);
        for (std::size_t tree_index = 0; tree_index < model.trees.size(); ++tree_index) {
          arena.throw_if_stopped();
          const auto rows =
              list_oob_rows(get_active_kernels(), block, tree_index, oob_mask, row_buffer.data());
          visit(block, tree_index, traversal.find_leaf_assignments(model.trees[tree_index], rows));
        }
      });
}

}  // namespace

void recompute_oob_masks(const Model& model, const BagSampler& bag_sampler,
                         const ThreadArena& arena, OobMask& oob_mask) {
  std::vector<Buffer<std::uint8_t>> bag_counts(arena.size());
  arena.parallel_for(model.trees.size(), [&](std::size_t tree_index, std::size_t worker_index) {
    if (oob_mask.has_tree(tree_index)) return;
    bag_counts[worker_index].ensure_capacity(model.training_row_count);
    bag_sampler.sample_bag(model.trees[tree_index].index, bag_counts[worker_index].span());
    oob_mask.record_bag(tree_index, bag_counts[worker_index].span());
  });
}

void traverse_oob_rows(const Model& model, const PreparedData& data,
                       const std::optional<OutOfCorePlan>& out_of_core_plan,
                       const OobMask* oob_mask, const ThreadArena& arena,
                       const TreeVisitor& visit) {
  // With an out-of-core plan, ignore the stored leaves: only DenseOobTraversal releases the pages
  // of spilled trees.
  if (model.stored_targets && !out_of_core_plan) {
    visit_stored_leaves(model, oob_mask, arena, visit);
  } else if (data.sparse) {
    traverse_sparse_oob_rows(model, *data.sparse, oob_mask, arena, visit);
  } else if (data.has_double_values()) {
    DenseOobTraversal<double>(model, data, oob_mask, arena, visit).run(out_of_core_plan);
  } else {
    DenseOobTraversal<float>(model, data, oob_mask, arena, visit).run(out_of_core_plan);
  }
}

bool is_training_data(const Model& model, const PreparedData& data) {
  // Names, metadata and category strings may differ: they affect neither bags nor leaves.
  const auto has_same_type = [](const Feature& a, const Feature& b) {
    return a.categorical == b.categorical && a.categories.size() == b.categories.size() &&
           (a.encoding == Encoding::ignored) == (b.encoding == Encoding::ignored);
  };
  const auto has_same_class_count = [](const Output& a, const Output& b) {
    return a.classes.size() == b.classes.size();
  };
  return model.fingerprint == data.fingerprint && model.training_row_count == data.row_count &&
         std::ranges::equal(model.schema.features, data.schema.features, has_same_type) &&
         std::ranges::equal(model.schema.outputs, data.schema.outputs, has_same_class_count);
}

void check_training_data(const Model& model, const PreparedData& data) {
  if (is_training_data(model, data)) return;
  throw DataError(
      "this is not the data that the forest was trained on: its columns, rows, their order, "
      "weights or groups differ; pass the training dataset");
}

}  // namespace weald
