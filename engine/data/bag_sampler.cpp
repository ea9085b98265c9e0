#include "data/bag_sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/class_weights.hpp"
#include "util/message_format.hpp"
#include "util/portable_math.hpp"
#include "util/random.hpp"
#include "weald/limits.hpp"

namespace weald {

BagSampler::BagSampler(const PreparedData& data, const Options& options)
    : data_(data),
      seed_(options.seed),
      bootstrap_(options.bootstrap),
      weights_(data.weights.begin(), data.weights.end()),
      unit_count_(data.groups.empty() ? data.row_count : data.group_count) {
  should_balance_each_bag_ = options.class_weight.kind == ClassWeight::Kind::balanced_subsample;
  apply_class_weight(options);
  const double total_weight = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  if (!weights_.empty() && bootstrap_ && data.groups.empty()) {
    resolve_draw_count(options.max_samples, total_weight);
    if (options.max_samples.kind == Amount::Kind::fraction) {
      sampled_weight_ = total_weight;
      nonzero_weight_count_ = data.row_count - std::ranges::count(weights_, 0.0);
    }
    build_alias_table(total_weight);
    weights_ = {};
  } else {
    find_nonzero_weight_units();
    resolve_draw_count(options.max_samples, unit_count_);
  }
}

void BagSampler::apply_class_weight(const Options& options) {
  const auto& [kind, maps] = options.class_weight;
  if (kind != ClassWeight::Kind::balanced && kind != ClassWeight::Kind::given) return;
  std::vector<double>& scaled_weights = options.tree_class_weight ? tree_class_weights_ : weights_;
  scaled_weights.resize(data_.row_count, 1.0);
  kind == ClassWeight::Kind::given ? apply_class_weight_maps(data_, maps, scaled_weights)
                                   : balance_classes(data_, scaled_weights);
  double total_weight = 0;
  for (std::uint32_t row = 0; row < data_.row_count; ++row) {
    const double weight = get_row_weight(row);
    total_weight += weight;
    if (weight > 0) continue;
    // Exclude the row from sampling; otherwise a bag could contain only rows with zero class
    // weight.
    weights_.resize(data_.row_count, 1.0);
    weights_[row] = 0;
  }
  if (total_weight > 0 && total_weight <= limits::weight * limits::rows) return;
  throw OptionError("class_weight", "gives a total row weight of " + format_number(total_weight) +
                                        ", expected a value in (0, " +
                                        format_number(limits::weight * limits::rows) + "]");
}

double BagSampler::get_row_weight(std::uint32_t row) const {
  return (weights_.empty() ? 1.0 : weights_[row]) *
         (tree_class_weights_.empty() ? 1.0 : tree_class_weights_[row]);
}

void BagSampler::check_bag_size() const {
  constexpr std::uint32_t kMinBagSize = 10;
  // A fractional `max_samples` is multiplied by the total weight, so small weights shrink the bag.
  // A bag of fewer than kMinBagSize rows requires a higher mean weight.
  const double min_mean_weight = draw_count_ < kMinBagSize ? 0.5 : 0.1;
  if (sampled_weight_ >= min_mean_weight * static_cast<double>(nonzero_weight_count_)) return;
  throw OptionError(
      "max_samples",
      fmt::format("is a fraction of the total weight, which is {:.6g} for {} rows, so the bag size "
                  "would be {}; pass it as a count, or scale the weights to a mean of 1",
                  sampled_weight_, nonzero_weight_count_, draw_count_));
}

void BagSampler::require_oob_rows(std::string_view purpose) const {
  if (has_oob_rows()) return;
  throw OptionError(std::string(purpose) +
                    " needs out-of-bag rows: enable bootstrap, or lower max_samples");
}

double BagSampler::estimate_oob_fraction() const {
  const double draws_per_unit = static_cast<double>(draw_count_) / unit_count_;
  return bootstrap_ ? portable_exp(-draws_per_unit) : 1 - draws_per_unit;
}

void BagSampler::find_nonzero_weight_units() {
  if (std::ranges::find(weights_, 0.0) == weights_.end()) return;
  std::vector<bool> has_weight(unit_count_);
  for (std::uint32_t row = 0; row < data_.row_count; ++row) {
    if (weights_[row] > 0) has_weight[data_.groups.empty() ? row : data_.groups[row]] = true;
  }
  for (std::uint32_t unit = 0; unit < unit_count_; ++unit) {
    if (has_weight[unit]) nonzero_weight_units_.push_back(unit);
  }
  unit_count_ = static_cast<std::uint32_t>(nonzero_weight_units_.size());
}

void BagSampler::resolve_draw_count(const Amount& max_samples, double total_weight) {
  double draw_count = unit_count_;
  if (max_samples.kind == Amount::Kind::count) draw_count = max_samples.value;
  if (max_samples.kind == Amount::Kind::fraction)
    draw_count = std::max(1.0, max_samples.value * total_weight);
  const std::size_t max_draw_count = bootstrap_ ? limits::rows : unit_count_;
  if (draw_count >= static_cast<double>(max_draw_count + 1)) {
    throw OptionError("max_samples",
                      "requests " + format_number(draw_count) + " samples, but " +
                          (bootstrap_ ? "the maximum is " : "without bootstrap the maximum is ") +
                          format_number(max_draw_count));
  }
  draw_count_ = static_cast<std::uint32_t>(draw_count);
}

void BagSampler::build_alias_table(double total_weight) {
  // Each unit has one table entry of equal probability. A unit whose scaled weight is below 1
  // assigns the remainder of its entry to a unit whose scaled weight is at least 1.
  std::vector<double> scaled_weights(unit_count_);
  std::vector<std::uint32_t> small_units;
  std::vector<std::uint32_t> large_units;
  const auto max_weight_unit =
      static_cast<std::uint32_t>(std::ranges::max_element(weights_) - weights_.begin());
  alias_table_.resize(unit_count_);
  for (std::uint32_t unit = 0; unit < unit_count_; ++unit) {
    scaled_weights[unit] = weights_[unit] / total_weight * unit_count_;
    (scaled_weights[unit] < 1 ? small_units : large_units).push_back(unit);
    // Default for units that the loop below leaves unpaired because of rounding.
    alias_table_[unit] = {0, weights_[unit] > 0 ? unit : max_weight_unit};
  }
  while (!small_units.empty() && !large_units.empty()) {
    const std::uint32_t small_unit = small_units.back();
    const std::uint32_t large_unit = large_units.back();
    small_units.pop_back();
    alias_table_[small_unit] = {static_cast<std::uint32_t>(scaled_weights[small_unit] * 0x1p32),
                                large_unit};
    scaled_weights[large_unit] -= 1 - scaled_weights[small_unit];
    if (scaled_weights[large_unit] < 1) {
      large_units.pop_back();
      small_units.push_back(large_unit);
    }
  }
}

void BagSampler::draw_units(std::uint32_t tree_index, auto is_drawn, auto add_unit) const {
  Random random = Random::for_tree(seed_, tree_index, Random::kBag);
  const std::uint32_t unit_count = unit_count_;
  const std::uint32_t draw_count = draw_count_;
  const std::uint32_t* const units =
      nonzero_weight_units_.empty() ? nullptr : nonzero_weight_units_.data();
  const auto get_unit = [=](std::uint32_t index) {
    return units == nullptr ? index : units[index];
  };
  if (is_weighted_bootstrap()) {
    for (std::uint32_t i = 0; i < draw_count; ++i) {
      const auto [unit, fraction] = random.uniform_int_with_fraction(unit_count);
      const AliasEntry entry = alias_table_[unit];
      add_unit((fraction >> 32) < entry.probability ? unit : entry.unit);
    }
  } else if (bootstrap_) {
    for (std::uint32_t i = 0; i < draw_count; ++i)
      add_unit(get_unit(random.uniform_int(unit_count)));
  } else if (draw_count == unit_count) {
    for (std::uint32_t index = 0; index < unit_count; ++index) add_unit(get_unit(index));
  } else {
    // Floyd's algorithm: samples a uniform subset in `draw_count` steps.
    for (std::uint32_t max_index = unit_count - draw_count; max_index < unit_count; ++max_index) {
      const std::uint32_t index = random.uniform_int(max_index + 1);
      add_unit(get_unit(is_drawn(get_unit(index)) ? max_index : index));
    }
  }
}

std::vector<std::uint32_t> BagSampler::list_bag_rows(std::uint32_t tree_index) const {
  std::vector<std::uint32_t> rows;
  rows.reserve(draw_count_);
  std::vector<bool> is_drawn(data_.row_count);
  draw_units(
      tree_index, [&](std::uint32_t row) -> bool { return is_drawn[row]; },
      [&](std::uint32_t row) { is_drawn[rows.emplace_back(row)] = true; });
  std::ranges::sort(rows);
  return rows;
}

template <class Count>
void BagSampler::sample_units(std::uint32_t tree_index, std::span<Count> counts) const {
  std::ranges::fill(counts, 0);
  draw_units(
      tree_index, [=](std::uint32_t unit) { return counts[unit] > 0; },
      [=](std::uint32_t unit) {
        counts[unit] += static_cast<Count>(counts[unit] < std::numeric_limits<Count>::max());
      });
}

template <class Count>
void BagSampler::sample_rows(std::uint32_t tree_index, std::span<Count> counts) const {
  if (data_.groups.empty()) return sample_units(tree_index, counts);
  std::vector<Count> group_counts(data_.group_count);
  sample_units(tree_index, std::span(group_counts));
  for (std::uint32_t row = 0; row < data_.row_count; ++row)
    counts[row] = group_counts[data_.groups[row]];
}

void BagSampler::sample_bag(std::uint32_t tree_index, std::span<std::uint32_t> counts) const {
  sample_rows(tree_index, counts);
}

void BagSampler::sample_bag(std::uint32_t tree_index, std::span<std::uint8_t> counts) const {
  sample_rows(tree_index, counts);
}

void BagSampler::compute_sample_weights(std::span<const std::uint32_t> counts,
                                        std::span<double> weights) const {
  for (std::uint32_t row = 0; row < data_.row_count; ++row) {
    weights[row] = counts[row] * get_row_weight(row);
  }
  if (should_balance_each_bag_) balance_classes(data_, weights);
}

}  // namespace weald
