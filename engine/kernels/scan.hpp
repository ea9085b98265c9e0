#pragma once

// The histogram scan that finds the best splits. Each SIMD lane scans one histogram column, so
// results are bit-identical at any vector width.

#include "kernels/criteria/gain_functions.hpp"
#include "kernels/training_simd.hpp"

namespace weald {
namespace {

inline constexpr float kInvalidGain = -__builtin_inff();

/// Two 31-bit channels per plane, scanned as floats.
struct SinglePrecision {
  using Sums = Words;
  using Reals = Floats;
  static constexpr std::uint32_t kChannelsPerPlane = 2;

  static constexpr std::uint32_t get_column(std::uint32_t lane) {
    return DeinterleavedElementOrder::get_source(lane);
  }
  static void load_plane(const std::uint64_t* elements, Sums* channels) {
    const auto first = load_vector<Floats>(elements);
    const auto second = load_vector<Floats>(elements + Longs::size);
    channels[0] = cast_bits<Words>(shuffle_lanes<DeinterleaveOrder<0>>(first, second));
    channels[1] = cast_bits<Words>(shuffle_lanes<DeinterleaveOrder<1>>(first, second));
  }
  static Sums broadcast(std::uint64_t value) { return Sums(static_cast<std::uint32_t>(value)); }
  static Reals convert_to_reals(Sums sums) { return convert_to_floats(sums); }
  static auto is_at_least(Sums a, Sums b, Sums min_value, int /*weight_bits*/) {
    const Sums limit = min_value - Sums(1);
    return cast_bits<Reals::batch_bool_type>(mask_greater(a, limit) & mask_greater(b, limit));
  }
};

/// One 64-bit channel per plane, scanned as doubles.
struct DoublePrecision {
  using Sums = Longs;
  using Reals = Doubles;
  static constexpr std::uint32_t kChannelsPerPlane = 1;

  static constexpr std::uint32_t get_column(std::uint32_t lane) { return lane; }
  static void load_plane(const std::uint64_t* elements, Sums* channels) {
    channels[0] = load_vector<Longs>(elements);
  }
  static Sums broadcast(std::uint64_t value) { return Sums(value); }
  /// Exact for sums below 2^52. Needs no 64-bit integer conversion, which some instruction sets
  /// lack.
  static Reals convert_to_reals(Sums sums) {
    return cast_bits<Reals>(sums | cast_bits<Sums>(Reals(0x1p52))) - Reals(0x1p52);
  }
  /// Compares only the row counts, as doubles, since SSE2 cannot compare 64-bit integers.
  static auto is_at_least(Sums a, Sums b, Sums min_value, int weight_bits) {
    return xsimd::min(convert_to_reals(a >> weight_bits), convert_to_reals(b >> weight_bits)) >=
           convert_to_reals(min_value >> weight_bits);
  }
};

/// Scans the columns of one SIMD vector. With `TwoChannels` the sums stay in registers.
template <class Precision, class Gain, bool HasTargetSums, bool TwoChannels>
class HistogramScanner {
  using Sums = typename Precision::Sums;
  using Reals = typename Precision::Reals;
  using Real = typename Reals::value_type;

 public:
  HistogramScanner(const Histogram& histogram, const SplitScanParameters& parameters)
      : histogram_(histogram),
        parameters_(parameters),
        weight_mask_(Precision::broadcast((std::uint64_t{1} << parameters.weight_bits) - 1)),
        count_weight_(Precision::broadcast(parameters.count_weight)),
        min_count_weight_(Precision::broadcast(parameters.min_count_weight)),
        is_constrained_(parameters.min_weight > 0 || parameters.has_monotonic_constraints) {
    for (std::uint32_t channel = 0; channel < get_channel_count(); ++channel) {
      const Sums total = Precision::broadcast(parameters.totals[channel / kChannelsPerPlane] >>
                                              channel % kChannelsPerPlane * 32);
      get_array(kTotals)[channel] = HasTargetSums ? total : cast_bits<Sums>(unpack_weight(total));
    }
  }

