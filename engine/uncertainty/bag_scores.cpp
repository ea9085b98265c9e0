#include "uncertainty/bag_scores.hpp"

#include <algorithm>
#include <numbers>

#include "util/portable_math.hpp"

namespace weald {

BagScores::BagScores(const Model& model, const PreparedData& data, const Options& options)
    : model_(model), data_(data), sampler_(data, options) {
  for (std::uint32_t row = 0; row < data.row_count; ++row) {
    if (data.groups.empty() || data.groups[row] == unit_rows_.size()) unit_rows_.push_back(row);
  }
  if (sampler_.is_weighted_bootstrap() && !options.tree_class_weight &&
      options.class_weight.kind == ClassWeight::Kind::balanced)
    compute_class_fractions();
}

void BagScores::compute_class_fractions() {
  const std::size_t output_count = data_.get_output_count();
  std::vector<double> class_weights(get_class_count(data_.schema));
  labels_.resize(data_.labels.size());
  class_fractions_.resize(labels_.size());
  for (std::size_t index = 0; index < labels_.size(); ++index) {
    const std::size_t row = data_.original_row_indices[index / output_count];
    const std::size_t original_index = row * output_count + index % output_count;
    labels_[original_index] = data_.labels[index];
    class_fractions_[original_index] = data_.weights.empty() ? 1 : data_.weights[row];
    class_weights[data_.labels[index]] += class_fractions_[original_index];
  }
  for (std::size_t index = 0; index < labels_.size(); ++index) {
    if (class_fractions_[index] > 0) class_fractions_[index] /= class_weights[labels_[index]];
  }
}

double BagScores::get_variance_factor() const {
  if (model_.options.bootstrap) return 1;
  // The finite-population correction of Wager and Athey (2018).
  const double oob_fraction = sampler_.estimate_oob_fraction();
  return (1 - 1.0 / sampler_.get_unit_count()) / (oob_fraction * oob_fraction);
}

void BagScores::compute_scores(const ScoreMatrix& scores, const ThreadArena& arena) const {
  constexpr std::size_t kUnitsPerTask = 256;
  const std::size_t class_count = labels_.empty() ? 0 : get_class_count(data_.schema);
  const std::size_t output_count = labels_.size() / data_.row_count;
  std::vector<double> class_counts(get_tree_count() * class_count);
  std::vector<Buffer<std::uint32_t>> worker_counts(arena.size());
  arena.parallel_for(get_tree_count(), [&](std::size_t tree_index, std::size_t worker_index) {
    Buffer<std::uint32_t>& counts = worker_counts[worker_index];
    counts.ensure_capacity(data_.row_count);
    sampler_.sample_bag(model_.trees[tree_index].index, counts.span());
    for (std::size_t unit = 0; unit < scores.unit_count; ++unit) {
      scores.get_row(tree_index)[unit] =
          static_cast<float>(counts[unit_rows_[scores.first_unit + unit]]);
    }
    for (std::size_t row = 0, index = 0; index < labels_.size(); ++row) {
      for (std::size_t output = 0; output < output_count; ++output)
        class_counts[tree_index * class_count + labels_[index++]] += counts[row];
    }
  });
  arena.parallel_for_ranges(
      scores.unit_count, kUnitsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
        convert_counts(
            {scores.first_unit + begin, end - begin, scores.row_stride, scores.values + begin},
            class_counts);
      });
}

// The infinitesimal jackknife scores a unit by its count N. That underestimates the variance of
// deep trees, to which mainly the presence of a unit matters. The jackknife-after-bootstrap scores
// it by [N > 0] / P(N = 0), and overestimates. A bootstrap uses the mean of the two scores:
//
//   N + ([N > 0] - P(N = 0) N) / (2 P(N = 0))
//
// The divisor is bounded, since a unit of large weight is almost never out of bag. Without
// replacement, the two methods coincide.
void BagScores::convert_counts(const ScoreMatrix& counts,
                               std::span<const double> class_counts) const {
  const std::size_t tree_count = get_tree_count();
  const auto compute_means = [&] {
    std::vector<double> means(counts.unit_count);
    for (std::size_t tree_index = 0; tree_index < tree_count; ++tree_index) {
      for (std::size_t unit = 0; unit < means.size(); ++unit)
        means[unit] += counts.get_row(tree_index)[unit];
    }
    for (double& mean : means) mean /= static_cast<double>(tree_count);
    return means;
  };
  std::vector<double> count_factors(counts.unit_count, 1);
  std::vector<double> presence_factors(counts.unit_count, 0);
  for (std::size_t unit = 0; const double mean_count : compute_means()) {
    if (!model_.options.bootstrap) break;
    const double oob_probability = portable_exp(-mean_count);
    presence_factors[unit] = 0.5 / std::max(oob_probability, 1 / std::numbers::e);
    count_factors[unit] -= presence_factors[unit] * oob_probability;
    ++unit;
  }
  const std::size_t output_count = labels_.size() / data_.row_count;
  for (std::size_t tree_index = 0; tree_index < tree_count; ++tree_index) {
    float* const values = counts.get_row(tree_index);
    for (std::size_t unit = 0; unit < counts.unit_count; ++unit) {
      values[unit] = static_cast<float>(count_factors[unit] * values[unit] +
                                        presence_factors[unit] * std::min(values[unit], 1.0F));
    }
    // Balancing fixes the weight of each class, so a row gains weight only from its own class.
    const auto bag_class_counts =
        class_counts.subspan(class_counts.size() / tree_count * tree_index);
    for (std::size_t output = 0; output < output_count; ++output) {
      for (std::size_t unit = 0; unit < counts.unit_count; ++unit) {
        const std::size_t index = (counts.first_unit + unit) * output_count + output;
        values[unit] -=
            static_cast<float>(class_fractions_[index] * bag_class_counts[labels_[index]]);
      }
    }
  }
  const std::vector<double> means = compute_means();
  for (std::size_t tree_index = 0; tree_index < tree_count; ++tree_index) {
    float* const values = counts.get_row(tree_index);
    for (std::size_t unit = 0; unit < counts.unit_count; ++unit)
      values[unit] = static_cast<float>(values[unit] - means[unit]);
  }
}

}  // namespace weald
