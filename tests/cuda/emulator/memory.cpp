#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <string>

#include "tests/cuda/emulator/device.hpp"
#include "tests/cuda/emulator/graphs.hpp"

namespace emulator {
namespace {

struct Allocation {
  std::size_t bytes;
  cudaMemoryType type;
  int device_index;
  char* pages;  ///< They lie between two guard pages.
  std::size_t page_bytes;
};

const std::size_t kPageBytes = sysconf(_SC_PAGESIZE);
std::int64_t allocation_count = 0;
std::size_t memory_limit = kMemoryBytes;

/// By address. It is never destroyed, since estimators may be.
std::map<const char*, Allocation>& get_live_allocations() {
  static auto* const allocations = new std::map<const char*, Allocation>;
  return *allocations;
}

const std::pair<const char* const, Allocation>* find_allocation(const void* address) {
  const char* const byte = static_cast<const char*>(address);
  auto found = get_live_allocations().upper_bound(byte);
  if (found == get_live_allocations().begin()) return nullptr;
  --found;
  return byte < found->first + found->second.bytes ? &*found : nullptr;
}

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

cudaError_t allocate(void** result, std::size_t bytes, cudaMemoryType type) {
  const auto runtime_lock = lock_runtime();
  expect(is_allocation_permitted(), "an allocation during a stream capture");
  ++allocation_count;
  if (get_allocated_device_bytes() + bytes > memory_limit) return cudaErrorMemoryAllocation;
  const std::size_t page_bytes = round_up(bytes, kPageBytes);
  void* const mapping =
      mmap(nullptr, page_bytes + 2 * kPageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return cudaErrorMemoryAllocation;
  char* const pages = static_cast<char*>(mapping) + kPageBytes;
  mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
  std::memset(pages, 0xFF, page_bytes);
  if (type == cudaMemoryTypeDevice) mprotect(pages, page_bytes, PROT_NONE);
  char* const data = pages + page_bytes - bytes;  // as aligned as its elements are large
  get_live_allocations()[data] = {bytes, type, get_current_device(), pages, page_bytes};
  *result = data;
  return cudaSuccess;
}

cudaError_t release(void* data, cudaMemoryType type) {
  const auto runtime_lock = lock_runtime();
  if (data == nullptr) return cudaSuccess;
  const auto found = get_live_allocations().find(static_cast<char*>(data));
  expect(found != get_live_allocations().end() && found->second.type == type,
         "a free of what was not allocated");
  munmap(found->second.pages - kPageBytes, found->second.page_bytes + 2 * kPageBytes);
  get_live_allocations().erase(found);
  return cudaSuccess;
}

}  // namespace

void set_memory_access(int device_index, bool is_accessible) {
  for (const auto& [data, allocation] : get_live_allocations()) {
    if (allocation.type != cudaMemoryTypeDevice || allocation.device_index != device_index)
      continue;
    mprotect(allocation.pages, allocation.page_bytes,
             is_accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
}

cudaPointerAttributes get_pointer_attributes(const void* address) {
  const auto runtime_lock = lock_runtime();
  cudaPointerAttributes attributes{};
  if (const auto* allocation = find_allocation(address)) {
    attributes.type = allocation->second.type;
    attributes.device = allocation->second.device_index;
  }
  return attributes;
}

void expect_on_device(const void* address, std::size_t bytes) {
  const auto runtime_lock = lock_runtime();
  const auto* allocation = find_allocation(address);
  expect(
      allocation != nullptr && allocation->second.type == cudaMemoryTypeDevice &&
          static_cast<const char*>(address) + bytes <= allocation->first + allocation->second.bytes,
      "a range that is not within device memory");
}

void check_argument(const void* argument, std::size_t bytes) {
  for (std::size_t offset = 0; offset + sizeof(char*) <= bytes; offset += sizeof(char*)) {
    char* address = nullptr;
    std::memcpy(static_cast<void*>(&address), static_cast<const char*>(argument) + offset,
                sizeof(address));
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    // Low numbers are sizes, and two 32-bit fields seldom make an aligned address that is mapped.
    if (number >> 44 == 0 || number >> 48 != 0 || number % 4 != 0) continue;
    unsigned char resident = 0;
    const bool is_mapped = mincore(address - number % kPageBytes, 1, &resident) == 0;
    expect(!is_mapped || get_pointer_attributes(address).type == cudaMemoryTypeDevice,
           "a host pointer among a kernel's arguments");
  }
}

void limit_memory(std::size_t bytes) {
  memory_limit = bytes;
}

std::int64_t get_allocation_count() {
  return allocation_count;
}

std::size_t get_allocated_device_bytes() {
  const auto runtime_lock = lock_runtime();
  std::size_t bytes = 0;
  for (const auto& [data, allocation] : get_live_allocations()) {
    bytes += allocation.type == cudaMemoryTypeDevice ? allocation.bytes : 0;
  }
  return bytes;
}

}  // namespace emulator

cudaError_t cudaMalloc(void** result, std::size_t bytes) {
  return emulator::allocate(result, bytes, cudaMemoryTypeDevice);
}

cudaError_t cudaMallocHost(void** result, std::size_t bytes) {
  return emulator::allocate(result, bytes, cudaMemoryTypeHost);
}

// Neither waits for the work that uses the memory, which CUDA does not promise.

cudaError_t cudaFree(void* data) {
  return emulator::release(data, cudaMemoryTypeDevice);
}

cudaError_t cudaFreeHost(void* data) {
  return emulator::release(data, cudaMemoryTypeHost);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = emulator::memory_limit;
  *free = *total - emulator::get_allocated_device_bytes();
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  *attributes = emulator::get_pointer_attributes(address);
  return cudaSuccess;
}

// Pinned memory is read or written when the stream gets there. Other host memory is read at once,
// and a copy to it may be as late as the next synchronisation.
cudaError_t cudaMemcpyAsync(void* destination, const void* source, std::size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  emulator::expect(kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToHost,
                   "a kind of copy that the emulator does not support");
  const bool is_upload = kind == cudaMemcpyHostToDevice;
  emulator::expect_on_device(is_upload ? destination : source, bytes);
  if (is_upload && emulator::get_pointer_attributes(source).type != cudaMemoryTypeHost) {
    emulator::enqueue(stream,
                      [destination, copy = std::string(static_cast<const char*>(source), bytes)] {
                        std::memcpy(destination, copy.data(), copy.size());
                      });
  } else {
    emulator::enqueue(stream, [=] { std::memcpy(destination, source, bytes); });
  }
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t byte_count, cudaStream_t stream) {
  emulator::expect_on_device(address, byte_count);
  emulator::enqueue(stream, [=] { std::memset(address, value, byte_count); });
  return cudaSuccess;
}
