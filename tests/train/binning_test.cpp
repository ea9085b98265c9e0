// The kernels compute bins with SIMD, and the split search inverts them with scalar code. The two
// must agree.

#include "train/split/binning.hpp"

#include "kernels/dispatch.hpp"
#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"
#include "util/portable_math.hpp"

namespace weald::test {
namespace {

/// Fills a histogram with one row for each code of `candidate`, and checks every bin.
void check_bins(const Kernels& kernels, const Candidate& candidate, const BinBudget& budget,
                std::uint32_t width) {
  const std::uint32_t lane = width - 1;
  const std::uint32_t row_count = candidate.max_code - candidate.min_code + 1;
  std::vector<SearchCode> codes(std::size_t{row_count + kPadding} * width);
  for (std::size_t row = 0; row < row_count; ++row)
    codes[row * width + lane] = candidate.min_code + row;
  Binning binning{};
  binning.has_end_bins = true;
  const std::uint32_t bin_count = set_lane_bins(binning, lane, candidate, budget);
  ASSERT_LE(bin_count, budget.bin_count);
  binning.active_lanes[binning.active_lane_count++] = lane;
  std::vector<std::uint64_t> ones(row_count + kPadding, 1);
  Buffer<std::uint64_t> buffer;
  const Histogram histogram = make_histogram(buffer, 1, 1 + bin_count, 2 * width);
  kernels.fill_histogram(histogram, {ones.data(), nullptr, ones.size(), 1},
                         {codes.data(), row_count, width}, binning);

  Code lower_threshold = candidate.min_code - 1;
  Code upper_threshold = candidate.max_code;
  for (std::uint32_t bin = 1; bin <= bin_count; ++bin) {
    lower_threshold += static_cast<Code>(get_histogram_element(histogram, 0, bin, 2 * lane));
    upper_threshold -= static_cast<Code>(get_histogram_element(histogram, 0, bin, 2 * lane + 1));
    ASSERT_EQ(get_bin_threshold(binning, 2 * lane, bin), lower_threshold) << bin;
    ASSERT_EQ(get_bin_threshold(binning, 2 * lane + 1, bin), upper_threshold) << bin;
  }
  ASSERT_EQ(lower_threshold, upper_threshold);
  for (Code code = candidate.min_code; code <= candidate.max_code; ++code)
    --histogram.values[get_element_offset(histogram, binning, lane, code)];
  ASSERT_THAT(std::vector(histogram.values, histogram.values + histogram.plane_stride),
              testing::Each(0));
}

TEST(Binning, ScalarThresholdsMatchKernels) {
  Rng rng(1);
  for (std::uint32_t iteration = 0; iteration < 120; ++iteration) {
    const Code code_range =
        iteration < 4 ? kMaxSearchCode : 1 + rng.uniform_int(2 << iteration % 15);
    const auto min_code = static_cast<Code>(rng.uniform_int(kMaxSearchCode - code_range + 1));
    const BinBudget budget{static_cast<std::uint32_t>(16 + rng.uniform_int(113)),
                           iteration % 2 * 11, static_cast<std::uint32_t>(rng.uniform_int(9000))};
    for (const Kernels* kernels : get_supported_kernels()) {
      SCOPED_TRACE(testing::Message() << kernels->name << ", iteration " << iteration);
      check_bins(*kernels, {.min_code = min_code, .max_code = min_code + code_range}, budget,
                 iteration / 2 % 2 == 0 ? kMaxLanes : kMaxLanes / 2);
    }
  }
}

TEST(PortableLog, MatchesStdLog) {
  Rng rng(1);
  EXPECT_EQ(portable_log(1.0), 0);
  for (int iteration = 0; iteration < 10'000; ++iteration) {
    const double x = std::ldexp(0.5 + rng.uniform(), static_cast<int>(rng.uniform_int(120)) - 60);
    ASSERT_NEAR(portable_log(x), std::log(x), 1e-15 * std::abs(std::log(x)));
    const double expected = std::log(double{static_cast<float>(x)});
    ASSERT_NEAR(portable_log(static_cast<float>(x)), expected, 4e-7 * std::abs(expected));
  }
}

}  // namespace
}  // namespace weald::test
