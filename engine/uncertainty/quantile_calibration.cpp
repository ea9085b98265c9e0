#include "uncertainty/quantile_calibration.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "util/random.hpp"

namespace weald {
namespace {

// 4096 rows give the coverage 0.9 a standard error of 0.005. Larger datasets use an eighth of their
// rows, which resolves farther tails at a bounded fraction of the construction time.
constexpr std::size_t kMinCalibrationRows = 4096;
constexpr std::size_t kCalibrationRowDivisor = 8;
constexpr std::size_t kSlopeRows = 1024;
// A smaller slope hardly lowers the loss, and a slope of 0 keeps the atoms of the target.
constexpr double kMinSlope = 0.25;

/// What the trees that are used for a calibration row give for it, in tree order.
struct CalibrationSample {
  std::vector<std::uint32_t> neighbor_rows;
  std::vector<double> tree_predictions;
};

class QuantileCalibrator {
 public:
  QuantileCalibrator(const Model& model, const NeighborIndex& neighbor_index,
                     const OobMask& oob_mask, std::span<const double> predictions,
                     const ThreadArena& arena)
      : model_(model),
        targets_(model.stored_targets->targets),
        neighbor_index_(neighbor_index),
        oob_mask_(oob_mask),
        predictions_(predictions),
        arena_(arena) {}

  /// Sets `slope` by least squares of the targets on the predictions, both relative to the
  /// neighbors' means, and `min_tail_scale` to the mean absolute error of that fit.
  void fit_slope(QuantileCalibration& calibration) const {
    struct Deviation {
      double target, prediction, weight;
    };
    const auto [min_target, max_target] = std::ranges::minmax(targets_);
    calibration.min_tail_scale = std::numeric_limits<double>::min();
    // Deviations are in units of the range, so that their products cannot overflow.
    const double range = max_target - min_target;
    if (range == 0) return;
    const std::vector<std::uint32_t> rows = select_rows(kSlopeRows);
    std::vector<Deviation> deviations(rows.size());
    visit_samples(rows, [&](std::size_t index, const CalibrationSample& sample) {
      const auto compute_deviation = [&](std::span<const double> values) {
        double sum = 0;
        for (const std::uint32_t row : sample.neighbor_rows)
          sum += values[rows[index]] - values[row];
        return sum / static_cast<double>(sample.neighbor_rows.size()) / range;
      };
      deviations[index] = {compute_deviation(targets_),
                           predictions_.empty() ? 0 : compute_deviation(predictions_),
                           get_weight(rows[index])};
    });
    double covariance = 0;
    double variance = 0;
    for (const auto& [target, prediction, weight] : deviations) {
      covariance += weight * target * prediction;
      variance += weight * prediction * prediction;
    }
    if (variance > 0 && covariance >= kMinSlope * variance)
      calibration.slope = std::min(covariance / variance, 1.0);
    double mean_error = 1e-6;  // Keeps the PITs finite if the fit is exact.
    for (const auto& [target, prediction, weight] : deviations) {
      mean_error +=
          std::abs(target - calibration.slope * prediction) / static_cast<double>(rows.size());
    }
    calibration.min_tail_scale += mean_error * range;
  }

  void fit_pit_distribution(QuantileCalibration& calibration) const {
    const std::vector<double> scores = compute_scores(targets_, predictions_, calibration.slope);
    const std::vector<std::uint32_t> rows =
        select_rows(std::max(kMinCalibrationRows, targets_.size() / kCalibrationRowDivisor));
    std::vector<RowPits> pits(rows.size());
    visit_samples(rows, [&](std::size_t index, const CalibrationSample& sample) {
      pits[index] = compute_row_pits(calibration, scores, rows[index], sample);
    });
    std::erase_if(pits, [](const RowPits& row_pits) { return row_pits.weight == 0; });
    if (!pits.empty()) calibration.pit_distribution = extrapolate_pits(pits);
  }

 private:
  struct RowPits {
    double pit;
    double half_pit;  ///< From the first half of the row's trees.
    double weight;
    std::size_t tree_count;
  };

