#pragma once

// The terminal progress bar.

#include <chrono>
#include <string_view>

#include "weald/train.hpp"

namespace weald::cli {

/// Shows progress on standard error if that is a terminal. The destructor clears the line.
class ProgressBar {
 public:
  /// `unit` is the plural noun after the counts. The bar keeps a view of it.
  explicit ProgressBar(std::string_view unit = "trees");
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Returns the callback that updates the bar, or an empty callback if there is no terminal. Draws
  /// the empty bar, unless `total_count` is 0 for unknown.
  ProgressCallback start(std::size_t total_count = 0);
  /// Redraws the bar, at a limited rate. Calls must not be concurrent.
  void update(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void draw(const Progress& progress);

  std::string_view unit_;
  bool is_enabled_;
  Clock::time_point start_time_ = Clock::now();
  Clock::time_point next_draw_time_;
  bool is_drawn_ = false;
};

}  // namespace weald::cli
