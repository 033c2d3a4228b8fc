// The teams of a GPU; see kernels/math/team.hpp.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/math/lane.hpp"

namespace sparsedoa::kernels {

inline constexpr unsigned kFullWarpMask = 0xFFFFFFFF;

/// `kSize` lanes of a warp, `kLaneStride` apart. Every team of the warp must reach each of its
/// barriers and reductions.
template <int kSize, int kLaneStride = 1>
struct SubwarpTeam {
  static constexpr int kRows = 1;

  __device__ static int rank() { return static_cast<int>(threadIdx.x / kLaneStride % kSize); }
  __device__ static constexpr int size() { return kSize; }
  __device__ static void sync() { __syncwarp(); }

  /// Returns the `x` of the team's thread `source_rank`.
  template <class T>
  __device__ static T broadcast(T x, int source_rank) {
    const int first_lane = static_cast<int>(threadIdx.x % kWarp) & ~((kSize - 1) * kLaneStride);
    return __shfl_sync(kFullWarpMask, x, first_lane + source_rank * kLaneStride);
  }

  /// Returns the `x` of the thread whose rank is this thread's XOR `rank_mask`.
  template <class T>
  __device__ static T exchange(T x, int rank_mask) {
    return __shfl_xor_sync(kFullWarpMask, x, rank_mask * kLaneStride);
  }

  /// Returns the team's total of `values[rank()]`, with kSize − 1 shuffles. Overwrites `values`.
  __device__ static float reduce_scatter(float (&values)[kSize]) {
    SPARSEDOA_UNROLL
    for (int step = kSize / 2; step > 0; step /= 2) {
      const bool keeps_upper_half = (rank() & step) != 0;
      SPARSEDOA_UNROLL
      for (int i = 0; i < kSize / 2; ++i) {
        if (i >= step) continue;
        const float lower = values[i];
        const float upper = values[i + step];
        values[i] =
            (keeps_upper_half ? upper : lower) + exchange(keeps_upper_half ? lower : upper, step);
      }
    }
    return values[0];
  }

  // A butterfly gives every lane the same bits, so that they all take the same branches after it.

  template <class T>
  __device__ static T sum(T x) {
    SPARSEDOA_UNROLL
    for (int step = kSize / 2; step > 0; step /= 2) x += exchange(x, step);
    return x;
  }
  template <class T>
  __device__ static T reduce_max(T x) {
    SPARSEDOA_UNROLL
    for (int step = kSize / 2; step > 0; step /= 2) x = max(x, exchange(x, step));
    return x;
  }
};

using WarpTeam = SubwarpTeam<kWarp>;

/// A whole thread block, for matrices that may have more rows than a warp has lanes.
struct ThreadBlockTeam {
  static constexpr int kRows = 1;

  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  __device__ static int size() { return static_cast<int>(blockDim.x); }
  __device__ static void sync() { __syncthreads(); }
};

struct ReducingThreadBlockTeam : ThreadBlockTeam {
  double* warp_values;  ///< Shared memory, with one element for each warp.

  template <class T>
  __device__ T sum(T x) const {
    return combine_warps(WarpTeam::sum(x), [](T a, T b) { return a + b; });
  }
  template <class T>
  __device__ T reduce_max(T x) const {
    return combine_warps(WarpTeam::reduce_max(x), [](T a, T b) { return max(a, b); });
  }

 private:
  template <class T, class Operation>
  __device__ T combine_warps(T x, Operation operation) const {
    T* const values = reinterpret_cast<T*>(warp_values);
    if (WarpTeam::rank() == 0) values[rank() / kWarp] = x;
    sync();
    x = values[0];
    for (int warp = 1; warp < size() / kWarp; ++warp) x = operation(x, values[warp]);
    sync();
    return x;
  }
};

}  // namespace sparsedoa::kernels
