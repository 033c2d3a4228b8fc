#include "host/cuda/stream_buffer.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>

#include "host/cuda/capture.hpp"
#include "host/cuda/device.hpp"

namespace sparsedoa::gpu {
namespace {

/// CUDA's default pool releases all unused memory at each synchronization, which makes the next
/// allocation slow. This one retains some, and lasts as long as the process.
cudaMemPool_t get_memory_pool(int device_index) {
  constexpr std::uint64_t kRetainedBytes = 256 << 20;
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  cudaMemPool_t& pool = pools[device_index];
  if (pool != nullptr) return pool;

  const RelaxedCaptureGuard capture_guard;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device_index};
  check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
  std::uint64_t threshold = kRetainedBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold),
        "set the release threshold of a memory pool");
  return pool;
}

class PoolBuffer final : public StreamBuffer {
 public:
  PoolBuffer(int device_index, cudaStream_t stream, std::size_t byte_count)
      : device_index_(device_index), stream_(stream) {
    const DeviceGuard guard(device_index);
    check(cudaMallocFromPoolAsync(&data_, std::max<std::size_t>(byte_count, 1),
                                  get_memory_pool(device_index), stream),
          "allocate memory");
  }

  ~PoolBuffer() override {
    const DeviceGuard guard(device_index_, std::nothrow);
    // Another stream may still be reading, or may have been destroyed, so it cannot be waited on.
    if (is_shared_) cudaDeviceSynchronize();
    if (cudaFreeAsync(data_, stream_) != cudaSuccess) cudaGetLastError();
  }

  void* get_data() const override { return data_; }

  void share_with_stream(void* stream) override {
    const DeviceGuard guard(device_index_);
    Event written;
    written.record(stream_);
    written.enqueue_wait(static_cast<cudaStream_t>(stream));
    is_shared_ = true;
  }

 private:
  int device_index_;
  cudaStream_t stream_;
  void* data_ = nullptr;
  bool is_shared_ = false;
};

}  // namespace

std::unique_ptr<StreamBuffer> allocate_stream_buffer(int device_index, void* stream,
                                                     std::size_t byte_count) {
  return std::make_unique<PoolBuffer>(device_index, static_cast<cudaStream_t>(stream), byte_count);
}

}  // namespace sparsedoa::gpu
