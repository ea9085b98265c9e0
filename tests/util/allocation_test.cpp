// Allocation counts, and recovery from failed allocations.

#include <atomic>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"
#include "weald/weald.h"

namespace {

std::atomic<std::size_t> allocation_count = 0;
/// The 1-based index of the allocation that throws std::bad_alloc, or 0 if no allocation throws.
std::atomic<std::size_t> failing_allocation_index = 0;

}  // namespace

// NOLINTBEGIN(*-no-malloc): replaces the global allocator, so these tests have their own binary.
void* operator new(std::size_t size) {
  if (++allocation_count == failing_allocation_index) throw std::bad_alloc();
  return std::malloc(size);
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocation_count;
  return std::malloc(size);
}
__attribute__((noinline)) void operator delete(void* memory) noexcept {
  std::free(memory);
}
__attribute__((noinline)) void operator delete(void* memory, std::size_t) noexcept {
  std::free(memory);
}
// NOLINTEND(*-no-malloc)

namespace weald::test {
namespace {

TEST(SingleRow, AllocatesNothing) {
  for (const std::size_t class_count : {0, 1000}) {
    const SyntheticDataset synthetic(
        {.row_count = 1200, .categorical_count = 1, .class_count = class_count});
    const Forest forest = train(synthetic.make_dataset(), {.trees = 70}).forest;
    const std::vector<float> row{0.5F, 1, 2, 0, -1, 3};
    std::vector<double> probabilities(class_count);
    std::vector<std::uint32_t> leaf_indices(70);
    double prediction = 0;
    const std::size_t initial_count = allocation_count;
    ASSERT_GT(initial_count, 0U);
    forest.predict(MatrixView::one_row(row), {&prediction, 1});
    forest.apply(MatrixView::one_row(row), leaf_indices);
    if (class_count > 0) forest.predict_proba(MatrixView::one_row(row), probabilities);
    EXPECT_EQ(allocation_count, initial_count);
  }
}

TEST(SingleRow, AllocatesNothingWithPostprocessing) {
  const SyntheticDataset synthetic({});
  const Forest forest =
      train(synthetic.make_dataset(),
            {.trees = 10, .calibration = Calibration::oob, .decision_threshold = 0.3})
          .forest;
  std::array<double, 2> results{};
  const std::size_t initial_count = allocation_count;
  forest.predict_proba(synthetic.get_view().slice(0, 1), results);
  forest.predict(synthetic.get_view().slice(0, 1), std::span(results).first(1));
  EXPECT_EQ(allocation_count, initial_count);
}

TEST(SingleRow, AllocatesNothingThroughC) {
  const std::vector<std::byte> bytes =
      train(SyntheticDataset({}).make_dataset(), {.trees = 2}).forest.to_bytes();
  weald_forest* forest = nullptr;
  failing_allocation_index = allocation_count + 1;
  ASSERT_EQ(weald_forest_load_bytes(bytes.data(), bytes.size(), &forest),
            WEALD_ERROR_OUT_OF_MEMORY);
  ASSERT_EQ(weald_forest_load_bytes(bytes.data(), bytes.size(), &forest), WEALD_OK);
  const std::array<float, 5> values{};
  weald_matrix row{};
  row.value_type = WEALD_TYPE_FLOAT32;
  row.row_count = 1;
  row.column_count = values.size();
  row.values = values.data();
  std::array<double, 2> numbers{};
  std::array<std::uint32_t, 2> ids{};
  const char* label = nullptr;
  const std::size_t initial_count = allocation_count;
  EXPECT_EQ(weald_forest_predict(forest, &row, 0, numbers.data(), 1), WEALD_OK);
  EXPECT_EQ(weald_forest_predict_proba(forest, &row, 0, numbers.data(), 2), WEALD_OK);
  EXPECT_EQ(weald_forest_predict_class(forest, &row, 0, ids.data(), 1), WEALD_OK);
  EXPECT_EQ(weald_forest_predict_label(forest, &row, 0, &label, 1), WEALD_OK);
  EXPECT_EQ(weald_forest_predict_leaf(forest, &row, 0, ids.data(), 2), WEALD_OK);
  EXPECT_EQ(allocation_count, initial_count);
  weald_forest_free(forest);
}

TEST(AllocationFailure, PropagatesFromTrainingOrSavingAndLeavesFilesUnchanged) {
  const TemporaryDirectory directory;
  const std::filesystem::path path = directory / "model";
  const SyntheticDataset synthetic(
      {.row_count = 30, .categorical_count = 1, .class_count = 0, .missing_fraction = 0.1});
  const auto train_and_save = [&] {
    const Forest forest =
        train(synthetic.make_dataset(2), {.trees = 3, .threads = 2, .quantiles = true}).forest;
    forest.save(path);
  };
  train_and_save();
  const std::string expected = directory.read("model");
  std::size_t failure_count = 0;
  for (std::size_t offset = 1;; ++offset) {
    directory.write("model", "old");
    failing_allocation_index = allocation_count + offset;
    try {
      train_and_save();
      const bool was_failure_injected = failing_allocation_index.exchange(0) <= allocation_count;
      ASSERT_TRUE(directory.read("model") == expected) << offset;
      if (!was_failure_injected) break;
    } catch (const std::bad_alloc&) {
      ++failure_count;
      ASSERT_EQ(directory.read("model"), "old") << offset;
    }
    ASSERT_EQ(directory.count_files(), 1) << offset;
  }
  EXPECT_GT(failure_count, 100U);
}

}  // namespace
}  // namespace weald::test
