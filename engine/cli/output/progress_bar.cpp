#include "cli/output/progress_bar.hpp"

#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

constexpr std::size_t kBarWidth = 24;
constexpr auto kRedrawInterval = std::chrono::milliseconds(100);

std::string format_remaining_time(double seconds) {
  const auto total_seconds = static_cast<long>(seconds) + 1;
  return total_seconds < 3600 ? fmt::format("{}:{:02}", total_seconds / 60, total_seconds % 60)
                              : fmt::format("{}:{:02}:{:02}", total_seconds / 3600,
                                            total_seconds / 60 % 60, total_seconds % 60);
}

}  // namespace

ProgressBar::ProgressBar(std::string_view unit) : unit_(unit), is_enabled_(is_terminal(stderr)) {}

ProgressBar::~ProgressBar() {
  if (is_drawn_) std::fputs(kClearLine, stderr);
}

ProgressCallback ProgressBar::start(std::size_t total_count) {
  if (!is_enabled_) return {};
  start_time_ = Clock::now();
  update({.trees = total_count});
  next_draw_time_ = start_time_;
  return [this](const Progress& progress) {
    update(progress);
    return true;
  };
}

void ProgressBar::update(const Progress& progress) {
  if (!is_enabled_ || progress.trees == 0) return;
  if (Clock::now() >= next_draw_time_ || progress.trees_done == progress.trees) draw(progress);
}

void ProgressBar::draw(const Progress& progress) {
  const auto [completed_count, total_count, resumed_count] = progress;
  const double elapsed_seconds = std::chrono::duration<double>(Clock::now() - start_time_).count();
  std::string status = completed_count == total_count ? ", finishing" : "";
  if (completed_count > resumed_count && completed_count < total_count) {
    status = fmt::format(
        ", {} left",
        format_remaining_time(elapsed_seconds * static_cast<double>(total_count - completed_count) /
                              static_cast<double>(completed_count - resumed_count)));
  }
  const std::string filled_bar(kBarWidth * completed_count / total_count, '#');
  std::fputs(fmt::format("{}[{:-<{}}] {}/{} {}{}", kClearLine, filled_bar, kBarWidth,
                         completed_count, total_count, unit_, status)
                 .c_str(),
             stderr);
  is_drawn_ = true;
  next_draw_time_ = Clock::now() + kRedrawInterval;
}

}  // namespace weald::cli
