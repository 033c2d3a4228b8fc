#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "host/support/parallel.hpp"
#include "sparsedoa/estimator.hpp"

namespace sparsedoa::cli {

/// Splits batches into calls of about 0.1 s, whatever the method's speed, so that results and
/// progress appear regularly.
class AdaptiveBatcher {
 public:
  /// Calls `estimate(first_block, count)`, with `count` up to `max_count`, for `block_count`
  /// blocks.
  template <class Estimate>
  void run_calls(const Estimator& estimator, std::int64_t block_count, std::int64_t max_count,
                 const Estimate& estimate) {
    constexpr double kTargetSeconds = 0.1;
    constexpr double kMaxGrowth = 32;
    for (std::int64_t first_block = 0; first_block < block_count;) {
      const std::int64_t min_count = std::min(get_min_efficient_count(estimator), max_count);
      const std::int64_t call_size =
          std::clamp(target_count_ / min_count * min_count, min_count, max_count);
      const std::int64_t count = std::min(call_size, block_count - first_block);
      const auto start = std::chrono::steady_clock::now();
      estimate(first_block, count);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      // A short remainder does not measure the throughput.
      if (count == call_size) {
        const double growth = std::min(kTargetSeconds / elapsed.count(), kMaxGrowth);
        target_count_ = static_cast<std::int64_t>(growth * static_cast<double>(count));
      }
      first_block += count;
    }
  }

 private:
  /// Fewer blocks would take as long: they fill a GPU, or each thread's widest vector.
  static std::int64_t get_min_efficient_count(const Estimator& estimator) {
    if (estimator.get_gpu_index()) return 1 << 18;
    return 16 * resolve_thread_count(estimator.options().threads);
  }

  std::int64_t target_count_ = 0;
};

}  // namespace sparsedoa::cli
