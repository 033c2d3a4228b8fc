// A CUDA emulator, on which the real kernels and their host code run without a GPU. It is designed
// to expose faults, and gives no timings:
//
// - Each CUDA thread is a fiber. Device 0 runs them in ascending order and device 1 in descending
//   order, so a missing barrier gives wrong results on at least one.
// - Work is deferred until its result is needed, so a missing synchronization does too.
// - Device memory starts as NaN, ends at a guard page, and is accessible only to its device's work.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

namespace emulator {

inline constexpr int kDeviceCount = 2;
inline constexpr int kMultiprocessorCount = 2;
inline constexpr std::size_t kMemoryBytes = std::size_t{2} << 30;
inline constexpr std::size_t kSharedBytes = 227 << 10;

/// Aborts unless `condition` is true, for faults that a GPU might not report.
void expect(bool condition, const char* fault);
/// Every call into the emulator holds this.
std::unique_lock<std::recursive_mutex> lock_runtime();

int get_current_device();
/// `stream` belongs to the current device.
void enqueue(cudaStream_t stream, std::function<void()> work);

/// Allows or forbids access to a device's memory.
void set_memory_access(int device_index, bool is_accessible);
/// Null and addresses outside all allocations are `cudaMemoryTypeUnregistered`.
cudaPointerAttributes get_pointer_attributes(const void* address);
/// Fails unless the bytes lie within one device allocation.
void expect_on_device(const void* address, std::size_t bytes);

// For the tests.

void limit_memory(std::size_t bytes);
/// Calls to cudaMalloc and cudaMallocHost so far.
std::int64_t get_allocation_count();
std::size_t get_allocated_device_bytes();
/// Work items that have been queued, and have not run.
std::int64_t get_queued_work_count();

}  // namespace emulator
