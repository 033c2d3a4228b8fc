#pragma once

#include <cuda.h>

#include <cstddef>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sparsedoa/estimator.hpp"

namespace sparsedoa::gpu {

struct GpuProperties {
  int index;
  std::string name;
  int multiprocessor_count;
  std::size_t shared_bytes;  ///< The maximum for one thread block.
  std::size_t free_bytes;
};

/// Creates no context. Throws `InputError` with the reason if there is no GPU.
std::vector<DeviceInfo> list_devices();
/// Throws with the reason if the GPU does not exist, or cannot run the kernels.
GpuProperties open_device(int device_index);

/// Makes a GPU the calling thread's current device, and restores the thread's context afterwards.
/// Restoring the device index instead would create a context on GPU 0 for a thread that had none.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device_index);
  /// For destructors, which may run after a CUDA error.
  DeviceGuard(int device_index, std::nothrow_t) noexcept;
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  CUcontext previous_context_ = nullptr;
};

/// The GPU whose memory holds `address`; empty for host memory.
std::optional<int> find_device_index(const void* address);

/// Throws `InputError` unless `address` is in the memory space `memory`, and on this GPU if that is
/// device memory. Managed memory counts as both.
void check_memory_space(const void* address, Memory memory, int device_index,
                        std::string_view argument_name);

}  // namespace sparsedoa::gpu
