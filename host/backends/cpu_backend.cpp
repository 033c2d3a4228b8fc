#include "host/backends/cpu_backend.hpp"

#include <algorithm>

#include "host/backends/cpu_workspace.hpp"
#include "host/backends/device.hpp"
#include "host/plan/pipeline_tables.hpp"
#include "host/support/parallel.hpp"
#include "host/support/require.hpp"

namespace sparsedoa {
namespace {

// A chunk is large, so that the few blocks which need the search still fill whole vectors.
constexpr std::int64_t kChunkBlocks = 4096;
constexpr std::int64_t kChunkBytes = 16 << 20;
/// A stop request is polled between chunks, so the time to read one is bounded too.
constexpr std::int64_t kChunkSamples = 1 << 25;
constexpr std::int64_t kWidestVector = 16;

std::int64_t divide_round_up(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Problem& problem, kernels::Isa isa)
      : isa_(isa),
        kernels_(kernels::dispatch_isa(
            isa, [](auto set) { return kernels::get_chunk_kernels<set()>(); })),
        tables_(problem),
        pipeline_(tables_.get_pipeline()),
        scratch_bytes_(kernels_.get_scratch_bytes(pipeline_)),
        workers_(problem.threads) {}

  std::string name() const override {
    return std::format("{}, {} thread{}", get_device_name(isa_), workers_.size(),
                       workers_.size() == 1 ? "" : "s");
  }

  void estimate(const Snapshots& input, const ResultView& output, void* /*stream*/,
                const std::stop_token& stop_token) override {
    require(input.memory == Memory::host && output.memory == Memory::host,
            "the data are in GPU memory, but this estimator runs on the CPU");
    const kernels::Pipeline pipeline = adapt_pipeline(pipeline_, input.snapshots);
    const std::int64_t size = get_chunk_size(input);
    const auto run = [&](std::int64_t index, int worker) {
      const std::int64_t first = index * size;
      kernels::Chunk chunk = workers_[worker].make_chunk(
          pipeline, scratch_bytes_, input.slice(first, std::min(size, input.blocks - first)),
          output.slice(first));
      for (const kernels::Stage stage : kernels::kStages) {
        kernels_.run_stage(stage, pipeline, chunk, stop_token);
        throw_if_cancelled(stop_token);
      }
    };
    parallel_for(divide_round_up(input.blocks, size), static_cast<int>(workers_.size()),
                 std::ref(run));
  }

 private:
  /// Whole vectors, in equal chunks whose number is a multiple of the threads'.
  std::int64_t get_chunk_size(const Snapshots& input) const {
    const std::int64_t threads = std::ssize(workers_);
    const std::int64_t column_count = input.is_covariance ? input.sensors : input.snapshots;
    const std::int64_t max_size =
        std::min({kChunkBlocks, kChunkBytes / (4 * input.sensors * input.sensors),
                  1 + kChunkSamples / (input.sensors * column_count)});
    const std::int64_t chunks = threads * divide_round_up(input.blocks, threads * max_size);
    return kWidestVector * divide_round_up(input.blocks, chunks * kWidestVector);
  }

  kernels::Isa isa_;
  kernels::ChunkKernels kernels_;
  PipelineTables tables_;
  kernels::Pipeline pipeline_;
  std::size_t scratch_bytes_;
  std::vector<CpuWorkspace> workers_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Problem& problem, kernels::Isa isa) {
  return std::make_unique<CpuBackend>(problem, isa);
}

}  // namespace sparsedoa
