#pragma once

#include <cstdint>
#include <functional>

namespace sparsedoa {

/// `requested_count`, or the number of cores if that is 0. Throws `InputError` if it is out of
/// range.
int resolve_thread_count(int requested_count);

/// Runs `task(index, worker)` for each index below `task_count`, on up to `thread_count` threads
/// numbered by `worker_index`, and rethrows the first exception. The threads end with the call, so
/// that a process may fork afterwards, which an OpenMP pool does not survive.
void parallel_for(std::int64_t task_count, int thread_count,
                  const std::function<void(std::int64_t index, int worker_index)>& task);

}  // namespace sparsedoa
