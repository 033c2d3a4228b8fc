// Allocations, synchronizations and device selection, which only the emulator can observe.
#include <algorithm>

#include "bench/gpu/graph.hpp"
#include "host/engine/backend_selector.hpp"
#include "tests/cuda/emulator/graphs.hpp"
#include "tests/cuda/emulator/machine.hpp"
#include "tests/cuda/support.hpp"

namespace sparsedoa::test {
namespace {

class CudaResources : public testing::Test {
 protected:
  CudaResources() {
    cudaSetDevice(0);
    device_input = upload_samples(data, samples, nullptr);
    cudaDeviceSynchronize();
  }
  ~CudaResources() override { emulator::limit_memory(emulator::kMemoryBytes); }

  Simulation data = simulate(kPaperArray, kPaperScene, 40, 1);
  gpu::Buffer<std::complex<float>> samples;
  Snapshots device_input;
};

TEST_F(CudaResources, ASmallerCallAllocatesNothing) {
  BackendHarness backend(kPaperArray, {.sources = 3}, 0, make_small_batch_tuning());
  backend.estimate(data.view());
  const std::int64_t allocation_count = emulator::get_allocation_count();
  for (const int count : {40, 33, 14, 1}) backend.estimate(data.view().slice(0, count));
  EXPECT_EQ(emulator::get_allocation_count(), allocation_count);
}

TEST_F(CudaResources, MemoryStaysWithinItsBudgetAndIsReleased) {
  data = simulate(kPaperArray, {.angles_deg = {5}, .snapshots = 4000}, 80, 2);
  constexpr std::size_t kBudget = 6 << 20;
  ASSERT_GT(data.samples.size() * sizeof(data.samples[0]), 2 * kBudget);
  const std::size_t initial_bytes = emulator::get_allocated_device_bytes();
  {
    BackendHarness backend(kPaperArray, {.sources = 1}, 0,
                           {.stream_count = 2, .memory_bytes = kBudget});
    EXPECT_EQ(backend.estimate(data.view()).count, std::vector(80, 1));
    EXPECT_LE(emulator::get_allocated_device_bytes() - initial_bytes, kBudget);
  }
  EXPECT_EQ(emulator::get_allocated_device_bytes(), initial_bytes);
}

TEST_F(CudaResources, ACallInDeviceMemoryNeverSynchronizes) {
  for (const GpuTuning& tuning : {GpuTuning{}, make_small_batch_tuning()}) {
    const gpu::Stream stream;
    BackendHarness backend(kPaperArray, {.sources = 3}, 0, tuning);
    const DeviceResult result(backend.allocate_result(12));
    const auto run_call = [&] {
      backend.estimate(device_input.slice(0, 12), result.get_view(), stream);
    };
    run_call();
    stream.synchronize();
    run_call();
    const std::int64_t launch_count = emulator::get_queued_work_count();
    run_call();
    EXPECT_GT(launch_count, 0);
    EXPECT_EQ(emulator::get_queued_work_count(), 2 * launch_count);
    stream.synchronize();
    EXPECT_EQ(emulator::get_queued_work_count(), 0);
  }
}

TEST_F(CudaResources, ASmallCallWithHostResultsSynchronizesOnce) {
  BackendHarness backend(kPaperArray, {.sources = 3}, 0);
  gpu::PinnedBuffer<std::complex<float>> pinned;
  std::ranges::copy(data.samples, pinned.reserve(data.samples.size()));
  backend.estimate(data.view().slice(0, 4));
  for (const Snapshots& input :
       {data.view(), Snapshots::samples(pinned.data(), 40, 6, 60), device_input}) {
    const std::int64_t initial_count = emulator::get_blocking_synchronization_count();
    EXPECT_EQ(backend.estimate(input.slice(0, 4)).count, std::vector(4, 3));
    EXPECT_EQ(emulator::get_blocking_synchronization_count(), initial_count + 1);
  }
}

TEST_F(CudaResources, CallsOnDifferentStreamsRunInOrder) {
  BackendHarness backend(kPaperArray, {.sources = 3}, 0);
  const DeviceResult result(backend.allocate_result(2));
  const std::array<gpu::Stream, 2> streams;
  for (const gpu::Stream& stream : streams) {
    backend.estimate(device_input.slice(0, 2), result.get_view(), stream);
  }
  streams[1].synchronize();
  EXPECT_EQ(emulator::get_queued_work_count(), 0);
}

TEST_F(CudaResources, ACaptureReusesOnlyTheBuffersOfDestroyedGraphs) {
  BackendHarness backend(kPaperArray, {.sources = 3}, 0);
  const DeviceResult result(backend.allocate_result(40));
  const gpu::Stream stream;
  const auto count_capture_allocations = [&] {
    const std::int64_t initial_count = emulator::get_allocation_count();
    const bench::Graph graph(stream,
                             [&] { backend.estimate(device_input, result.get_view(), stream); });
    return emulator::get_allocation_count() - initial_count;
  };
  EXPECT_GT(count_capture_allocations(), 0);
  EXPECT_EQ(count_capture_allocations(), 0);
  const bench::Graph graph(stream,
                           [&] { backend.estimate(device_input, result.get_view(), stream); });
  EXPECT_GT(count_capture_allocations(), 0);
}

TEST_F(CudaResources, KeepsTheCurrentDeviceAndRejectsAnothersMemory) {
  Estimator estimator(kPaperArray, {.sources = 3, .device = "cuda:1:cusolver"});
  EXPECT_TRUE(estimator.backend().starts_with("cuda:1:cusolver, ")) << estimator.backend();
  EXPECT_EQ(estimator.estimate(data.view().slice(0, 1)).count[0], 3);
  EXPECT_EQ(emulator::get_current_device(), 0);
  expect_input_error([&] { estimator.estimate(device_input); },
                     "the input is on GPU 0, but this call runs on GPU 1");
}

TEST_F(CudaResources, RecoversAfterRunningOutOfMemory) {
  Estimator estimator(kPaperArray, {.sources = 3, .device = "cuda"});
  emulator::limit_memory(emulator::get_allocated_device_bytes() + 100);
  EXPECT_THROW(estimator.estimate(data.view().slice(0, 3)), std::runtime_error);
  emulator::limit_memory(emulator::kMemoryBytes);
  EXPECT_EQ(estimator.estimate(data.view().slice(0, 3)).count, std::vector(3, 3));
}

TEST_F(CudaResources, AutoSelectsTheDeviceForEachCall) {
  Estimator estimator(kPaperArray, {.sources = 3});
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  const auto select_gpu = [&](const Snapshots& input) {
    EXPECT_EQ(estimator.estimate(input.slice(0, 2)).count, std::vector(2, 3));
    return estimator.get_gpu_index();
  };
  EXPECT_EQ(select_gpu(data.view()), std::nullopt);
  EXPECT_EQ(select_gpu(device_input), 0);
  EXPECT_EQ(select_gpu(data.view()), std::nullopt);
  EXPECT_EQ(estimator.get_fallback_reason(), "");
}

// The selector decides from the sizes alone, so these blocks are never read.
TEST_F(CudaResources, AutoSelectsTheGpuForLargeHostInputAndReportsAFallback) {
  const Problem problem(kPaperArray, {.sources = 3, .threads = 1});
  const auto select_gpu = [&](BackendSelector& selector, std::int64_t block_count) {
    selector.select_backend(data.view().slice(0, block_count), {}, nullptr);
    return selector.get_gpu_index();
  };
  BackendSelector selector(problem);
  EXPECT_EQ(select_gpu(selector, 10'000), std::nullopt) << "starting the GPU takes longer";
  EXPECT_EQ(select_gpu(selector, 10'000'000), 0);
  EXPECT_EQ(select_gpu(selector, 10'000), 0);
  EXPECT_EQ(select_gpu(selector, 10), std::nullopt);

  emulator::limit_memory(emulator::get_allocated_device_bytes());
  BackendSelector failing_selector(problem);
  EXPECT_EQ(select_gpu(failing_selector, 10'000'000), std::nullopt);
  EXPECT_TRUE(failing_selector.get_fallback_reason().contains("out of memory"));
  EXPECT_THROW(failing_selector.select_backend(device_input, {}, nullptr), std::runtime_error);
}

}  // namespace
}  // namespace sparsedoa::test
