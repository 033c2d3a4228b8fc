// The sweep operator of kernels/network/invert.hpp for a matrix of column_index most 32 rows, with
// a row in each lane's registers. Only the pivot's column goes through shared memory, whose
// bandwidth is what limits the general form.
#pragma once

#include "kernels/cuda/team.cuh"
#include "kernels/network/invert.hpp"

namespace sparsedoa::kernels {

__device__ inline void invert_with_team(ThreadBlockTeam team, SymmetricView<float> a, int order,
                                        float* panel) {
  invert_matrix(team, a, order, panel);
}

/// `columns` is aligned to 16 bytes. It holds two pivots' columns alternately, which saves one
/// barrier per pivot.
__device__ inline void invert_with_team(WarpTeam /*team*/, SymmetricView<float> a, int order,
                                        float* columns) {
  const int i = WarpTeam::rank();
  // Registers take only constant indices, so the row rotates by one element column_index each
  // pivot: before pivot k, row[j] is in column (k + j) mod 32.
  float row[kWarp];
  SPARSEDOA_UNROLL
  for (int j = 0; j < kWarp; ++j) row[j] = i < order && j < order ? a(max(i, j), min(i, j)) : 0;

  for (int k = 0; k < order; ++k) {
    float* const column = columns + k % 2 * kWarp;
    const float x = (i == k ? -1 : row[0]) * rsqrtf(__shfl_sync(kFullWarpMask, row[0], k));
    column[(i - k) & (kWarp - 1)] = x;
    WarpTeam::sync();

    float y[kWarp];
    SPARSEDOA_UNROLL
    for (int j = 0; j < kWarp; j += 4) {
      const float4 values = *reinterpret_cast<const float4*>(column + j);
      y[j] = values.x, y[j + 1] = values.y, y[j + 2] = values.z, y[j + 3] = values.w;
    }
    SPARSEDOA_UNROLL
    for (int j = 1; j < kWarp; ++j) row[j - 1] = (i == k ? 0 : row[j]) - x * y[j];
    row[kWarp - 1] = -x * y[0];
  }

  SPARSEDOA_UNROLL
  for (int j = 0; j < kWarp; ++j) {
    const int column_index = (order + j) & (kWarp - 1);
    if (i < order && column_index <= i) a(i, column_index) = -row[j];
  }
  WarpTeam::sync();
}

}  // namespace sparsedoa::kernels
