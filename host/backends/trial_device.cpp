#include "host/backends/trial_device.hpp"

#include <cstring>
#include <ctime>
#include <stdexcept>
#include <vector>

#include "host/backends/device.hpp"
#include "host/simulate/scene.hpp"

namespace sparsedoa {
namespace {

class CpuTrials final : public TrialDevice {
 public:
  Memory get_memory_space() const override { return Memory::host; }

  void* allocate_buffer(std::size_t byte_count, const void* contents) override {
    std::byte* data = buffers_.emplace_back(byte_count).data();
    if (contents != nullptr) std::memcpy(data, contents, byte_count);
    return data;
  }

  void draw_batch(const kernels::SceneModel& scene, std::int64_t first, std::int64_t trial_count,
                  const kernels::TrialBuffers& output) override {
    draw_trials(scene, first, trial_count, output, 1);
  }

  void score_batch(const kernels::ScoredBatch& batch, std::int64_t trial_count,
                   double* sums) override {
    for (std::int64_t trial = 0; trial < trial_count; ++trial)
      kernels::score_trial(batch, trial, sums);
  }

  /// The thread's own time, which other work on the machine does not add to.
  double read_clock_seconds() override {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
  }

 private:
  std::vector<std::vector<std::byte>> buffers_;
};

}  // namespace

std::unique_ptr<TrialDevice> make_trial_device(const DeviceId& device) {
  if (device.kind != DeviceKind::cuda) return std::make_unique<CpuTrials>();
  return load_cuda_module().make_trial_device(device.gpu_index.value_or(0));
}

}  // namespace sparsedoa
