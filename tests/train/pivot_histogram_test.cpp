// The histogram kernel of extra trees, against sums computed row by row.

#include "kernels/dispatch.hpp"
#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"
#include "train/split/binning.hpp"

namespace weald::test {
namespace {

constexpr std::uint32_t kPivotPlaneCount = 3;

struct PivotProblem {
  std::uint32_t row_count;
  std::uint32_t width;
  Binning binning{};
  std::vector<SearchCode> codes{};
  std::vector<std::uint64_t> values{};  ///< Shape (array_count, row_count).
  std::vector<std::uint32_t> planes{};  ///< Empty if each plane has its own array.
};

PivotProblem make_pivot_problem(Rng& rng, std::uint32_t width, bool has_planes, bool has_missing) {
  PivotProblem problem{static_cast<std::uint32_t>(kPivotPlaneCount + rng.uniform_int(40)), width};
  for (std::uint32_t lane = 0; lane < width; ++lane) {
    const auto pivot = static_cast<Code>(1 + rng.uniform_int(kMaxSearchCode - 1));
    const bool lane_has_missing = has_missing && lane % 2 == 0;
    set_lane_pivot(problem.binning, lane,
                   {.min_code = lane_has_missing ? 1 : 0,
                    .max_code = kMaxSearchCode,
                    .has_missing = lane_has_missing,
                    .pivot = pivot});
    if (rng.uniform() < 0.7)
      problem.binning.active_lanes[problem.binning.active_lane_count++] = lane;
  }
  problem.binning.has_missing = has_missing;
  for (std::uint32_t i = 0; i < problem.row_count * width; ++i) {
    const std::array<std::size_t, 3> choices{0, problem.binning.pivot[i % width],
                                             rng.uniform_int(kMaxSearchCode + 1)};
    problem.codes.push_back(static_cast<SearchCode>(choices[rng.uniform_int(choices.size())]));
  }
  for (std::uint32_t i = 0; i < problem.row_count * (has_planes ? 1 : kPivotPlaneCount); ++i)
    problem.values.push_back(std::uint64_t{rng.uniform_int(1000)} << 32 | rng.uniform_int(1000));
  for (std::uint32_t row = 0; has_planes && row < problem.row_count; ++row)
    problem.planes.push_back(row * kPivotPlaneCount / problem.row_count);
  return problem;
}

void check_pivot_histogram(const Kernels& kernels, PivotProblem problem) {
  Buffer<std::uint64_t> buffer;
  const Histogram histogram = make_histogram(buffer, kPivotPlaneCount, 2, 2 * problem.width);
  const Binning& binning = problem.binning;
  std::vector<std::uint64_t> expected(kPivotPlaneCount * histogram.plane_stride);
  std::array<std::uint64_t, kPivotPlaneCount> totals{};
  for (std::size_t i = 0; i < problem.values.size(); ++i) {
    const std::size_t row = i % problem.row_count;
    const std::size_t plane = problem.planes.empty() ? i / problem.row_count : problem.planes[row];
    totals[plane] += problem.values[i];
    for (const std::size_t lane : std::span(binning.active_lanes, binning.active_lane_count)) {
      const SearchCode code = problem.codes[row * problem.width + lane];
      std::uint64_t* const elements = &expected[plane * histogram.plane_stride + 2 * lane];
      if (code == kMissingCode && binning.missing_mask[lane] != 0) {
        elements[1] = elements[0] += problem.values[i];
      } else {
        elements[histogram.width + (code > binning.pivot[lane] ? 1 : 0)] += problem.values[i];
      }
    }
  }
  const RowIncrements increments{problem.values.data(),
                                 problem.planes.empty() ? nullptr : problem.planes.data(),
                                 problem.row_count, problem.planes.empty() ? kPivotPlaneCount : 1};
  kernels.fill_pivot_histogram(histogram, increments,
                               {problem.codes.data(), problem.row_count, problem.width}, binning,
                               totals.data());
  EXPECT_EQ(std::vector(histogram.values, histogram.values + expected.size()), expected);
}

TEST(PivotHistogram, MatchesRowByRowSums) {
  Rng rng(1);
  for (std::uint32_t iteration = 0; iteration < 80; ++iteration) {
    const PivotProblem problem =
        make_pivot_problem(rng, iteration % 2 == 0 ? kMaxLanes : kMaxLanes / 2,
                           iteration / 2 % 2 == 0, iteration / 4 % 2 == 0);
    for (const Kernels* kernels : get_supported_kernels()) {
      SCOPED_TRACE(testing::Message() << kernels->name << ", iteration " << iteration);
      check_pivot_histogram(*kernels, problem);
    }
  }
}

}  // namespace
}  // namespace weald::test
