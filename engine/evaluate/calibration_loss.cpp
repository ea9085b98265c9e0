#include "evaluate/calibration_loss.hpp"

#include <algorithm>
#include <bit>

#include "util/portable_math.hpp"

namespace weald {
namespace {

// A code is the exponent and the first 7 mantissa bits of a fraction. Code 0 stands for fractions
// up to 2^-24, which are far below any fitted offset.
constexpr int kDroppedBits = 52 - 7;
constexpr std::uint64_t kZeroCodeBits = std::bit_cast<std::uint64_t>(0x1p-24) >> kDroppedBits;
constexpr std::size_t kCodeCount =
    (std::bit_cast<std::uint64_t>(1.0) >> kDroppedBits) - kZeroCodeBits + 1;

std::uint16_t encode_fraction(double fraction) {
  const std::uint64_t bits =
      ((std::bit_cast<std::uint64_t>(fraction) >> (kDroppedBits - 1)) + 1) / 2;
  return static_cast<std::uint16_t>(std::max(bits, kZeroCodeBits) - kZeroCodeBits);
}

double decode_fraction(std::size_t code) {
  return code == 0 ? 0 : std::bit_cast<double>((code + kZeroCodeBits) << kDroppedBits);
}

/// The weight of the rows with at most two nonzero fractions, by the fraction of the actual class.
struct PairWeights {
  double zero = 0;
  double smaller = 0;
  double larger = 0;
};

void add_expansion(LossExpansion& sum, const LossExpansion& term) {
  sum.value += term.value;
  sum.cross_curvature += term.cross_curvature;
  for (const std::size_t axis : {0, 1}) {
    sum.gradient[axis] += term.gradient[axis];
    sum.curvature[axis] += term.curvature[axis];
  }
}

}  // namespace

/// For the logit z of a class, with derivatives u and v by the two LogParameters: exp(z) times
/// each of 1, u, v, u^2, v^2 and uv.
struct CalibrationLoss::PowerMoments {
  std::array<double, 6> values{};
};

CalibrationLoss::CalibrationLoss(const OutputVotes& votes)
    : class_count_(votes.get_class_count()), target_weights_(kCodeCount) {
  add_rows(votes);
  smooth_targets();
}

void CalibrationLoss::add_rows(const OutputVotes& votes) {
  std::vector<PairWeights> pair_weights(kCodeCount);  // Indexed by the smaller fraction's code.
  std::vector<std::uint16_t> row_codes(class_count_ + 2);
  double squared_weight_sum = 0;
  votes.for_each_row([&](std::span<const double> fractions, std::uint32_t class_id, double weight) {
    total_weight_ += weight;
    squared_weight_sum += weight * weight;
    std::size_t code_count = 0;
    for (const double fraction : fractions) {
      row_codes[code_count] = encode_fraction(fraction);
      code_count += static_cast<std::size_t>(row_codes[code_count] != 0);
    }
    const std::uint16_t actual_code = encode_fraction(fractions[class_id]);
    if (code_count > 2) {
      codes_.insert(codes_.end(), row_codes.data(), row_codes.data() + code_count);
      rows_.push_back({weight, codes_.size()});
      target_weights_[actual_code] += weight;
      return;
    }
    const std::uint16_t smaller_code = code_count < 2 ? 0 : std::min(row_codes[0], row_codes[1]);
    PairWeights& weights = pair_weights[smaller_code];
    (actual_code == 0              ? weights.zero
     : actual_code == smaller_code ? weights.smaller
                                   : weights.larger) += weight;
  });
  for (std::size_t code = 0; code < kCodeCount; ++code) {
    const auto [zero, smaller, larger] = pair_weights[code];
    if (zero + smaller + larger == 0) continue;
    if (code != 0) codes_.push_back(static_cast<std::uint16_t>(code));
    codes_.push_back(encode_fraction(1 - decode_fraction(code)));
    rows_.push_back({zero + smaller + larger, codes_.size()});
    target_weights_[0] += zero;
    target_weights_[code] += smaller;
    target_weights_[codes_.back()] += larger;
  }
  // Kish's effective sample size. Counting groups instead would put a floor under the
  // probability of a rare class that can far exceed its prevalence.
  if (squared_weight_sum > 0) sample_size_ = total_weight_ / squared_weight_sum * total_weight_;
}

/// Normalizes the weights to sum to 1, and spreads the smoothing weight over all classes.
void CalibrationLoss::smooth_targets() {
  if (rows_.empty()) return;
  const double smoothing = 1 / (sample_size_ + 1);
  for (double& weight : target_weights_) weight = weight / total_weight_ * (1 - smoothing);
  for (std::size_t code_index = 0; Row & row : rows_) {
    row.weight /= total_weight_;
    const double class_weight = row.weight * smoothing / static_cast<double>(class_count_);
    target_weights_[0] +=
        class_weight * static_cast<double>(class_count_ - (row.end_index - code_index));
    for (; code_index < row.end_index; ++code_index)
      target_weights_[codes_[code_index]] += class_weight;
  }
}

/// Sums the logarithm of each row's normalizer, whose derivatives are the moments of u and v.
LossExpansion CalibrationLoss::sum_rows(std::size_t begin, std::size_t end,
                                        const std::vector<PowerMoments>& moments) const {
  LossExpansion loss;
  std::size_t code_index = begin == 0 ? 0 : rows_[begin - 1].end_index;
  for (const auto& [weight, end_index] : std::span(rows_).subspan(begin, end - begin)) {
    const auto zero_count = static_cast<double>(class_count_ - (end_index - code_index));
    std::array<double, 6> sums = moments[0].values;
    for (double& sum : sums) sum *= zero_count;
    for (; code_index < end_index; ++code_index) {
      for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] += moments[codes_[code_index]].values[i];
    }
    const double scale = 1 / sums[0];
    const double u = sums[1] * scale;
    const double v = sums[2] * scale;
    add_expansion(loss, {weight * portable_log(sums[0]),
                         {weight * u, weight * v},
                         {weight * (sums[3] * scale - u * u), weight * (sums[4] * scale - v * v)},
                         weight * (sums[5] * scale - u * v)});
  }
  return loss;
}

