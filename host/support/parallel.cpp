#include "host/support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "host/support/require.hpp"
#include "sparsedoa/limits.hpp"

namespace sparsedoa {

int resolve_thread_count(int requested_count) {
  require(requested_count >= 0 && requested_count <= limits::kThreads,
          "threads must be from 1 to {}, or 0 for all cores, not {}", limits::kThreads,
          requested_count);
  return requested_count > 0 ? requested_count
                             : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void parallel_for(std::int64_t task_count, int thread_count,
                  const std::function<void(std::int64_t, int)>& task) {
  std::atomic<std::int64_t> next_index = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto run_worker = [&](int worker_index) {
    try {
      for (std::int64_t index = next_index++; index < task_count && !has_failed;
           index = next_index++) {
        task(index, worker_index);
      }
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int worker_index = 1; worker_index < std::min<std::int64_t>(thread_count, task_count);
         ++worker_index) {
      threads.emplace_back(run_worker, worker_index);
    }
    run_worker(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sparsedoa
