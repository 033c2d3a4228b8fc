// The calls to cuBLAS and cuSOLVER. Both are column-major, so they see each row-major matrix
// transposed: the table as half_grid_size × row_count, and a lower triangle as an upper one.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <memory>

#include "kernels/cuda/tile.hpp"

namespace sparsedoa::gpu {

class Algebra {
 public:
  /// Loads cuBLAS, and cuSOLVER if `uses_cusolver`. Throws if a library does not load.
  Algebra(cudaStream_t stream, bool uses_cusolver);

  void set_stream(cudaStream_t stream);

  /// table · grid, for the moments.
  void multiply_to_lags(const kernels::Tile& tile) const;
  /// tableᵀ · lags
  void multiply_to_grid(const kernels::Tile& tile, kernels::ProductRange range,
                        int function_count) const;
  /// S ← S⁻¹ for each block.
  void invert_matrices(const kernels::Tile& tile, const kernels::SolverArrays& arrays) const;

 private:
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> blas_{nullptr, nullptr};
  std::unique_ptr<cusolverDnContext, decltype(&cusolverDnDestroy)> solver_{nullptr, nullptr};
};

}  // namespace sparsedoa::gpu
