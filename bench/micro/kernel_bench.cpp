// Benchmarks each kernel of each instruction set that this CPU supports, on one node of random
// codes.

#include <numeric>

#include "kernels/dispatch.hpp"
#include "synthetic.hpp"
#include "train/split/binning.hpp"
#include "train/statistics/sample_view.hpp"

namespace weald::bench {
namespace {

/// Rows with random codes and sorted labels. The benchmark's arguments are the numbers of rows in a
/// node, of candidate features and of classes.
class KernelFixture {
 public:
  KernelFixture(const Kernels& kernels, const benchmark::State& state)
      : kernels_(kernels),
        row_count_(static_cast<std::uint32_t>(state.range(0))),
        feature_count_(static_cast<std::uint32_t>(state.range(1))),
        rows_(row_buffer_.allocate_rows(row_count_, 1)),
        matrix_{codes_.data(), row_count_, feature_count_ <= 4 ? kMaxLanes / 2 : kMaxLanes} {
    std::mt19937 generator(1);
    for (SearchCode& code : row_codes_) code = generator() % kCodeCount;
    for (std::uint32_t row = 0; row < row_count_; ++row) {
      rows_.sample_indices[row] = row;
      get_statistics(rows_, 0)[row] = row * state.range(2) / row_count_ << kWeightBits | 1;
    }
    gather_codes();
    channel_count_ = kernels_.encode_sorted_labels(rows_, {kWeightBits, 0, nullptr, 0}, increments_,
                                                   totals_.data());
    const BinBudget budget{std::clamp(row_count_ / 8, 16U, 128U), 0, 0};
    for (std::uint32_t lane = 0; lane < feature_count_; ++lane) {
      set_lane_bins(binning_, lane, {.max_code = kCodeCount - 1}, budget);
      binning_.active_lanes[binning_.active_lane_count++] = lane;
    }
    histogram_ = make_histogram(histogram_buffer_, (channel_count_ + 1) / 2, 1 + budget.bin_count,
                                2 * matrix_.width);
    fill_histogram();
  }

  void gather_codes() {
    kernels_.gather_row_codes(get_row_codes(), kFeatures.data(), feature_count_,
                              rows_.sample_indices, matrix_);
  }

  void fill_histogram() { kernels_.fill_histogram(histogram_, increments_, matrix_, binning_); }

  void scan_histogram() {
    SplitScanParameters parameters{};
    parameters.weight_bits = 31;
    parameters.channel_count = parameters.count_channel_count = channel_count_;
    parameters.totals = totals_.data();
    parameters.count_weight = row_count_;
    parameters.min_count_weight = 1;
    BestSplitPerColumn best_splits;
    kernels_.scan_histogram(histogram_, parameters, {2 * feature_count_, false, {}}, best_splits);
  }

  void partition_rows() {
    kernels_.apply_split_rule(matrix_, 0, {kCodeCount / 2, false}, left_bits_.data());
    kernels_.partition_rows(rows_, left_bits_.data(), scratch_.data());
  }

  /// Searches the same node in every lane.
  void search_batch() {
    const auto output = std::make_unique<BatchOutput>();
    const auto batch = std::make_unique<NodeBatch>();
    const auto candidates = std::make_unique<BatchCandidates>();
    Buffer<PerLane<std::uint32_t>> features(feature_count_);
    std::ranges::fill(batch->row_count, row_count_);
    std::ranges::fill(batch->candidate_count, feature_count_);
    batch->rows = rows_;
    batch->outputs = output.get();
    batch->active_lane_count = kBatchLanes;
    batch->capacity_index =
        std::ranges::lower_bound(kBatchRowCapacities, row_count_) - kBatchRowCapacities;
    batch->weight_bits = kWeightBits;
    batch->min_child_row_count = 1;
    for (std::uint32_t slot = 0; slot < feature_count_; ++slot) {
      std::ranges::fill(features[slot], kFeatures[slot]);
      std::ranges::fill(candidates->gain_multiplier[slot], 1.0F);
    }
    candidates->features = features.data();
    candidates->slot_count = feature_count_;
    kernels_.prepare_batch(*batch);
    kernels_.gather_batch({get_row_codes(), nullptr}, *batch, *candidates);
    kernels_.search_batch(*candidates, *batch);
  }

 private:
  static constexpr Code kCodeCount = 1 << 14;
  static constexpr std::size_t kColumnCount = 20;
  static constexpr int kWeightBits = 4;
  static constexpr std::array<std::uint32_t, kMaxLanes> kFeatures{3, 17, 8, 0, 12, 5, 19, 10};

  RowCodes get_row_codes() const { return {row_codes_.data(), kColumnCount, 2, false}; }

  const Kernels& kernels_;
  std::uint32_t row_count_;
  std::uint32_t feature_count_;
  std::uint32_t channel_count_ = 0;
  std::size_t stride_ = row_count_ + kPadding;
  std::vector<SearchCode> row_codes_ = std::vector<SearchCode>(stride_ * kColumnCount);
  std::vector<SearchCode> codes_ = std::vector<SearchCode>(stride_ * kMaxLanes);
  std::vector<std::uint64_t> values_ = std::vector<std::uint64_t>(stride_);
  std::vector<std::uint32_t> planes_ = std::vector<std::uint32_t>(stride_);
  std::vector<std::uint32_t> scratch_ = std::vector<std::uint32_t>(2 * stride_);
  std::vector<std::uint8_t> left_bits_ = std::vector<std::uint8_t>(stride_);
  std::vector<std::uint64_t> totals_ = std::vector<std::uint64_t>(stride_);
  RowIncrements increments_{values_.data(), planes_.data(), stride_, 1};
  RowBuffer row_buffer_;
  NodeRows rows_;
  CodeMatrix matrix_;
  Binning binning_{};
  Buffer<std::uint64_t> histogram_buffer_;
  Histogram histogram_{};
};

void register_kernel_benchmark(const Kernels* kernels, const std::string& name,
                               void (KernelFixture::*method)(),
                               const std::vector<std::int64_t>& row_counts,
                               const std::vector<std::int64_t>& feature_counts,
                               const std::vector<std::int64_t>& class_counts) {
  const auto run = [kernels, method](benchmark::State& state) {
    KernelFixture fixture(*kernels, state);
    for ([[maybe_unused]] auto iteration : state) (fixture.*method)();
    report_row_throughput(state, state.range(0));
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns the benchmark.
  benchmark::RegisterBenchmark(("Kernel/" + name + "/" + kernels->name).c_str(), run)
      ->ArgNames({"rows", "lanes", "classes"})
      ->ArgsProduct({row_counts, feature_counts, class_counts});
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const Kernels* kernels : get_supported_kernels()) {
    register_kernel_benchmark(kernels, "gather", &KernelFixture::gather_codes, {256, 8192}, {3, 8},
                              {2});
    register_kernel_benchmark(kernels, "fill", &KernelFixture::fill_histogram, {256, 8192}, {3, 8},
                              {2, 10});
    register_kernel_benchmark(kernels, "scan", &KernelFixture::scan_histogram, {256, 8192}, {3, 8},
                              {2, 10});
    register_kernel_benchmark(kernels, "partition", &KernelFixture::partition_rows, {256, 8192},
                              {1}, {2});
    register_kernel_benchmark(kernels, "batch", &KernelFixture::search_batch, {4, 16, 64}, {3, 8},
                              {2, 10});
  }
  return true;
}();

}  // namespace
}  // namespace weald::bench
