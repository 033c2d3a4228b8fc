// Stream capture, for one stream at a time, and the operations that it prohibits.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>

namespace emulator {

/// Null if no capture is active.
cudaStream_t get_captured_stream();
bool is_capturing(cudaStream_t stream);
void capture_work(std::function<void()> work);
/// False during a capture, unless this thread's capture mode is relaxed.
bool is_allocation_permitted();

/// Spans a host synchronization with `stream`, which must not be in a capture.
class SynchronizationScope {
 public:
  explicit SynchronizationScope(cudaStream_t stream);
  SynchronizationScope(const SynchronizationScope&) = delete;
  SynchronizationScope& operator=(const SynchronizationScope&) = delete;
  ~SynchronizationScope();

 private:
  std::int64_t queued_count_;
};

/// The synchronizations so far that had to wait for queued work. Python tests call it too.
extern "C" std::int64_t get_blocking_synchronization_count();

}  // namespace emulator
