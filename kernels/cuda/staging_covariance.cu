// R for any size: a thread block copies a span of snapshots to shared memory, and a few threads
// share each tile of R along time.
#include <cstdint>

#include "kernels/covariance/covariance.hpp"
#include "kernels/cuda/covariance.hpp"
#include "kernels/cuda/team.cuh"
#include "kernels/math/scratch.hpp"

namespace sparsedoa::kernels {
namespace {

constexpr int kTileSize = 4;
constexpr int kMaxSpanLength = 512;
/// A larger R is accumulated in its record, in global memory.
constexpr int kMaxSharedSensorCount = 64;

struct StagingConfig {
  int span_length;  ///< A multiple of 4, so that a stride of one more has no bank conflicts.
  int tile_count;
  int threads_per_tile;  ///< A power of two, up to `kWarp`.
};

struct StagingWorkspace {
  SPARSEDOA_INLINE StagingWorkspace(int sensor_count, int span_length, ScratchAllocator& allocator)
      : team{{}, allocator.allocate<double>(kMaxThreadBlockSize / kWarp)},
        span(allocator.allocate<float2>(sensor_count * (span_length + 1))),
        r(allocator.allocate<float>(sensor_count <= kMaxSharedSensorCount ? square(sensor_count)
                                                                          : 0)) {}