LossExpansion CalibrationLoss::expand_at(const LogParameters& point,
                                         const ThreadArena& arena) const {
  constexpr std::size_t kRowsPerTask = 2048;
  constexpr double kMinCurvature = 1e-14;
  // A weak Gaussian prior selects the exponent 1 if the data cannot, as when all votes are
  // unanimous.
  const double prior_precision = 0.1 / sample_size_;
  LossExpansion loss{.value = prior_precision * point[1] * point[1] / 2,
                     .gradient = {0, prior_precision * point[1]},
                     .curvature = {kMinCurvature, prior_precision}};
  const double offset = portable_exp(point[0]);
  const double exponent = portable_exp(point[1]);
  std::vector<PowerMoments> moments(kCodeCount);
  for (std::size_t code = 0; code < kCodeCount; ++code) {
    const double target_weight = target_weights_[code];
    if (target_weight == 0) continue;
    // The logit is shifted to be 0 for the fraction 1. It equals its own derivative v.
    const double shifted_fraction = decode_fraction(code) + offset;
    const double v = exponent * portable_log(shifted_fraction / (1 + offset));
    const double u = exponent * (offset / shifted_fraction - offset / (1 + offset));
    const double power = portable_exp(v);
    moments[code].values = {power,         power * u,     power * v,
                            power * u * u, power * v * v, power * u * v};
    add_expansion(loss, {-target_weight * v, {-target_weight * u, -target_weight * v}});
  }
  std::vector<LossExpansion> task_sums((rows_.size() + kRowsPerTask - 1) / kRowsPerTask);
  arena.parallel_for(task_sums.size(), [&](std::size_t task_index, std::size_t) {
    const std::size_t begin = task_index * kRowsPerTask;
    task_sums[task_index] = sum_rows(begin, std::min(begin + kRowsPerTask, rows_.size()), moments);
  });
  for (const LossExpansion& task_sum : task_sums) add_expansion(loss, task_sum);
  return loss;
}

}  // namespace weald
