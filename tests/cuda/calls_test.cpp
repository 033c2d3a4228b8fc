// Batching, memory spaces, stream order and graph capture of calls on a GPU.
#include <algorithm>
#include <format>

#include "bench/gpu/graph.hpp"
#include "tests/cuda/support.hpp"

namespace sparsedoa::test {
namespace {

using CudaCalls = GpuTest;

const Options kOptions{.sources = 3, .threads = 2};

int count_errors(const Simulation& data, const Result& result, const Options& options = kOptions) {
  return count_differing_blocks(estimate_on_cpu(kPaperArray, options, data.view()), result);
}

TEST_P(CudaCalls, SplitsACallIntoBatches) {
  const Simulation data = simulate(kPaperArray, kPaperScene, 45, 4);
  for (const GpuTuning& tuning : {make_small_batch_tuning(), GpuTuning{.memory_bytes = 1}}) {
    BackendHarness backend(kPaperArray, kOptions, device_index, tuning);
    EXPECT_EQ(count_errors(data, backend.estimate(data.view())), 0);
  }
}

TEST_P(CudaCalls, ReadsHostInputOfAnyLayout) {
  constexpr std::int64_t kBlockCount = 25;
  const Simulation data = simulate(kPaperArray, kPaperScene, kBlockCount, 5);
  const Result expected = estimate_on_cpu(kPaperArray, kOptions, data.view());
  BackendHarness backend(kPaperArray, kOptions, device_index, make_small_batch_tuning());

  const auto check_layouts = [&]<class T>(std::complex<T>* memory) {
    // The offset of the first sample, then the strides of blocks, sensors and snapshots.
    const std::array<std::int64_t, 4> layouts[] = {{0, 360, 60, 1},
                                                   {0, 360, 1, 6},
                                                   {kBlockCount * 360 - 1, -360, -60, -1},
                                                   {0, 60, kBlockCount * 60, 1},
                                                   {1, 720, 120, 2}};
    for (const auto [offset, block, sensor, snapshot] : layouts) {
      for (std::int64_t i = 0; i < kBlockCount * 360; ++i) {
        memory[offset + i / 360 * block + i / 60 % 6 * sensor + i % 60 * snapshot] =
            data.samples[i];
      }
      Snapshots view = Snapshots::samples(memory + offset, kBlockCount, 6, 60);
      view.block_stride = block;
      view.sensor_stride = sensor;
      view.snapshot_stride = snapshot;
      EXPECT_EQ(count_differing_blocks(expected, backend.estimate(view)), 0)
          << block << " " << sensor;
    }
  };
  constexpr std::size_t kCapacity = kBlockCount * 720;
  check_layouts(std::vector<std::complex<float>>(kCapacity).data());
  check_layouts(std::vector<std::complex<double>>(kCapacity).data());
  check_layouts(gpu::PinnedBuffer<std::complex<float>>().reserve(kCapacity));
  check_layouts(gpu::PinnedBuffer<std::complex<double>>().reserve(kCapacity));
}

// Oversampled blocks fail their first fit, so the search reads their samples again.
TEST_P(CudaCalls, ResultsDoNotDependOnTheMemorySpace) {
  Scene scene = kPaperScene;
  scene.oversampling = 3;
  const Simulation data = simulate(kPaperArray, scene, 14, 11);
  BackendHarness backend(kPaperArray, {.threads = 2}, device_index, make_small_batch_tuning());
  const gpu::Stream stream;
  gpu::Buffer<std::complex<float>> samples;
  gpu::PinnedBuffer<std::complex<float>> pinned;
  std::ranges::copy(data.samples, pinned.reserve(data.samples.size()));
  const Snapshots device_input = upload_samples(data, samples, stream);
  stream.synchronize();

  const Result expected = backend.estimate(device_input);
  for (const Snapshots& input : {data.view(), Snapshots::samples(pinned.data(), 14, 6, 60)}) {
    EXPECT_EQ(count_differing_blocks(expected, backend.estimate(input)), 0);
  }
}

TEST_P(CudaCalls, FollowsTheOrderOfTheCallersStream) {
  for (const GpuTuning& tuning : {GpuTuning{}, make_small_batch_tuning()}) {
    BackendHarness backend(kPaperArray, kOptions, device_index, tuning);
    const gpu::Stream stream;
    gpu::Buffer<std::complex<float>> samples;
    DeviceResult result(backend.allocate_result(24));
    for (const int seed : {6, 7}) {  // the second call allocates nothing, so it never synchronizes
      const Simulation data = simulate(kPaperArray, kPaperScene, 24, seed);
      const Snapshots input = upload_samples(data, samples, stream);
      backend.estimate(input, result.get_view(), stream);
      EXPECT_EQ(count_errors(data, result.download(stream)), 0);
      EXPECT_EQ(count_errors(data, backend.estimate(input)), 0);
    }
  }
}

TEST_P(CudaCalls, ReadsHostInputAfterEarlierWorkOnTheStream) {
  const Simulation data = simulate(kPaperArray, kPaperScene, 6, 12);
  BackendHarness backend(kPaperArray, kOptions, device_index);
  backend.estimate(data.view());
  const gpu::Stream stream;
  gpu::Buffer<std::complex<float>> samples;
  gpu::PinnedBuffer<std::complex<float>> pinned;
  std::fill_n(pinned.reserve(data.samples.size()), data.samples.size(), 0);
  gpu::copy_to_host(pinned.data(), upload_samples(data, samples, stream).data,
                    data.samples.size() * sizeof(data.samples[0]), stream);
  // Every second block: the gaps make the CPU read the input.
  Snapshots input = Snapshots::samples(pinned.data(), 3, 6, 60);
  input.block_stride *= 2;
  Result result = backend.allocate_result(3);
  backend.estimate(input, result.view(), stream);
  EXPECT_EQ(result.count, std::vector(3, 3));
}

TEST_P(CudaCalls, ReleasesPinnedInputBeforeReturning) {
  for (const GpuTuning& tuning : {GpuTuning{}, make_small_batch_tuning()}) {
    BackendHarness backend(kPaperArray, kOptions, device_index, tuning);
    const gpu::Stream stream;
    gpu::PinnedBuffer<std::complex<float>> pinned;
    DeviceResult result(backend.allocate_result(18));
    for (const int seed : {8, 9}) {
      const Simulation data = simulate(kPaperArray, kPaperScene, 18, seed);
      std::ranges::copy(data.samples, pinned.reserve(data.samples.size()));
      backend.estimate(Snapshots::samples(pinned.data(), 18, 6, 60), result.get_view(), stream);
      std::fill_n(pinned.data(), data.samples.size(), 0);
      EXPECT_EQ(count_errors(data, result.download(stream)), 0);
    }
  }
}

// The capture is the estimator's first call, and a larger call precedes the second launch.
TEST_P(CudaCalls, ACapturedCallCanBeReplayedOnNewSamples) {
  const Options network_options{.sources = 3, .refine = false, .weights = Weights::untrained(2)};
  for (const auto& [name, base_options] :
       {std::pair(std::string("auto"), kOptions),
        std::pair(std::format("cuda:{}:fused", device_index), network_options)}) {
    Options options = base_options;
    options.device = name;
    Estimator estimator(kPaperArray, options);
    const gpu::Stream stream;
    gpu::Buffer<std::complex<float>> samples;
    const Snapshots input = Snapshots::samples(samples.reserve(5 * 360), 5, 6, 60, Memory::device);
    DeviceResult result(Result(5, 3));
    const bench::Graph graph(stream, [&] { estimator.estimate(input, result.get_view(), stream); });
    EXPECT_EQ(estimator.get_gpu_index(), device_index);

    for (const int seed : {13, 14}) {
      const Simulation data = simulate(kPaperArray, kPaperScene, 5, seed);
      upload_samples(data, samples, stream);
      graph.launch(stream);
      EXPECT_EQ(count_errors(data, result.download(stream), options), 0) << name;
      gpu::Buffer<std::complex<float>> more_samples;
      const Simulation more_data = simulate(kPaperArray, kPaperScene, 9, seed);
      const Snapshots more_input = upload_samples(more_data, more_samples, stream);
      stream.synchronize();
      EXPECT_EQ(count_errors(more_data, estimator.estimate(more_input), options), 0) << name;
    }
  }
}

TEST_P(CudaCalls, RejectsHostMemoryDuringACapture) {
  const Simulation data = simulate(kPaperArray, kPaperScene, 2, 15);
  BackendHarness backend(kPaperArray, kOptions, device_index);
  Result result = backend.allocate_result(2);
  const gpu::Stream stream;
  const bench::Graph graph(stream, [&] {
    expect_input_error([&] { backend.estimate(data.view(), result.view(), stream); },
                       "captured into a CUDA graph");
  });
}

TEST_P(CudaCalls, RejectsAWrongMemorySpace) {
  const Simulation data = simulate(kPaperArray, kPaperScene, 2, 10);
  BackendHarness backend(kPaperArray, kOptions, device_index);
  gpu::Buffer<std::complex<float>> samples;
  const gpu::Stream stream;
  Snapshots input = upload_samples(data, samples, stream);
  stream.synchronize();

  Result result = backend.allocate_result(2);
  ResultView output = result.view();
  output.memory = Memory::device;
  expect_input_error([&] { backend.estimate(input, output); },
                     "the output is marked as device memory, but is in host memory");
  input.memory = Memory::host;
  expect_input_error([&] { backend.estimate(input); },
                     "the input is marked as host memory, but is in device memory");
  input = data.view();
  input.memory = Memory::device;
  expect_input_error([&] { backend.estimate(input); },
                     "the input is marked as device memory, but is in host memory");
  EXPECT_EQ(backend.estimate(data.view()).count, std::vector({3, 3}));
}

TEST_P(CudaCalls, StaysUsableAfterACancelledCall) {
  const Simulation data = simulate(kPaperArray, kPaperScene, 40, 16);
  std::stop_source source;
  GpuTuning tuning = make_small_batch_tuning();
  tuning.after_stage = [&](std::string_view, void*) { source.request_stop(); };
  const Problem problem(kPaperArray, kOptions);
  const auto backend = load_cuda_module().make_backend(problem, device_index, tuning);
  EXPECT_THROW(backend->estimate(data.view(), Result(40, 3).view(), nullptr, source.get_token()),
               CancelledError);
  Result result(40, 3);
  backend->estimate(data.view(), result.view(), nullptr, {});
  EXPECT_EQ(count_errors(data, result), 0);
}

INSTANTIATE_TEST_SUITE_P(Gpu, CudaCalls, testing::ValuesIn(list_gpu_indices()));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(CudaCalls);

}  // namespace
}  // namespace sparsedoa::test
