#pragma once

// The objective of calibration: the log-loss of one output as a function of its two parameters.

#include <array>
#include <cstdint>
#include <vector>

#include "evaluate/output_votes.hpp"
#include "util/thread_arena.hpp"

namespace weald {

/// The logarithms of the offset and of the exponent.
using LogParameters = std::array<double, 2>;

/// A quadratic approximation of the loss. The curvatures are the Fisher information, which is
/// positive definite, unlike the Hessian.
struct LossExpansion {
  double value = 0;
  LogParameters gradient{};
  LogParameters curvature{};
  double cross_curvature = 0;
};

/// Vote fractions are rounded to 8 significant bits, and identified by a code. An evaluation then
/// computes one power for each distinct code, and rows with votes for at most two classes collapse
/// into one row for each code.
///
/// As in Platt scaling, the targets are smoothed by the weight of one row, so that separable data
/// has a finite optimum.
class CalibrationLoss {
 public:
  /// The power of a row's largest vote fraction does not underflow up to this exponent.
  static constexpr double kMaxExponent = 48;

  explicit CalibrationLoss(const OutputVotes& votes);

  LossExpansion expand_at(const LogParameters& point, const ThreadArena& arena) const;

 private:
  struct Row {
    double weight;
    std::size_t end_index;  ///< The end of the row's nonzero codes in `codes_`.
  };
  struct PowerMoments;

  void add_rows(const OutputVotes& votes);
  void smooth_targets();
  LossExpansion sum_rows(std::size_t begin, std::size_t end,
                         const std::vector<PowerMoments>& moments) const;

  std::size_t class_count_;
  std::vector<Row> rows_;
  std::vector<std::uint16_t> codes_;
  /// Indexed by code: the target weight of the classes that have this vote fraction.
  std::vector<double> target_weights_;
  double total_weight_ = 0;
  double sample_size_ = 1;  ///< The effective number of rows.
};

}  // namespace weald
