#include "host/cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "host/support/format.hpp"

namespace sparsedoa::cli {
namespace {

constexpr int kBarWidth = 20;

std::string format_duration(double seconds) {
  const auto rounded = std::llround(std::min(seconds, 1e9));
  return rounded >= 3600
             ? std::format("{}:{:02}:{:02}", rounded / 3600, rounded / 60 % 60, rounded % 60)
             : std::format("{}:{:02}", rounded / 60, rounded % 60);
}

std::size_t get_terminal_width() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(std::string unit, std::int64_t total_count, std::int64_t completed_count)
    : unit_(std::move(unit)),
      total_count_(total_count),
      initial_count_(completed_count),
      is_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::update_count(std::int64_t completed_count, std::string_view suffix) {
  if (!is_terminal_ || completed_count <= initial_count_) return;
  const Clock::time_point now = Clock::now();
  if (now < next_draw_time_) return;
  next_draw_time_ = now + std::chrono::milliseconds(100);

  const double rate =
      (completed_count - initial_count_) / std::chrono::duration<double>(now - start_time_).count();
  const std::string speed = std::format("{:.{}f} {}/s", rate, rate < 10 ? 2 : 0, unit_);
  std::string line = std::format("{} {}  {}  {}", completed_count, unit_, speed, suffix);
  if (total_count_ > 0) {
    const double fraction = std::min(1.0, static_cast<double>(completed_count) / total_count_);
    line = std::format("[{:<{}}] {:3}%  {}  {} left  {}", std::string(fraction * kBarWidth, '#'),
                       kBarWidth, static_cast<int>(100 * fraction), speed,
                       format_duration((1 - fraction) * total_count_ / rate), suffix);
  }
  // A line that wrapped could not be drawn over.
  std::fprintf(stderr, "\r%s\x1b[K", line.substr(0, get_terminal_width() - 1).c_str());
  is_visible_ = true;
}

void ProgressBar::clear_line() {
  if (is_visible_) std::fputs("\r\x1b[K", stderr);
  is_visible_ = false;
}

}  // namespace sparsedoa::cli
