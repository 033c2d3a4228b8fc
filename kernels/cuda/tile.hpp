// The network's global arrays for the blocks that go through its layers together, on the paths that
// call cuBLAS.
#pragma once

#include <cstddef>

#include "kernels/network/plan.hpp"

namespace sparsedoa::kernels {

struct Tile {
  NetworkPlan<float> plan;
  int first_block;  ///< The first block's index in the records.
  int block_count;

  float* observations;       ///< z
  float* noise_covariances;  ///< W
  float* spectra;            ///< γ, δ and μ
  /// [part][function][block][i], so that each part is one matrix to cuBLAS.
  float* grid_parts;
  float* lag_parts;

  SPARSEDOA_INLINE static int get_matrix_size(const NetworkPlan<float>& plan) {
    return SymmetricView<float>::get_size(plan.get_order());
  }

  /// Returns matrix `block` of the array `matrices`.
  SPARSEDOA_INLINE SymmetricView<float> get_matrix(float* matrices, std::ptrdiff_t block) const {
    return {matrices + block * get_matrix_size(plan),
            SymmetricView<float>::get_stride(plan.get_order())};
  }
  SPARSEDOA_INLINE float* get_observation(std::ptrdiff_t block) const {
    return observations + block * plan.get_order();
  }
  SPARSEDOA_INLINE Spectrum<float> get_spectrum(std::ptrdiff_t block) const {
    float* const gamma = spectra + 3 * block * plan.grid_point_count;
    return {gamma, gamma + plan.grid_point_count, gamma + 2 * plan.grid_point_count};
  }
  SPARSEDOA_INLINE EvenOddView<float> get_grid_parts(std::ptrdiff_t block) const {
    return get_parts(grid_parts, plan.half_grid_size, block);
  }
  SPARSEDOA_INLINE EvenOddView<float> get_lag_parts(std::ptrdiff_t block) const {
    return get_parts(lag_parts, plan.row_count, block);
  }

 private:
  SPARSEDOA_INLINE EvenOddView<float> get_parts(float* data, std::ptrdiff_t length,
                                                std::ptrdiff_t block) const {
    const std::ptrdiff_t stride = block_count * length;
    return {data + block * length, data + kFormCount * stride + block * length, stride};
  }
};

/// The additional global arrays of the cuSOLVER path, with one element for each block of a tile.
struct SolverArrays {
  float* matrices;         ///< S, then its factor, then its inverse.
  float* inverse_factors;  ///< I, then the factor's inverse.
  float** matrix_pointers;
  float** inverse_factor_pointers;
  int* info;  ///< Non-zero where the factorisation failed.
};

}  // namespace sparsedoa::kernels