  ReducingThreadBlockTeam team;
  float2* span;  ///< [sensor][snapshot]
  float* r;
};

/// Consecutive threads read along the input's axis with the smaller stride.
template <class T>
__device__ void stage_span(BlockSamples<T> samples, int sensor_count, std::int64_t first,
                           int length, T scale, float2* span, int span_stride) {
  constexpr int kLoadCount = 8;
  const ThreadBlockTeam team;
  const bool is_time_contiguous = max(samples.snapshot_stride, -samples.snapshot_stride) <
                                  max(samples.sensor_stride, -samples.sensor_stride);
  const int inner_count = is_time_contiguous ? length : sensor_count;
  const float inverse_inner_count = 1 / static_cast<float>(inner_count);
  const int sample_count = sensor_count * length;
  for (int base = team.rank(); base < sample_count; base += kLoadCount * team.size()) {
    Complex<T> values[kLoadCount];
    int destinations[kLoadCount];
    SPARSEDOA_UNROLL
    for (int n = 0; n < kLoadCount; ++n) {
      const int index = min(base + n * team.size(), sample_count - 1);
      // Exact for indices this small, and faster than an integer division.
      const int outer = static_cast<int>((static_cast<float>(index) + 0.5F) * inverse_inner_count);
      const int inner = index - outer * inner_count;
      const int sensor = is_time_contiguous ? outer : inner;
      const int t = is_time_contiguous ? inner : outer;
      values[n] = samples(sensor, first + t);
      destinations[n] = sensor * span_stride + t;
    }
    SPARSEDOA_UNROLL
    for (int n = 0; n < kLoadCount; ++n) {
      const Complex<float> y = samples.scale_sample(values[n], scale);
      if (base + n * team.size() < sample_count) span[destinations[n]] = {y.re, y.im};
    }
  }
  team.sync();
}

__device__ void accumulate_span(const StagingConfig& config, const float2* span, int length,
                                bool is_first_span, PackedHermitian<float> r) {
  const ThreadBlockTeam team;
  const int rank = team.rank() & (config.threads_per_tile - 1);
  const int tiles_per_pass = team.size() / config.threads_per_tile;
  for (int first_tile = 0; first_tile < config.tile_count; first_tile += tiles_per_pass) {
    const int tile = first_tile + team.rank() / config.threads_per_tile;
    const int tile_row = static_cast<int>((sqrt(8 * static_cast<float>(tile) + 2) - 1) / 2);
    const int first_row = kTileSize * tile_row;
    const int first_column = kTileSize * (tile - tile_row * (tile_row + 1) / 2);
    const auto load = [&](int sensor, int t) {
      const float2 y = span[min(sensor, r.size - 1) * (config.span_length + 1) + t];
      return Complex<float>{y.x, y.y};
    };
    Complex<float> sums[kTileSize * kTileSize] = {};
    SPARSEDOA_UNROLL_BY(2)
    for (int t = rank; t < (tile < config.tile_count ? length : 0); t += config.threads_per_tile) {
      Complex<float> rows[kTileSize];
      Complex<float> columns[kTileSize];
      SPARSEDOA_UNROLL
      for (int n = 0; n < kTileSize; ++n) {
        rows[n] = load(first_row + n, t);
        columns[n] = load(first_column + n, t);
      }
      add_outer_product(rows, columns, sums);
    }

    // Each of four consecutive threads keeps one column of the tile.
    SPARSEDOA_UNROLL
    for (int n = 0; n < kTileSize; ++n) {
      const Complex<float>* const row = sums + n * kTileSize;
      float re[] = {row[0].re, row[1].re, row[2].re, row[3].re};
      float im[] = {row[0].im, row[1].im, row[2].im, row[3].im};
      Complex<float> total{SubwarpTeam<kTileSize>::reduce_scatter(re),
                           SubwarpTeam<kTileSize>::reduce_scatter(im)};
      for (int step = kTileSize; step < config.threads_per_tile; step *= 2) {
        total = total + Complex<float>{WarpTeam::exchange(total.re, step),
                                       WarpTeam::exchange(total.im, step)};
      }
      const int i = first_row + n;
      const int j = first_column + rank;
      if (rank < kTileSize && j <= i && i < r.size) {
        r.set(i, j, is_first_span ? total : total + r(i, j));
      }
    }
  }
  team.sync();
}

template <class T>
__global__ void __launch_bounds__(kMaxThreadBlockSize, 3)
    staging_covariance_kernel(const ChannelPlan plan, const Snapshots input, const Records records,
                              const StagingConfig config) {
  const int block = get_thread_block_index();
  ScratchAllocator allocator(shared_memory);
  const StagingWorkspace workspace(plan.sensor_count, config.span_length, allocator);
  const PackedHermitian<float> r{
      plan.sensor_count <= kMaxSharedSensorCount ? workspace.r : records.get_covariance(block).data,
      plan.sensor_count};
  const auto correlate = [&](BlockSamples<T> samples, T scale) {
    for (std::int64_t first = 0; first < input.snapshots; first += config.span_length) {
      const int length =
          static_cast<int>(min<std::int64_t>(config.span_length, input.snapshots - first));
      stage_span(samples, r.size, first, length, scale, workspace.span, config.span_length + 1);
      accumulate_span(config, workspace.span, length, first == 0, r);
    }
  };
  store_covariance<T>(workspace.team, correlate, r, plan, input, records, block);
}

std::size_t get_staging_bytes(int sensor_count, int span_length) {
  ScratchAllocator allocator;
  const StagingWorkspace workspace(sensor_count, span_length, allocator);
  return allocator.get_byte_count();
}

}  // namespace

void launch_staging_covariance(const ChannelPlan& plan, const Snapshots& input,
                               const Records& records, cudaStream_t stream) {
  constexpr int kMinSnapshotsPerThread = 12;  // which amortises the reduction of a tile
  const int sensor_count = plan.sensor_count;
  const int max_span_length =
      static_cast<int>((kDefaultSharedMemoryLimit - get_staging_bytes(sensor_count, 0)) /
                       sizeof(float2) / sensor_count / 4 * 4);
  const int length = static_cast<int>(
      min<std::int64_t>(input.is_covariance ? 1 : input.snapshots, kMaxSpanLength));
  const int tile_row_count = divide_round_up(sensor_count, kTileSize);
  StagingConfig config{min(divide_round_up(length, 4) * 4, max_span_length),
                       tile_row_count * (tile_row_count + 1) / 2, kTileSize};
  while (config.threads_per_tile < kWarp &&
         2 * config.threads_per_tile * config.tile_count <= kMaxThreadBlockSize &&
         2 * config.threads_per_tile * kMinSnapshotsPerThread <= config.span_length) {
    config.threads_per_tile *= 2;
  }
  const int thread_count = config.tile_count * config.threads_per_tile;
  const int pass_count = divide_round_up(thread_count, kMaxThreadBlockSize);
  launch(input.precision == Precision::complex64 ? staging_covariance_kernel<float>
                                                 : staging_covariance_kernel<double>,
         make_per_thread_block_config(static_cast<int>(input.blocks),
                                      divide_round_up(thread_count, pass_count),
                                      get_staging_bytes(sensor_count, config.span_length)),
         stream, plan, input, records, config);
}

}  // namespace sparsedoa::kernels