  void scan_columns(const ScanColumns& columns, std::uint32_t first_column,
                    BestSplitPerColumn& best_splits) {
    if (parameters_.has_monotonic_constraints) load_directions(columns.direction + first_column);
    const std::uint64_t* elements = histogram_.values + first_column;
    Sums* const prefix = get_array(kPrefix);
    Sums* const missing = get_array(kMissing);
    for (std::uint32_t plane = 0; plane < get_plane_count(); ++plane) {
      Precision::load_plane(elements + plane * histogram_.plane_stride,
                            missing + plane * kChannelsPerPlane);
      for (std::uint32_t k = 0; k < kChannelsPerPlane; ++k)
        prefix[plane * kChannelsPerPlane + k] = Sums(0);
    }
    Reals best_score(kInvalidGain);
    Reals best_encoded_split(0);
    Reals encoded_split(0);
    const auto update_best = [&](auto get_sum, Reals candidate_split) {
      const Reals score = compute_score(get_sum);
      best_encoded_split = xsimd::select(score > best_score, candidate_split, best_encoded_split);
      best_score = xsimd::max(best_score, score);
    };
    const bool has_missing = columns.has_missing;
    for (std::uint32_t bin = 0; bin < histogram_.bin_count;
         ++bin, encoded_split += Reals(2), elements += histogram_.width) {
      if (bin > 0) {
        add_bin(elements, prefix);
        update_best([&](std::size_t channel) { return prefix[channel]; }, encoded_split);
      }
      if (!has_missing) continue;
      update_best([&](std::size_t channel) { return prefix[channel] + missing[channel]; },
                  encoded_split + Reals(1));
    }
    store_best_splits(Gain::convert_score(best_score, unpack_weight(count_weight_)),
                      best_encoded_split, first_column, best_splits);
  }

 private:
  static constexpr std::uint32_t kChannelsPerPlane = Precision::kChannelsPerPlane;
  /// Identifies the scratch arrays, each indexed by channel. For classes, kTotals holds the bit
  /// patterns of the floating-point class weights.
  enum Array { kPrefix, kMissing, kTotals, kArrayCount };
  static_assert(kArrayCount * kChannelsPerPlane * sizeof(Sums) <= kScanScratchBytes);

  std::uint32_t get_channel_count() const { return TwoChannels ? 2 : parameters_.channel_count; }
  std::uint32_t get_plane_count() const {
    return TwoChannels ? 2 / kChannelsPerPlane : histogram_.plane_count;
  }
  std::uint32_t get_count_channel_count() const {
    return HasTargetSums ? 1 : TwoChannels ? 2 : parameters_.count_channel_count;
  }
  Sums* get_array(Array array) {
    if constexpr (TwoChannels) return registers_[array];
    return static_cast<Sums*>(histogram_.scratch) + array * get_plane_count() * kChannelsPerPlane;
  }
  Reals unpack_weight(Sums count_weight) const {
    return Precision::convert_to_reals(count_weight & weight_mask_);
  }

  void load_directions(const std::int8_t* column_directions) {
    Real directions[Reals::size];
    for (std::uint32_t lane = 0; lane < Reals::size; ++lane)
      directions[lane] = column_directions[Precision::get_column(lane)];
    direction_ = load_vector<Reals>(directions);
  }

  static void store_best_splits(Reals gain, Reals encoded_split, std::uint32_t first_column,
                                BestSplitPerColumn& best_splits) {
    Real gains[Reals::size];
    Real encoded_splits[Reals::size];
    store_vector(gains, gain);
    store_vector(encoded_splits, encoded_split);
    for (std::uint32_t lane = 0; lane < Reals::size; ++lane) {
      const std::uint32_t column = first_column + Precision::get_column(lane);
      best_splits.gain[column] = gains[lane];
      best_splits.encoded_split[column] = static_cast<std::int32_t>(encoded_splits[lane]);
    }
  }

  void add_bin(const std::uint64_t* elements, Sums* prefix) const {
    for (std::size_t plane = 0; plane < get_plane_count(); ++plane) {
      Sums channels[kChannelsPerPlane];
      Precision::load_plane(elements + plane * histogram_.plane_stride, channels);
      for (std::uint32_t k = 0; k < kChannelsPerPlane; ++k)
        prefix[plane * kChannelsPerPlane + k] += channels[k];
    }
  }

