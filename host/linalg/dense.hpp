// The real products and factorisations that dominate the baselines' run time: Eigen, built for
// each instruction set, so that they are timed on the same hardware as the network.
#pragma once

#include <cstddef>

#include "kernels/cpu/isa.hpp"

namespace sparsedoa::algebra {

/// Matrices are contiguous and stored by columns.
template <kernels::Isa isa>
struct Dense {
  using Index = std::ptrdiff_t;

  /// c (rows × columns) = a (rows × depth) · b
  static void multiply(const double* a, const double* b, double* c, Index row_count, Index depth,
                       Index column_count);
  static void multiply(const float* a, const float* b, float* c, Index row_count, Index depth,
                       Index column_count);

  // These overwrite `matrix`, and return whether it was positive definite.

  static bool solve_system(double* matrix, double* right, Index size, Index column_count);
  static bool invert_matrix(double* matrix, double* inverse, Index size);
};

}  // namespace sparsedoa::algebra
