#include "host/cuda/trials.hpp"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "host/cuda/resources.hpp"
#include "kernels/cuda/launch_config.hpp"
#include "kernels/cuda/trials.hpp"

namespace sparsedoa::gpu {
namespace {

constexpr std::size_t kWarpsPerMultiprocessor = 16;
constexpr std::size_t kMaxWorkspaceBytes = 256 << 20;

class CudaTrials final : public TrialDevice {
 public:
  explicit CudaTrials(GpuProperties properties) : properties_(std::move(properties)) {}

  Memory get_memory_space() const override { return Memory::device; }

  void* allocate_buffer(std::size_t byte_count, const void* contents) override {
    const DeviceGuard guard(properties_.index);
    std::byte* const data = buffers_.emplace_back().reserve(byte_count);
    if (contents != nullptr) copy_to_device(data, contents, byte_count, nullptr);
    synchronize_stream();
    return data;
  }

  void draw_batch(const kernels::SceneModel& scene, std::int64_t first_trial,
                  std::int64_t trial_count, const kernels::TrialBuffers& output) override {
    const DeviceGuard guard(properties_.index);
    const std::size_t size = kernels::get_draw_workspace_size(scene);
    std::size_t warp_count = (trial_count + kernels::kWarp - 1) / kernels::kWarp;
    if (size > 0) {
      warp_count = std::min({warp_count, kWarpsPerMultiprocessor * properties_.multiprocessor_count,
                             kMaxWorkspaceBytes / (size * sizeof(float))});
    }
    kernels::launch_draw(
        scene, first_trial, trial_count, output,
        {workspace_.reserve(warp_count * size), size, static_cast<int>(warp_count)}, nullptr);
  }

  void score_batch(const kernels::ScoredBatch& batch, std::int64_t trial_count,
                   double* sums) override {
    const DeviceGuard guard(properties_.index);
    const std::size_t sum_count = kernels::TrialSums::get_size(batch.source_count);
    double* const host_sums = host_sums_.reserve(sum_count);
    double* const device_sums = device_sums_.reserve(kernels::get_score_buffer_size(batch));
    kernels::launch_score(batch, trial_count, device_sums, nullptr);
    copy_to_host(host_sums, device_sums, sum_count * sizeof(double), nullptr);
    synchronize_stream();
    for (std::size_t i = 0; i < sum_count; ++i) sums[i] += host_sums[i];
  }

  double read_clock_seconds() override {
    const DeviceGuard guard(properties_.index);
    synchronize_stream();
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
  }

 private:
  static void synchronize_stream() {
    check(cudaStreamSynchronize(nullptr), "synchronize a stream");
  }

  GpuProperties properties_;
  std::vector<Buffer<std::byte>> buffers_;
  Buffer<float> workspace_;
  Buffer<double> device_sums_;
  PinnedBuffer<double> host_sums_;
};

}  // namespace

std::unique_ptr<TrialDevice> make_trial_device(const GpuProperties& properties) {
  return std::make_unique<CudaTrials>(properties);
}

}  // namespace sparsedoa::gpu