  double get_weight(std::size_t row) const {
    const std::vector<double>& weights = model_.stored_targets->weights;
    return weights.empty() ? 1 : weights[row];
  }

  /// Returns a stratified sample of up to `max_count` rows with positive weight, in ascending
  /// order.
  std::vector<std::uint32_t> select_rows(std::size_t max_count) const {
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < targets_.size(); ++row) {
      if (get_weight(row) > 0) rows.push_back(row);
    }
    const std::size_t count = std::min(max_count, rows.size());
    Random random;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t begin = i * rows.size() / count;
      const std::size_t end = (i + 1) * rows.size() / count;
      rows[i] = rows[begin + random.uniform_int(static_cast<std::uint32_t>(end - begin))];
    }
    rows.resize(count);
    return rows;
  }

  /// Calls visit(index into `rows`, sample) concurrently for each row that has a neighbor.
  void visit_samples(std::span<const std::uint32_t> rows, auto visit) const {
    constexpr std::size_t kBlockRows = 128;
    std::vector<std::vector<CalibrationSample>> worker_samples(arena_.size());
    arena_.parallel_for_ranges(
        rows.size(), kBlockRows, [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
          std::vector<CalibrationSample>& samples = worker_samples[worker_index];
          samples.resize(kBlockRows);
          gather_samples(rows.subspan(begin, end - begin), samples);
          for (std::size_t index = begin; index < end; ++index) {
            CalibrationSample& sample = samples[index - begin];
            if (predictions_.empty()) std::erase(sample.neighbor_rows, rows[index]);
            if (!sample.neighbor_rows.empty()) visit(index, sample);
          }
        });
  }

  /// Reads one tree at a time, in stages, so that the cache misses of different rows overlap.
  void gather_samples(std::span<const std::uint32_t> rows,
                      std::span<CalibrationSample> samples) const {
    const std::size_t samples_per_tree = neighbor_index_.get_samples_per_tree();
    for (CalibrationSample& sample : samples) {
      sample.neighbor_rows.resize(model_.trees.size() * samples_per_tree);
      sample.tree_predictions.clear();
    }
    std::vector<std::size_t> is_used(rows.size());
    std::vector<std::size_t> indices(rows.size());
    std::vector<NeighborWindow> windows(rows.size());
    std::vector<std::uint32_t> payloads(rows.size());
    for (std::size_t tree_index = 0; tree_index < model_.trees.size(); ++tree_index) {
      const Tree& tree = model_.trees[tree_index];
      std::size_t count = 0;
      const std::uint64_t* const oob_bits = oob_mask_.get_bits(tree_index, 0);
      std::ranges::transform(rows, is_used.begin(), [&](std::uint32_t row) {
        constexpr std::size_t kWordRows = OobMask::kRowsPerWord;
        return predictions_.empty() ? 1 : oob_bits[row / kWordRows] >> row % kWordRows & 1;
      });
      for (std::size_t index = 0; index < rows.size(); ++index) {
        indices[count] = index;
        count += is_used[index];
      }
      for (std::size_t i = 0; i < count; ++i)
        payloads[i] = tree.nodes[tree.row_leaves[rows[indices[i]]]].payload;
      for (std::size_t i = 0; i < count; ++i) {
        __builtin_prefetch(&tree.values[payloads[i]]);
        windows[i] = neighbor_index_.get_window(tree_index, payloads[i]);
        neighbor_index_.prefetch_window(tree_index, windows[i]);
      }
      for (std::size_t i = 0; i < count; ++i) {
        auto& [neighbor_rows, tree_predictions] = samples[indices[i]];
        neighbor_index_.sample_window(tree_index, windows[i],
                                      &neighbor_rows[tree_predictions.size() * samples_per_tree]);
        tree_predictions.push_back(tree.values[payloads[i]]);
      }
    }
    for (CalibrationSample& sample : samples)
      sample.neighbor_rows.resize(sample.tree_predictions.size() * samples_per_tree);
  }

