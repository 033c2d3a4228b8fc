// The CUDA emulator detects the faults that it is designed for.
#include "tests/cuda/emulator/device.hpp"

#include <algorithm>

#include "kernels/cuda/team.cuh"
#include "tests/cuda/support.hpp"

namespace sparsedoa::test {
namespace {

using kernels::launch;

enum class Barrier : std::uint8_t { none, warp, thread_block };

/// Each thread reads what thread `rank + shift` wrote, if there is one.
void shift_kernel(int shift, Barrier barrier, int* output) {
  auto* const shared = reinterpret_cast<int*>(kernels::shared_memory);
  const int rank = kernels::ThreadBlockTeam::rank();
  shared[rank] = rank;
  if (barrier == Barrier::warp) __syncwarp();
  if (barrier == Barrier::thread_block) __syncthreads();
  output[rank] = shared[std::clamp(rank + shift, 0, kernels::ThreadBlockTeam::size() - 1)];
}

int count_correct_devices(int shift, Barrier barrier) {
  constexpr int kThreadCount = 64;
  int correct_count = 0;
  for (int device_index = 0; device_index < emulator::kDeviceCount; ++device_index) {
    cudaSetDevice(device_index);
    const gpu::Stream stream;
    gpu::Buffer<int> output;
    launch(shift_kernel, {1, kThreadCount, kThreadCount * sizeof(int)}, stream, shift, barrier,
           output.reserve(kThreadCount));
    std::array<int, kThreadCount> values{};
    gpu::copy_to_host(values.data(), output.data(), sizeof(values), stream);
    stream.synchronize();
    correct_count += std::ranges::count(values, -1) == 0 ? 1 : 0;
  }
  return correct_count;
}

TEST(CudaEmulator, ExposesMissingBarrierOnOneDevice) {
  for (const int shift : {-1, 1}) {
    EXPECT_EQ(count_correct_devices(shift, Barrier::thread_block), 2);
    EXPECT_EQ(count_correct_devices(shift, Barrier::warp), 1);
    EXPECT_EQ(count_correct_devices(shift, Barrier::none), 1);
  }
}

void fill_kernel(int* output) {
  output[kernels::get_thread_index()] = 1;
}

TEST(CudaEmulator, AbortsOnInvalidMemoryAccess) {
  const gpu::Stream stream;
  const auto fill = [&](int* output) {
    launch(fill_kernel, kernels::make_per_thread_config(32), stream, output);
    stream.synchronize();
  };
  gpu::Buffer<int> buffer;
  EXPECT_DEATH(fill(buffer.reserve(31)), "");
  fill(buffer.reserve(32));
  EXPECT_DEATH(static_cast<void>(*static_cast<volatile int*>(buffer.data())), "");
#if __has_builtin(__builtin_clear_padding)
  std::array<int, 32> host_array{};
  EXPECT_DEATH(fill(host_array.data()), "a host pointer");
#endif
}

}  // namespace
}  // namespace sparsedoa::test
