#include "train/split/category_sorter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

namespace weald {
namespace {

// Two iterations suffice: the category order need not be optimal, since the scan computes the exact
// gain of each split.
constexpr int kPowerIterationCount = 2;
// By chance, the best subset of this many categories gains about as much as the best split of a
// numeric feature.
constexpr double kUnpenalizedCategoryCount = 8;
// Positive, so that multiplying preserves the order of gains and kNoValidSplitGain stays -infinity.
constexpr double kMinGainMultiplier = 1e-9;

}  // namespace

void CategorySorter::find_present_codes(LaneCodes codes, std::size_t code_count,
                                        std::size_t row_count) {
  if (categories_.size() < code_count) categories_.resize(code_count);
  code_buffer_.ensure_capacity(categories_.size() + 1);
  CategoryStatistics* const categories = categories_.data();
  Code* next = code_buffer_.data();
  for (std::size_t row = 0; row < row_count; ++row) {
    *next = codes[row];
    next += static_cast<std::size_t>(!std::exchange(categories[codes[row]].is_present, true));
  }
  present_codes_ = {code_buffer_.data(), next};
  for (const Code code : present_codes_) categories[code] = {};
}

/// Sets `contributions_` and the weight of each category. Aggregates the rows by category, unless
/// the aggregates would outnumber the rows' increments; then each row contributes separately.
void CategorySorter::collect_contributions(LaneCodes codes, std::size_t code_count,
                                           const NodeStatistics& statistics) {
  const std::size_t row_count = statistics.get_row_count();
  const std::size_t plane_count = statistics.get_plane_count();
  const std::size_t array_count = statistics.get_increments().array_count;
  const bool should_aggregate =
      plane_count <= 2 || code_count * plane_count <= row_count * array_count;
  contribution_buffer_.ensure_capacity(std::bit_ceil(
      1 + 2 * (should_aggregate ? present_codes_.size() * plane_count : row_count * array_count)));
  const std::uint32_t count_channel_count = statistics.get_scan_parameters().count_channel_count;
  Contribution* next = contribution_buffer_.data();
  const auto add_element = [&](Code code, std::uint32_t plane, std::uint64_t element) {
    statistics.for_each_channel(plane, element, [&](std::uint32_t channel, double value) {
      *next = {code, channel, value};
      next += static_cast<std::size_t>(value != 0);
      if (channel < count_channel_count) categories_[code].weight += value;
    });
  };
  if (should_aggregate) {
    if (elements_.size() < code_count * plane_count) elements_.resize(code_count * plane_count);
    std::uint64_t* const elements = elements_.data();
    statistics.for_each_row_increment(row_count, std::identity(),
                                      [=](std::size_t row, std::size_t plane, std::uint64_t value) {
                                        elements[codes[row] * plane_count + plane] += value;
                                      });
    for (const Code code : present_codes_) {
      for (std::uint32_t plane = 0; plane < plane_count; ++plane)
        add_element(code, plane, std::exchange(elements[code * plane_count + plane], 0));
    }
  } else {
    statistics.for_each_row_increment(row_count, std::identity(),
                                      [&](std::size_t row, std::size_t plane, std::uint64_t value) {
                                        add_element(codes[row], plane, value);
                                      });
  }
  contributions_ = {contribution_buffer_.data(), next};
}

void CategorySorter::project_category_means() {
  for (const Code code : present_codes_) categories_[code].mean = 0;
  for (const auto [code, channel, value] : contributions_)
    categories_[code].mean += axis_[channel] * value;
  double sum = 0;
  double weight = 0;
  for (const Code code : present_codes_) {
    sum += categories_[code].mean;
    weight += categories_[code].weight;
    categories_[code].mean /= categories_[code].weight;
  }
  node_mean_ = sum / weight;
}

void CategorySorter::compute_category_means(const NodeStatistics& statistics, Random& random) {
  // With target sums, channel 0 is the weight and is not part of the axis.
  const int first_channel = statistics.get_scan_parameters().has_target_sums ? 1 : 0;
  axis_.assign(statistics.get_channel_count(), 0.0);
  axis_[1] = 1;
  // Skip power iteration if there are only two channels or two categories.
  if (statistics.get_channel_count() == 2 || present_codes_.size() == 2)
    return project_category_means();
  std::generate(axis_.begin() + first_channel, axis_.end(), [&] { return random.uniform(); });
  project_category_means();
  for (int iteration = 0; iteration < kPowerIterationCount; ++iteration) {
    std::ranges::fill(axis_, 0.0);
    for (const auto [code, channel, value] : contributions_)
      axis_[channel] += (categories_[code].mean - node_mean_) * value;
    std::fill_n(axis_.begin(), first_channel, 0.0);
    project_category_means();
  }
}

CategorySorter::Result CategorySorter::compute_penalty(const NodeStatistics& statistics) const {
  const auto category_count = static_cast<double>(present_codes_.size());
  const bool is_penalized = category_count > kUnpenalizedCategoryCount;
  // Except for a single class label, the total sum of squares takes another pass over the rows.
  // Median leaves need it, because importances would otherwise use the variance of raw targets.
  if (!is_penalized && !context_.criterion.has_median_leaves &&
      (context_.is_regression || context_.output_count > 1))
    return {present_codes_};
  double between_sum_of_squares = 0;
  for (const Code code : present_codes_) {
    const double deviation = categories_[code].mean - node_mean_;
    between_sum_of_squares += categories_[code].weight * deviation * deviation;
  }
  if (between_sum_of_squares <= 0) return {present_codes_, is_penalized ? kMinGainMultiplier : 1};
  const double total_sum_of_squares = compute_total_sum_of_squares(statistics);
  const double explained_fraction = between_sum_of_squares / total_sum_of_squares;
  if (!is_penalized) return {present_codes_, 1, explained_fraction};
  // Categories that are independent of the target explain variance in proportion to their count.
  // Unique identifiers explain all of it.
  const double expected_sum_of_squares = total_sum_of_squares *
                                         (category_count - kUnpenalizedCategoryCount) /
                                         (statistics.get_row_count() - kUnpenalizedCategoryCount);
  return {present_codes_,
          std::max(1 - expected_sum_of_squares / between_sum_of_squares, kMinGainMultiplier),
          explained_fraction};
}

/// The weighted sum of the rows' squared distances from the node's mean, along the axis.
double CategorySorter::compute_total_sum_of_squares(const NodeStatistics& statistics) const {
  const SplitScanParameters& parameters = statistics.get_scan_parameters();
  double sum_of_squares = 0;
  if (!context_.is_regression && context_.output_count == 1) {
    // All rows of a class project to the same point. With target sums, channel 0 counts both
    // classes at the point 0, and the second class is then moved to the point 1.
    const auto square = [](double value) { return value * value; };
    for (std::uint32_t plane = 0; plane < statistics.get_plane_count(); ++plane) {
      statistics.for_each_channel(plane, parameters.totals[plane], [&](auto channel, double sum) {
        const bool is_second_class = parameters.has_target_sums && channel == 1;
        sum_of_squares += sum * (square(axis_[channel] - node_mean_) -
                                 (is_second_class ? square(node_mean_) : 0));
      });
    }
    return sum_of_squares;
  }
  for (std::uint32_t row = 0; row < statistics.get_row_count(); ++row) {
    double weight = 0;
    double sum = 0;
    statistics.for_each_increment(row, [&](std::uint32_t plane, std::uint64_t increment) {
      statistics.for_each_channel(plane, increment, [&](std::uint32_t channel, double value) {
        if (channel < parameters.count_channel_count) weight += value;
        sum += axis_[channel] * value;
      });
    });
    const double deviation = sum - node_mean_ * weight;
    sum_of_squares += deviation * deviation / weight;
  }
  return sum_of_squares;
}

/// Sorts `present_codes_` by category mean. Ties keep their order of first appearance.
void CategorySorter::sort_present_codes() {
  // Up to this count, comparing all pairs is faster, because it has no unpredictable branches.
  constexpr std::size_t kMaxPairwiseCount = 24;
  const std::size_t count = present_codes_.size();
  if (count > kMaxPairwiseCount) {
    std::ranges::stable_sort(present_codes_, {}, [&](Code code) { return categories_[code].mean; });
    return;
  }
  std::array<double, kMaxPairwiseCount> means;  // NOLINT(*-member-init)
  std::array<Code, kMaxPairwiseCount> codes;    // NOLINT(*-member-init)
  for (std::size_t i = 0; i < count; ++i) {
    codes[i] = present_codes_[i];
    means[i] = categories_[codes[i]].mean;
  }
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t rank = 0;
    for (std::size_t j = 0; j < count; ++j) {
      rank += static_cast<std::size_t>(means[j] < means[i]) |
              (static_cast<std::size_t>(means[j] == means[i]) & static_cast<std::size_t>(j < i));
    }
    present_codes_[rank] = codes[i];
  }
}

CategorySorter::Result CategorySorter::recode_as_ranks(LaneCodes codes, Code max_code,
                                                       const NodeStatistics& statistics,
                                                       Random random) {
  const std::size_t code_count = max_code + 1;
  const std::size_t row_count = statistics.get_row_count();
  find_present_codes(codes, code_count, row_count);
  Result result{present_codes_};
  if (context_.options.splitter == Splitter::random) {
    for (const Code code : present_codes_) categories_[code].mean = random.uniform();
  } else {
    collect_contributions(codes, code_count, statistics);
    compute_category_means(statistics, random);
    result = compute_penalty(statistics);
  }
  sort_present_codes();
  CategoryStatistics* const categories = categories_.data();
  for (SearchCode rank = 0; const Code code : present_codes_) categories[code].rank = rank++;
  for (std::size_t row = 0; row < row_count; ++row) codes[row] = categories[codes[row]].rank;
  return result;
}

}  // namespace weald
