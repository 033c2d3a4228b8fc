#include "host/cuda/device.hpp"

#include <utility>

#include "host/support/require.hpp"
#include "kernels/cuda/check.hpp"
#include "kernels/cuda/covariance.hpp"

namespace sparsedoa::gpu {
namespace {

using kernels::check;

int get_device_count() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  require(error == cudaSuccess, "no GPU can be used: {}", cudaGetErrorString(error));
  return count;
}

cudaDeviceProp get_device_properties(int device_index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device_index), "get the properties of a GPU");
  return properties;
}

cudaPointerAttributes get_pointer_attributes(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "get the attributes of a pointer");
  return attributes;
}

DeviceInfo describe_device(int device_index, const cudaDeviceProp& properties) {
  const bool usable = std::pair(properties.major, properties.minor) >= std::pair(7, 5);
  return {std::format("cuda:{}", device_index), usable,
          std::format("{}, {} MiB, compute capability {}.{}{}", properties.name,
                      properties.totalGlobalMem >> 20, properties.major, properties.minor,
                      usable ? "" : ", but the minimum is 7.5")};
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> list(get_device_count());
  for (int index = 0; index < std::ssize(list); ++index) {
    list[index] = describe_device(index, get_device_properties(index));
  }
  return list;
}

GpuProperties open_device(int device_index) {
  const int count = get_device_count();
  require(device_index < count, "there is no cuda:{}: this machine's GPUs are numbered 0 to {}",
          device_index, count - 1);
  const cudaDeviceProp properties = get_device_properties(device_index);
  const DeviceInfo info = describe_device(device_index, properties);
  require(info.usable, "{} cannot be used: it is {}", info.name, info.detail);

  const DeviceGuard guard(device_index);
  kernels::check_kernels_load();
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "get the size of free memory");
  return {device_index, properties.name, properties.multiProcessorCount,
          properties.sharedMemPerBlockOptin, free_bytes};
}

DeviceGuard::DeviceGuard(int device_index) {
  cuCtxGetCurrent(&previous_context_);  // it fails only before CUDA is initialized
  check(cudaSetDevice(device_index), "initialize the GPU");
}

DeviceGuard::DeviceGuard(int device_index, std::nothrow_t) noexcept {
  cuCtxGetCurrent(&previous_context_);
  if (cudaSetDevice(device_index) != cudaSuccess) cudaGetLastError();
}

DeviceGuard::~DeviceGuard() {
  cuCtxSetCurrent(previous_context_);
}

std::optional<int> find_device_index(const void* address) {
  const cudaPointerAttributes attributes = get_pointer_attributes(address);
  if (attributes.type != cudaMemoryTypeDevice && attributes.type != cudaMemoryTypeManaged) {
    return std::nullopt;
  }
  return attributes.device;
}

void check_memory_space(const void* address, Memory memory, int device_index,
                        std::string_view argument_name) {
  const cudaPointerAttributes attributes = get_pointer_attributes(address);
  if (attributes.type == cudaMemoryTypeManaged) return;
  const bool is_on_device = attributes.type == cudaMemoryTypeDevice;
  require(is_on_device == (memory == Memory::device),
          "the {} is marked as {} memory, but is in {} memory", argument_name,
          is_on_device ? "host" : "device", is_on_device ? "device" : "host");
  require(!is_on_device || attributes.device == device_index,
          "the {0} is on GPU {1}, but this call runs on GPU {2}: use the device cuda:{1}",
          argument_name, attributes.device, device_index);
}

}  // namespace sparsedoa::gpu
