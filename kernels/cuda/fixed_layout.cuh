// The shared memory of the network kernel with compile-time sizes: the table, and then one
// workspace for each team.
#pragma once

#include "kernels/cuda/team.cuh"
#include "kernels/network/observe.hpp"

namespace sparsedoa::kernels {

/// Table columns that one thread evaluates together.
inline constexpr int kColumnsPerThread = 3;
/// Table columns that are permuted together; see `get_table_position`.
inline constexpr int kColumnGroupSize = 16;

/// The largest lag count and table row count that one instantiation serves.
template <int kLags, int kRows>
struct NetworkExtents {
  static constexpr int kLagCount = kLags;
  static constexpr int kRowCount = kRows;
  static constexpr int kTeamSize = kLags <= 16 ? 16 : kWarp;  ///< At least one thread per lag.
  static constexpr int kTeamsPerWarp = kWarp / kTeamSize;
  /// With more warps, a thread would have too few registers for its two rows of S.
  static constexpr int kMaxWarpCount = kLags <= 11 ? 16 : kLags <= 15 ? 12 : 8;
  static constexpr int kColumnChunkSize = kColumnsPerThread * kTeamSize;
  static constexpr int kTableStride = kRows + 1;  ///< From one column to the next; odd.
  static_assert(kRows % (kTeamSize / 4) == 0);
};

SPARSEDOA_INLINE int round_up(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

SPARSEDOA_INLINE int get_padded_column_count(const NetworkPlan<float>& plan) {
  return round_up(plan.half_grid_size, kColumnGroupSize);
}

/// Transposes each group of columns as a 4 × 4 matrix. Neither 4 consecutive columns by 4
/// consecutive rows nor 16 consecutive columns of one row then have a bank conflict.
SPARSEDOA_INLINE int get_table_position(int column) {
  return (column & ~15) | (column & 3) << 2 | (column >> 2 & 3);
}

/// The lower triangle of a symmetric matrix as 2 × 2 blocks, each of which takes one load.
struct PackedBlockView {
  float4* data;

  SPARSEDOA_INLINE static int get_row_offset(int p) { return p * (p + 1) >> 1; }
  SPARSEDOA_INLINE RealBlock<float> get_block(int p, int q) const {
    const float4 values = data[get_row_offset(p) + q];
    return {values.x, values.y, values.z, values.w};
  }
  SPARSEDOA_INLINE void set_block(int p, int q, const RealBlock<float>& block) const {
    data[get_row_offset(p) + q] = {block.rr, block.ri, block.ir, block.ii};
  }
  SPARSEDOA_INLINE RealBlock<float> get_block(BlockIndex index) const {
    return get_block(0, index.get_packed_index());
  }
  SPARSEDOA_INLINE void set_block(BlockIndex index, const RealBlock<float>& block) const {
    set_block(0, index.get_packed_index(), block);
  }
  /// Also accepts q > p.
  SPARSEDOA_INLINE RealBlock<float> get_any_block(int p, int q) const {
    const float4 values = data[q > p ? get_row_offset(q) + p : get_row_offset(p) + q];
    return {values.x, q > p ? values.z : values.y, q > p ? values.y : values.z, values.w};
  }
};

/// The interface of `EvenOddView`, with all values of one index adjacent.
template <int kFunctionCount>
struct InterleavedView {
  float2* data;

  SPARSEDOA_INLINE Complex<float> get(int function, int index) const {
    const float2 parts = data[index * kFunctionCount + function];
    return {parts.x, parts.y};
  }
  SPARSEDOA_INLINE void set(int function, int index, Complex<float> parts) const {
    data[index * kFunctionCount + function] = {parts.re, parts.im};
  }
};

/// One team's arrays. Those that are never live together share memory.
template <class Extents>
struct FixedWorkspace {
  /// With a null `memory`, only `byte_count` is valid.
  SPARSEDOA_INLINE FixedWorkspace(const NetworkPlan<float>& plan, void* memory) {
    constexpr int kLagCount = Extents::kLagCount;
    const int point_count = plan.grid_point_count;
    ScratchAllocator allocator(memory);
    w.data = allocator.allocate<float4>(PackedBlockView::get_row_offset(kLagCount));
    z = allocator.allocate<float>(2 * kLagCount);

    // The observation precedes the layers, and overlays all the arrays from here on.
    row_moments = pivot_columns = allocator.allocate<float4>(0);
    observation_scratch = reinterpret_cast<float*>(row_moments);
    const auto observation_end = static_cast<int>(
        allocator.get_byte_count() + ObservationScratch<float>::get_size(plan) * sizeof(float));
    on_lags.data = allocator.allocate<float2>(kFormCount * Extents::kRowCount);
    static_assert(kFormCount * Extents::kRowCount >= 4 * kLagCount);

    s.data = allocator.allocate<float4>(max(PackedBlockView::get_row_offset(kLagCount),
                                            kMomentCount * get_padded_column_count(plan) / 2));
    on_grid.data = reinterpret_cast<float2*>(s.data);
    spectrum = {allocator.allocate<float>(point_count), allocator.allocate<float>(point_count),
                reinterpret_cast<float*>(s.data)};

    // An odd multiple of 64 bytes puts the two teams of a warp in different banks.
    byte_count =
        round_up(max(static_cast<int>(allocator.get_byte_count()), observation_end), 64) | 64;
  }

  /// Returns one float for each grid point, which is free after the last layer.
  SPARSEDOA_INLINE float* get_peak_scratch(const NetworkPlan<float>& plan) const {
    return spectrum.mean + plan.grid_point_count;
  }

  PackedBlockView w;
  float* z;
  float* observation_scratch;

  // One region, in the order of use.
  float4* row_moments;
  float4* pivot_columns;
  InterleavedView<kFormCount> on_lags;

  // Another, in the order of use, and then `spectrum.mean`.
  InterleavedView<kMomentCount> on_grid;
  PackedBlockView s;

  Spectrum<float> spectrum;
  int byte_count;
};

}  // namespace sparsedoa::kernels
