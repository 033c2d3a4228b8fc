// RAII handles for CUDA's resources. Their destructors ignore errors, which CUDA returns after a
// kernel fault and while the process exits.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "kernels/cuda/check.hpp"

namespace sparsedoa::gpu {

using kernels::check;

template <auto kDestroy>
struct HandleDeleter {
  void operator()(auto* handle) const { kDestroy(handle); }
};

template <class Handle, auto kDestroy>
using UniqueHandle = std::unique_ptr<std::remove_pointer_t<Handle>, HandleDeleter<kDestroy>>;

/// Memory that only grows, so that repeated calls allocate nothing.
template <class T, cudaError_t (*kAllocate)(void**, std::size_t), auto kFree>
class GrowingBuffer {
 public:
  /// Growing discards the contents, and synchronizes the device, which may be using them.
  T* reserve(std::size_t count) {
    if (count <= capacity_) return data();
    if (data_) check(cudaDeviceSynchronize(), "synchronize the device");
    data_.reset();
    capacity_ = 0;
    void* memory = nullptr;
    check(kAllocate(&memory, count * sizeof(T)), "allocate memory");
    data_.reset(memory);
    capacity_ = count;
    return data();
  }

  T* data() const { return static_cast<T*>(data_.get()); }

 private:
  UniqueHandle<void*, kFree> data_;
  std::size_t capacity_ = 0;
};

template <class T>
using Buffer = GrowingBuffer<T, cudaMalloc, cudaFree>;
template <class T>
using PinnedBuffer = GrowingBuffer<T, cudaMallocHost, cudaFreeHost>;

/// A stream that does not synchronize with the default stream.
class Stream {
 public:
  Stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    stream_.reset(stream);
  }

  operator cudaStream_t() const { return stream_.get(); }
  void synchronize() const { check(cudaStreamSynchronize(*this), "synchronize a stream"); }

 private:
  UniqueHandle<cudaStream_t, cudaStreamDestroy> stream_;
};

/// An event without timing. Until it is first recorded, it counts as completed.
class Event {
 public:
  Event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    event_.reset(event);
  }

  void record(cudaStream_t stream) {
    check(cudaEventRecord(event_.get(), stream), "record an event");
  }
  /// Makes the work that is queued on `stream` from now on wait for the event.
  void enqueue_wait(cudaStream_t stream) const {
    check(cudaStreamWaitEvent(stream, event_.get(), 0), "make a stream wait for an event");
  }
  void synchronize() const { check(cudaEventSynchronize(event_.get()), "synchronize an event"); }

 private:
  UniqueHandle<cudaEvent_t, cudaEventDestroy> event_;
};

inline void copy_to_device(void* destination, const void* source, std::size_t byte_count,
                           cudaStream_t stream) {
  check(cudaMemcpyAsync(destination, source, byte_count, cudaMemcpyHostToDevice, stream),
        "copy to the GPU");
}

inline void copy_to_host(void* destination, const void* source, std::size_t byte_count,
                         cudaStream_t stream) {
  check(cudaMemcpyAsync(destination, source, byte_count, cudaMemcpyDeviceToHost, stream),
        "copy from the GPU");
}

}  // namespace sparsedoa::gpu
