#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace sparsedoa::cli {

/// A bar on standard error with the rate and the time left. It is_plottable only at a terminal, and
/// only once the work has taken half a second. It is not thread-safe.
class ProgressBar {
 public:
  /// `unit` is what is counted, such as "blocks". A `total_count` of 0 is unknown.
  /// `completed_count` is the work of an earlier run, which does not count towards the rate.
  ProgressBar(std::string unit, std::int64_t total_count, std::int64_t completed_count = 0);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear_line(); }

  /// Cheap enough to call often. `suffix` ends the line.
  void update_count(std::int64_t completed_count, std::string_view suffix = {});
  /// Erases the bar, so that something else can be printed.
  void clear_line();

 private:
  using Clock = std::chrono::steady_clock;

  std::string unit_;
  std::int64_t total_count_;
  std::int64_t initial_count_;
  bool is_terminal_;
  bool is_visible_ = false;
  Clock::time_point start_time_ = Clock::now();
  Clock::time_point next_draw_time_ = start_time_ + std::chrono::milliseconds(500);
};

}  // namespace sparsedoa::cli