  /// get_sum(channel) returns the channel's sum in one child, which is called left here.
  template <class GetSum>
  Reals compute_score(GetSum get_sum) {
    Sums left_count_weight = get_sum(0);
    for (std::size_t channel = 1; channel < get_count_channel_count(); ++channel)
      left_count_weight += get_sum(channel);
    const Sums right_count_weight = count_weight_ - left_count_weight;
    auto is_valid = Precision::is_at_least(left_count_weight, right_count_weight, min_count_weight_,
                                           parameters_.weight_bits);
    const Reals left_weight = unpack_weight(left_count_weight);
    const Reals right_weight = unpack_weight(right_count_weight);
    Gain gain(left_weight, right_weight);
    Reals left_sum(0);
    Reals right_sum(0);
    for (std::size_t channel = HasTargetSums ? 1 : 0; channel < get_channel_count(); ++channel) {
      const Sums total = get_array(kTotals)[channel];
      if constexpr (HasTargetSums) {
        left_sum = Precision::convert_to_reals(get_sum(channel));
        right_sum = Precision::convert_to_reals(total - get_sum(channel));
        if (Gain::kNeedsPositiveSums)
          is_valid = is_valid & (xsimd::min(left_sum, right_sum) > Reals(0));
      } else {
        left_sum = unpack_weight(get_sum(channel));
        right_sum = cast_bits<Reals>(total) - left_sum;
      }
      gain.add_channel(left_sum, right_sum);
    }
    if (is_constrained_)
      is_valid = is_valid & meets_constraints(left_weight, right_weight, left_sum, right_sum);
    return xsimd::select(is_valid, gain.get_score(), Reals(kInvalidGain));
  }

  /// `left_sum` and `right_sum` belong to the last channel: the target sum, or the weight of the
  /// second of two classes.
  auto meets_constraints(Reals left_weight, Reals right_weight, Reals left_sum,
                         Reals right_sum) const {
    const auto broadcast = [](double value) { return Reals(static_cast<Real>(value)); };
    const auto meets_min_weight =
        xsimd::min(left_weight, right_weight) >= broadcast(parameters_.min_weight);
    if (!parameters_.has_monotonic_constraints) return meets_min_weight;
    const Reals left_mean = divide(left_sum, left_weight);
    const Reals right_mean = divide(right_sum, right_weight);
    const auto is_monotonic =
        ((right_mean - left_mean) * direction_ >= Reals(0)) &
        (xsimd::min(left_mean, right_mean) >= broadcast(parameters_.min_mean)) &
        (xsimd::max(left_mean, right_mean) <= broadcast(parameters_.max_mean));
    return meets_min_weight & (is_monotonic | (direction_ == Reals(0)));
  }

  // Held by value, so that stores into the scratch arrays cannot alias them.
  const Histogram histogram_;
  const SplitScanParameters parameters_;
  const Sums weight_mask_;
  const Sums count_weight_;
  const Sums min_count_weight_;
  const bool is_constrained_;
  Reals direction_ = Reals(0);
  Sums registers_[kArrayCount][2];
};

template <class Precision, class Gain, bool HasTargetSums, bool TwoChannels>
[[gnu::noinline]] WEALD_KERNEL void scan_all_columns(const Histogram& histogram,
                                                     const SplitScanParameters& parameters,
                                                     const ScanColumns& columns,
                                                     BestSplitPerColumn& best_splits) {
  HistogramScanner<Precision, Gain, HasTargetSums, TwoChannels> scanner(histogram, parameters);
  for (std::uint32_t first = 0; first < columns.count; first += Precision::Reals::size)
    scanner.scan_columns(columns, first, best_splits);
}

WEALD_KERNEL inline void scan_histogram(const Histogram& histogram,
                                        const SplitScanParameters& parameters,
                                        const ScanColumns& columns,
                                        BestSplitPerColumn& best_splits) {
  dispatch_bool(parameters.is_double_precision, [&]<bool IsDouble> {
    using Precision = std::conditional_t<IsDouble, DoublePrecision, SinglePrecision>;
    visit_gain_function<typename Precision::Reals>(parameters.gain_function, [&]<class Gain> {
      dispatch_bool(parameters.has_target_sums, [&]<bool HasTargetSums> {
        dispatch_bool(parameters.channel_count == 2, [&]<bool TwoChannels> {
          scan_all_columns<Precision, Gain, HasTargetSums, TwoChannels>(histogram, parameters,
                                                                        columns, best_splits);
        });
      });
    });
  });
}

}  // namespace
}  // namespace weald
