#pragma once

// Bootstrap sampling and subsampling of the rows of each tree.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "data/prepared_data.hpp"
#include "weald/options.hpp"

namespace weald {

/// Samples each tree's bag as a function of only the seed and the tree index.
///
/// The sampling unit is a group if the data has groups, otherwise a row. Units with zero weight are
/// never sampled. A bootstrap of rows samples in proportion to the row weights, which are then not
/// applied again. In all other cases units are sampled uniformly, and a row's weight multiplies its
/// count.
class BagSampler {
 public:
  BagSampler(const PreparedData& data, const Options& options);

  /// The number of rows or groups that can be sampled. A weighted bootstrap counts all rows.
  std::uint32_t get_unit_count() const { return unit_count_; }
  bool has_oob_rows() const { return bootstrap_ || draw_count_ < unit_count_; }
  /// Throws an OptionError that names `purpose` if every bag contains every row.
  void require_oob_rows(std::string_view purpose) const;
  /// Throws OptionError if small weights make a fractional `max_samples` give far fewer draws than
  /// that fraction of the rows. Only training runs this check, so the bags of a stored model can
  /// always be recomputed.
  void check_bag_size() const;
  /// An approximate upper bound on the fraction of the rows that a bag contains.
  double estimate_in_bag_fraction() const { return 1 - estimate_oob_fraction(); }
  /// Bit-identical on all machines, since a calibration depends on it.
  double estimate_oob_fraction() const;
  bool is_weighted_bootstrap() const { return !alias_table_.empty(); }
  /// True if row weights differ from the bag counts, so compute_sample_weights() is required.
  bool has_real_weights() const {
    return !weights_.empty() || !tree_class_weights_.empty() || should_balance_each_bag_;
  }

  /// Sets `counts[row]` to the number of times each original row occurs in the tree's bag.
  void sample_bag(std::uint32_t tree_index, std::span<std::uint32_t> counts) const;
  /// The same with counts that saturate at 255. It is faster, since the counts take less cache.
  void sample_bag(std::uint32_t tree_index, std::span<std::uint8_t> counts) const;
  /// The bag's rows in ascending order, including repeats. The data must have no groups. For a bag
  /// of few rows this is much faster than sample_bag().
  std::vector<std::uint32_t> list_bag_rows(std::uint32_t tree_index) const;

  /// Sets `weights[row]` to each original row's sample weight in the bag given by `counts`.
  void compute_sample_weights(std::span<const std::uint32_t> counts,
                              std::span<double> weights) const;

 private:
  /// Walker's alias method: the sampled unit is kept with `probability`, or else replaced by its
  /// alias `unit`.
  struct AliasEntry {
    std::uint32_t probability;  ///< In units of 2^-32.
    std::uint32_t unit;
  };

  void apply_class_weight(const Options& options);
  double get_row_weight(std::uint32_t row) const;
  void find_nonzero_weight_units();
  void resolve_draw_count(const Amount& max_samples, double total_weight);
  void build_alias_table(double total_weight);
  /// Calls add_unit(unit) for each draw. is_drawn(unit) returns whether `unit` was already added.
  void draw_units(std::uint32_t tree_index, auto is_drawn, auto add_unit) const;
  template <class Count>
  void sample_units(std::uint32_t tree_index, std::span<Count> counts) const;
  template <class Count>
  void sample_rows(std::uint32_t tree_index, std::span<Count> counts) const;

  const PreparedData& data_;
  std::uint64_t seed_;
  bool bootstrap_;
  bool should_balance_each_bag_ = false;
  /// Indexed by original row; empty if the bag counts include the row weights.
  std::vector<double> weights_;
  /// Indexed by original row; empty unless `tree_class_weight` is set.
  std::vector<double> tree_class_weights_;
  std::vector<std::uint32_t> nonzero_weight_units_;  ///< Empty if all units can be sampled.
  std::vector<AliasEntry> alias_table_;
  std::uint32_t unit_count_;
  std::uint32_t draw_count_ = 0;
  // Both are 0 unless the bag size is a fraction of the total weight.
  double sampled_weight_ = 0;
  std::size_t nonzero_weight_count_ = 0;
};

}  // namespace weald
