#include "kernels/cpu/covariance.hpp"

#include "kernels/cpu/correlators.hpp"
#include "kernels/math/team.hpp"

namespace sparsedoa::kernels {
namespace {

constexpr int kMaxPrefetchedSampleCount = 16 << 10;

struct CovarianceWorkspace {
  CovarianceWorkspace(int sensor_count, ScratchAllocator& allocator)
      : time_correlator(sensor_count, allocator),
        sensor_correlator(sensor_count, allocator),
        r{reinterpret_cast<float*>(
              allocator.allocate<Floats>(get_vector_count(square(sensor_count)) + 1)),
          sensor_count} {}

  TimeCorrelator time_correlator;
  SensorCorrelator sensor_correlator;
  PackedHermitian<float> r;
};

template <class T>
void store_covariances(const ChannelPlan& plan, const Snapshots& input, const Records& records,
                       const CovarianceWorkspace& workspace) {
  const bool has_sensor_lanes = workspace.sensor_correlator.is_faster(input.snapshots);
  if (has_sensor_lanes) {
    workspace.sensor_correlator.initialize();
  } else {
    workspace.time_correlator.initialize();
  }
  // Only contiguous blocks that fit the cache are prefetched.
  const bool is_prefetched = input.block_stride == input.sensors * input.snapshots &&
                             input.block_stride <= kMaxPrefetchedSampleCount;
  const std::size_t block_bytes = is_prefetched ? input.block_stride * sizeof(Complex<T>) : 0;
  const auto correlate = [&](BlockSamples<T> samples, T scale) {
    if (has_sensor_lanes) {
      workspace.sensor_correlator.correlate(samples, static_cast<int>(input.snapshots), scale,
                                            workspace.r.data);
    } else {
      const auto next_block = reinterpret_cast<std::uintptr_t>(samples.data) + block_bytes;
      workspace.time_correlator.correlate(samples, input.snapshots, scale,
                                          {next_block, next_block + block_bytes}, workspace.r.data);
    }
  };
  for (int block = 0; block < input.blocks; ++block) {
    store_covariance<T>(SerialTeam{}, correlate, workspace.r, plan, input, records, block);
  }
}

}  // namespace

template <Isa>
std::size_t get_covariance_scratch_bytes(int sensor_count) {
  ScratchAllocator allocator;
  const CovarianceWorkspace workspace(sensor_count, allocator);
  return allocator.get_byte_count();
}

template <Isa>
void compute_covariances(const ChannelPlan& plan, const Snapshots& input, const Records& records,
                         void* scratch) {
  [[maybe_unused]] const FlushDenormals flush_denormals;
  ScratchAllocator allocator(scratch);
  const CovarianceWorkspace workspace(plan.sensor_count, allocator);
  if (input.precision == Precision::complex64) {
    store_covariances<float>(plan, input, records, workspace);
  } else {
    store_covariances<double>(plan, input, records, workspace);
  }
}

template std::size_t get_covariance_scratch_bytes<kIsa>(int);
template void compute_covariances<kIsa>(const ChannelPlan&, const Snapshots&, const Records&,
                                        void*);

}  // namespace sparsedoa::kernels
