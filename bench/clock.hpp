#pragma once

#include <algorithm>
#include <cmath>
#include <ctime>

namespace sparsedoa::bench {

/// The minimum processor time of several runs, in seconds. Other work on the machine changes that
/// less than it changes the time on the wall.
template <class F>
double measure_min_cpu_seconds(int run_count, F run) {
  double minimum = INFINITY;
  while (run_count-- > 0) {
    const std::clock_t start = std::clock();
    run();
    minimum = std::min(minimum, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return minimum;
}

}  // namespace sparsedoa::bench
