// Devices, streams and events. Work runs as late as permitted, in the order that best exposes
// races.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <vector>

#include "tests/cuda/emulator/graphs.hpp"
#include "tests/cuda/emulator/machine.hpp"

namespace emulator {
namespace {

struct Queue;

/// The point at which a queue has run `count` work items.
struct StreamPosition {
  std::shared_ptr<Queue> queue;
  std::size_t count = 0;
};

struct Queue {
  struct Entry {
    StreamPosition dependency;
    std::function<void()> work;
  };

  int device_index = 0;
  std::size_t completed_count = 0;
  std::deque<Entry> entries;
};

thread_local int current_device_index = 0;
std::int64_t queued_work_count = 0;

/// The default stream of each device, then all others that are alive. Never destroyed.
std::vector<std::shared_ptr<Queue>>& get_queues() {
  static auto* const all = [] {
    auto* const defaults = new std::vector<std::shared_ptr<Queue>>;
    for (int device_index = 0; device_index < kDeviceCount; ++device_index) {
      defaults->push_back(std::make_shared<Queue>());
      defaults->back()->device_index = device_index;
    }
    return defaults;
  }();
  return *all;
}

std::shared_ptr<Queue> find_queue(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread) {
    return get_queues()[current_device_index];
  }
  for (const auto& queue : get_queues()) {
    if (static_cast<void*>(queue.get()) == stream) return queue;
  }
  expect(false, "a stream that does not exist");
  return nullptr;
}

StreamPosition get_end_position(const std::shared_ptr<Queue>& queue) {
  return {queue, queue->completed_count + queue->entries.size()};
}

/// Runs the queue's dependencies first, the latest first, which exposes work that lacks a
/// dependency on this queue.
void run_until(const StreamPosition& position) {
  if (!position.queue) return;
  Queue& queue = *position.queue;
  for (std::size_t index = position.count; index > queue.completed_count; --index) {
    run_until(StreamPosition(queue.entries[index - 1 - queue.completed_count].dependency));
  }
  if (queue.completed_count >= position.count) return;
  set_memory_access(queue.device_index, true);
  for (; queue.completed_count < position.count;
       ++queue.completed_count, queue.entries.pop_front()) {
    if (!queue.entries.front().work) continue;
    queue.entries.front().work();
    --queued_work_count;
  }
  set_memory_access(queue.device_index, false);
}

}  // namespace

void expect(bool condition, const char* fault) {
  if (condition) return;
  std::fprintf(stderr, "the CUDA emulator found %s\n", fault);
  std::abort();
}

std::unique_lock<std::recursive_mutex> lock_runtime() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

int get_current_device() {
  return current_device_index;
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const auto runtime_lock = lock_runtime();
  const auto queue = find_queue(stream);
  expect(queue->device_index == current_device_index,
         "work for a stream of another device than the current one");
  if (is_capturing(stream)) return capture_work(std::move(work));
  queue->entries.push_back({{}, std::move(work)});
  ++queued_work_count;
}

std::int64_t get_queued_work_count() {
  return queued_work_count;
}

}  // namespace emulator

using namespace emulator;

struct CUevent_st {
  int device_index;
  StreamPosition position;
};

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDeviceCount;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device_index) {
  *device_index = current_device_index;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device_index) {
  if (device_index < 0 || device_index >= kDeviceCount) return cudaErrorInvalidDevice;
  current_device_index = device_index;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device_index) {
  *properties = {};
  std::snprintf(properties->name, sizeof(properties->name), "emulator with %s threads",
                device_index == 0 ? "ascending" : "descending");
  properties->major = 9;
  properties->multiProcessorCount = kMultiprocessorCount;
  properties->totalGlobalMem = kMemoryBytes;
  properties->sharedMemPerBlockOptin = kSharedBytes;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device_index*/) {
  *value = kSharedBytes;
  return attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGetLastError() {
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const auto runtime_lock = lock_runtime();
  expect(flags == cudaStreamNonBlocking, "a kind of stream that the emulator does not support");
  get_queues().push_back(std::make_shared<Queue>());
  get_queues().back()->device_index = current_device_index;
  *stream = reinterpret_cast<cudaStream_t>(get_queues().back().get());
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto runtime_lock = lock_runtime();
  const SynchronizationScope scope(stream);
  run_until(get_end_position(find_queue(stream)));
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto runtime_lock = lock_runtime();
  cudaStreamSynchronize(stream);
  std::erase(get_queues(), find_queue(stream));
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const auto runtime_lock = lock_runtime();
  const SynchronizationScope scope(get_captured_stream());
  for (const auto& queue : get_queues()) {
    if (queue->device_index == current_device_index) run_until(get_end_position(queue));
  }
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{current_device_index, {}};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto runtime_lock = lock_runtime();
  expect(!is_capturing(stream), "an event recorded in a captured stream");
  if (find_queue(stream)->device_index != event->device_index)
    return cudaErrorInvalidResourceHandle;
  event->position = get_end_position(find_queue(stream));
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto runtime_lock = lock_runtime();
  const SynchronizationScope scope(nullptr);
  run_until(event->position);
  return cudaSuccess;
}

/// No time passes here.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t /*end*/) {
  *milliseconds = NAN;
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto runtime_lock = lock_runtime();
  expect(!is_capturing(stream), "a captured stream that waits for an event");
  find_queue(stream)->entries.push_back({event->position, nullptr});
  return cudaSuccess;
}
