// Products with the table that all blocks share: a GEMM whose lanes are blocks.
#pragma once

#include <algorithm>

#include "kernels/math/team.hpp"
#include "kernels/network/network.hpp"

namespace sparsedoa::kernels {

/// A strided view of the table, so that one product serves for it and for its transpose.
template <class T>
struct TableView {
  const T* data;
  std::ptrdiff_t output_stride;
  std::ptrdiff_t input_stride;
};

/// Computes `kOutputCount` outputs of `kFunctionCount` functions, with all sums in registers.
template <int kOutputCount, int kFunctionCount, class T, class V>
SPARSEDOA_INLINE void multiply_table_tile(TableView<T> table, int input_count, const V* input,
                                          std::ptrdiff_t input_stride, V* output,
                                          std::ptrdiff_t output_stride) {
  V sums[kOutputCount][kFunctionCount];
  SPARSEDOA_UNROLL
  for (int o = 0; o < kOutputCount; ++o) {
    SPARSEDOA_UNROLL
    for (int f = 0; f < kFunctionCount; ++f) sums[o][f] = V(0);
  }
  for (int i = 0; i < input_count; ++i) {
    SPARSEDOA_UNROLL
    for (int o = 0; o < kOutputCount; ++o) {
      const V entry(table.data[o * table.output_stride + i * table.input_stride]);
      SPARSEDOA_UNROLL
      for (int f = 0; f < kFunctionCount; ++f) sums[o][f] += entry * input[f * input_stride + i];
    }
  }
  SPARSEDOA_UNROLL
  for (int o = 0; o < kOutputCount; ++o) {
    SPARSEDOA_UNROLL
    for (int f = 0; f < kFunctionCount; ++f) output[f * output_stride + o] = sums[o][f];
  }
}

/// output[f][o] = Σ_i table[o, i] · input[f][i]. The remainder of the outputs uses smaller tiles.
template <int kTileSize, int kFunctionCount, class T, class V>
void multiply_table(TableView<T> table, int output_count, int input_count, const V* input,
                    std::ptrdiff_t input_stride, V* output, std::ptrdiff_t output_stride) {
  for (; output_count >= kTileSize; output_count -= kTileSize) {
    multiply_table_tile<kTileSize, kFunctionCount>(table, input_count, input, input_stride, output,
                                                   output_stride);
    output += kTileSize;
    table.data += kTileSize * table.output_stride;
  }
  if constexpr (kTileSize > 1) {
    if (output_count == 0) return;
    multiply_table<kTileSize / 2, kFunctionCount>(table, output_count, input_count, input,
                                                  input_stride, output, output_stride);
  }
}

/// The `Algebra` of `Network` on a CPU.
struct CpuAlgebra {
  SerialTeam team;

  /// table · grid
  template <int kFunctionCount, class T, class V>
  static void multiply_to_lags(const NetworkPlan<T>& plan, ProductRange range,
                               EvenOddView<V> on_grid, EvenOddView<V> on_lags) {
    multiply_parts<kFunctionCount>(plan, range.first_row, plan.half_grid_size, 1, range.row_count,
                                   plan.half_grid_size, on_grid.offset_by(range.first_function, 0),
                                   on_lags.offset_by(range.first_function, range.first_row));
  }

  /// tableᵀ · lags
  template <int kFunctionCount, class T, class V>
  static void multiply_to_grid(const NetworkPlan<T>& plan, ProductRange range,
                               EvenOddView<V> on_lags, EvenOddView<V> on_grid) {
    multiply_parts<kFunctionCount>(plan, range.first_row, 1, plan.half_grid_size,
                                   plan.half_grid_size, range.row_count,
                                   on_lags.offset_by(range.first_function, range.first_row),
                                   on_grid.offset_by(range.first_function, 0));
  }

  /// Before the first layer γ is constant and δ is zero, so five of the six products are zero.
  template <class T, class V>
  static void multiply_moments(const NetworkPlan<T>& plan, bool is_first_layer,
                               EvenOddView<V> on_grid, EvenOddView<V> on_lags) {
    if (!is_first_layer) {
      return multiply_to_lags<kMomentCount>(plan, plan.get_quadratic_range(), on_grid, on_lags);
    }
    std::fill_n(on_lags.even, kMomentCount * plan.row_count, V(0));
    std::fill_n(on_lags.odd, kMomentCount * plan.row_count, V(0));
    multiply_table<8, 1>(TableView<T>{plan.cosine, plan.half_grid_size, 1}, plan.row_count,
                         plan.half_grid_size, on_grid.even, 0, on_lags.even, 0);
  }

  template <class V>
  static void invert(SymmetricView<V> a, int order, V* panel) {
    invert_matrix(SerialTeam{}, a, order, panel);
  }

 private:
  /// Multiplies the even parts by the cosines, and the odd parts by the sines.
  template <int kFunctionCount, class T, class V>
  static void multiply_parts(const NetworkPlan<T>& plan, int first_row,
                             std::ptrdiff_t output_stride, std::ptrdiff_t input_stride,
                             int output_count, int input_count, EvenOddView<V> input,
                             EvenOddView<V> output) {
    constexpr int kTileSize = sizeof(V) == 64 ? 8 : 4;  // AVX-512 has twice the registers
    const auto multiply = [&](const T* table, const V* source, V* destination) {
      multiply_table<kTileSize, kFunctionCount>(
          TableView<T>{table + first_row * plan.half_grid_size, output_stride, input_stride},
          output_count, input_count, source, input.stride, destination, output.stride);
    };
    multiply(plan.cosine, input.even, output.even);
    multiply(plan.sine, input.odd, output.odd);
  }
};

template <class V>
using CpuNetwork = Network<V, CpuAlgebra>;

}  // namespace sparsedoa::kernels
