// R for small arrays: a team shares a block along time, and each thread keeps all of R in
// registers. The choice of kernel does not depend on the block count, so neither do the results.
#include "kernels/cuda/covariance.hpp"

#include <cstdint>
#include <type_traits>

#include "kernels/covariance/covariance.hpp"
#include "kernels/cuda/team.cuh"

namespace sparsedoa::kernels {

/// Eight threads read 64 consecutive bytes of a row, which are two whole memory sectors.
using RegisterTeam = SubwarpTeam<8>;

__device__ inline bool vote_across_teams(RegisterTeam /*team*/, bool condition) {
  return __any_sync(kFullWarpMask, condition ? 1 : 0) != 0;
}

namespace {

constexpr int kMaxRegisterSensorCount = 8;
/// Longer blocks take a whole thread block, so that a small batch of them still has low latency.
constexpr int kMaxRegisterSnapshotCount = 512;
constexpr int kRegisterThreadBlockSize = 128;
constexpr int kTeamsPerThreadBlock = kRegisterThreadBlockSize / 8;

/// The type that loads a sample with one instruction.
template <class T>
using AlignedSample = std::conditional_t<std::is_same_v<T, float>, float2, double2>;

/// `kSize` is at least r.size; the additional rows repeat the last sensor.
template <int kSize, class T>
__device__ void correlate_in_registers(BlockSamples<T> samples, int snapshot_count, T scale,
                                       PackedHermitian<float> r) {
  // Snapshots that a thread loads before it uses the first, which keeps enough bytes in flight.
  constexpr int kLoadCount = 2 * sizeof(float) / sizeof(T);
  const RegisterTeam team;
  const Complex<T>* rows[kSize];
  SPARSEDOA_UNROLL
  for (int i = 0; i < kSize; ++i) rows[i] = samples.get_row(min(i, r.size - 1));

  float sums[kSize * kSize] = {};
  SPARSEDOA_UNROLL_BY(1)
  for (int first = team.rank(); first < snapshot_count; first += kLoadCount * team.size()) {
    AlignedSample<T> values[kLoadCount][kSize];
    SPARSEDOA_UNROLL
    for (int n = 0; n < kLoadCount; ++n) {
      const int t = first + n * team.size();
      const std::int64_t offset = t * samples.snapshot_stride;
      SPARSEDOA_UNROLL
      for (int i = 0; i < kSize; ++i) {
        values[n][i] = t < snapshot_count
                           ? __ldg(reinterpret_cast<const AlignedSample<T>*>(rows[i] + offset))
                           : AlignedSample<T>{};
      }
    }
    SPARSEDOA_UNROLL
    for (int n = 0; n < kLoadCount; ++n) {
      Complex<float> y[kSize];
      SPARSEDOA_UNROLL
      for (int i = 0; i < kSize; ++i) {
        y[i] = samples.scale_sample({values[n][i].x, values[n][i].y}, scale);
      }
      add_hermitian_product(y, sums);
    }
  }

  // Thread j keeps column j.
  SPARSEDOA_UNROLL
  for (int i = 0; i < kSize; ++i) {
    float row[8] = {};
    SPARSEDOA_UNROLL
    for (int j = 0; j < kSize; ++j) row[j] = sums[i * kSize + j];
    const float total = team.reduce_scatter(row);
    if (i < r.size && team.rank() < r.size) r.data[i * r.size + team.rank()] = total;
  }
  team.sync();
}

template <int kSize, class T>
__global__ void __launch_bounds__(kRegisterThreadBlockSize, kSize <= 6 ? 4 : 3)
    register_covariance_kernel(const ChannelPlan plan, const Snapshots input,
                               const Records records) {
  const int team_index = ThreadBlockTeam::rank() / RegisterTeam::size();
  const int block = get_thread_block_index() * kTeamsPerThreadBlock + team_index;
  const int last_block = static_cast<int>(input.blocks) - 1;
  const PackedHermitian<float> r{
      reinterpret_cast<float*>(shared_memory) + team_index * square(plan.sensor_count),
      plan.sensor_count};
  const auto correlate = [&](BlockSamples<T> samples, T scale) {
    correlate_in_registers<kSize>(samples, static_cast<int>(input.snapshots), scale, r);
  };
  store_covariance<T>(RegisterTeam{}, correlate, r, plan, input, records, min(block, last_block),
                      block > last_block);
}

template <class T>
void launch_with_precision(const ChannelPlan& plan, const Snapshots& input, const Records& records,
                           cudaStream_t stream) {
  const int sensor_count = plan.sensor_count;
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(input.data) % sizeof(Complex<T>) == 0;
  if (sensor_count > kMaxRegisterSensorCount || !is_aligned ||
      (!input.is_covariance && input.snapshots > kMaxRegisterSnapshotCount)) {
    return launch_staging_covariance(plan, input, records, stream);
  }
  launch(sensor_count <= 4   ? register_covariance_kernel<4, T>
         : sensor_count <= 6 ? register_covariance_kernel<6, T>
                             : register_covariance_kernel<kMaxRegisterSensorCount, T>,
         {divide_round_up(static_cast<int>(input.blocks), kTeamsPerThreadBlock),
          kRegisterThreadBlockSize, kTeamsPerThreadBlock * square(sensor_count) * sizeof(float)},
         stream, plan, input, records);
}

}  // namespace

void check_kernels_load() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes,
                              reinterpret_cast<const void*>(&register_covariance_kernel<4, float>)),
        "load the kernels");
}

void launch_covariance(const ChannelPlan& plan, const Snapshots& input, const Records& records,
                       cudaStream_t stream) {
  if (input.precision == Precision::complex64) {
    launch_with_precision<float>(plan, input, records, stream);
  } else {
    launch_with_precision<double>(plan, input, records, stream);
  }
}

}  // namespace sparsedoa::kernels