  RowPits compute_row_pits(const QuantileCalibration& calibration, std::span<const double> scores,
                           std::uint32_t row, const CalibrationSample& sample) const {
    // Ties are broken at random, which makes the PIT of a discrete target uniform.
    const double tie_fraction = Random().derive_stream(row).uniform();
    const auto compute_pit = [&](std::size_t tree_count) {
      const auto predictions = std::span(sample.tree_predictions).first(tree_count);
      const double prediction = std::accumulate(predictions.begin(), predictions.end(), 0.0) /
                                static_cast<double>(tree_count);
      const double score = targets_[row] - calibration.slope * prediction;
      const std::size_t count = std::min(sample.neighbor_rows.size(),
                                         tree_count * neighbor_index_.get_samples_per_tree());
      const auto neighbor_rows = std::span(sample.neighbor_rows).first(count);
      std::size_t below_count = 0;
      std::size_t above_count = 0;
      for (const std::uint32_t neighbor_row : neighbor_rows) {
        below_count += static_cast<std::size_t>(scores[neighbor_row] < score);
        above_count += static_cast<std::size_t>(scores[neighbor_row] > score);
      }
      if (below_count < count && above_count < count) {
        const auto tie_count = static_cast<double>(count - below_count - above_count);
        return (static_cast<double>(below_count) - 0.5 + tie_fraction * (tie_count + 1)) /
               static_cast<double>(count);
      }
      const auto [min_row, max_row] =
          std::ranges::minmax(neighbor_rows, {}, [&](std::uint32_t i) { return scores[i]; });
      const double scale = calibration.get_tail_scale(scores[min_row], scores[max_row]);
      return above_count == count ? (score - scores[min_row]) / scale
                                  : 1 + (score - scores[max_row]) / scale;
    };
    const std::size_t tree_count = sample.tree_predictions.size();
    return {compute_pit(tree_count), compute_pit((tree_count + 1) / 2), get_weight(row),
            tree_count};
  }

  /// A calibration row has only a fraction f of the trees, so its PIT is more dispersed than a new
  /// row's, and the bands would be too wide. The excess is about proportional to 1 / tree count. So
  /// each quantile of the PITs is extrapolated from f / 2 and f to all trees, which adds 1 - f
  /// times the difference.
  ResidualDistribution extrapolate_pits(std::vector<RowPits>& pits) const {
    std::vector<double> half_pits;
    std::size_t total_tree_count = 0;
    for (const RowPits& row_pits : pits) {
      half_pits.push_back(std::clamp(row_pits.half_pit, 0.0, 1.0));
      total_tree_count += row_pits.tree_count;
    }
    const double tree_fraction = static_cast<double>(total_tree_count) /
                                 static_cast<double>(pits.size() * model_.trees.size());
    std::ranges::sort(half_pits);
    std::ranges::stable_sort(pits, {}, &RowPits::pit);
    std::vector<double> extrapolated_pits;
    std::vector<double> weights;
    for (std::size_t i = 0; i < pits.size(); ++i) {
      const double difference = std::clamp(pits[i].pit, 0.0, 1.0) - half_pits[i];
      extrapolated_pits.push_back(pits[i].pit + (1 - tree_fraction) * difference);
      weights.push_back(pits[i].weight);
    }
    return {extrapolated_pits, weights};
  }

  const Model& model_;
  std::span<const double> targets_;
  const NeighborIndex& neighbor_index_;
  const OobMask& oob_mask_;
  std::span<const double> predictions_;
  const ThreadArena& arena_;
};

}  // namespace

QuantileCalibration calibrate_quantiles(const Model& model, const NeighborIndex& neighbor_index,
                                        const OobMask& oob_mask,
                                        std::span<const double> predictions,
                                        const ThreadArena& arena) {
  const QuantileCalibrator calibrator(model, neighbor_index, oob_mask, predictions, arena);
  QuantileCalibration calibration;
  calibrator.fit_slope(calibration);
  calibrator.fit_pit_distribution(calibration);
  return calibration;
}

std::vector<double> compute_scores(std::span<const double> targets,
                                   std::span<const double> predictions, double slope) {
  std::vector<double> scores(targets.begin(), targets.end());
  for (std::size_t row = 0; row < predictions.size(); ++row)
    scores[row] -= slope * predictions[row];
  return scores;
}

}  // namespace weald
