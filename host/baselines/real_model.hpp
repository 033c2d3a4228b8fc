// The paper's real-valued model, equations (7) to (16): r = (C + D diag(δ)) x + white noise.
#pragma once

#include "host/baselines/method.hpp"

namespace sparsedoa::baselines {

/// Throws `InputError` for an array whose N² × N² whitening would take minutes per block.
void validate_sensor_count(const MethodConfig& config);

/// The diagonal loading that makes R invertible. It is negligible unless T < N.
double select_min_loading(const Block& block);

/// The mean distance from a grid point to its neighbours.
double get_cell_width(const Vector& grid, int point_index);

/// Column l is conj(a_l) ⊗ b_l.
CMatrix compute_khatri_rao(const CMatrix& a, const CMatrix& b);

/// The real parts above the imaginary parts.
Matrix stack_real_imaginary(const CMatrix& matrix);

struct RealModel {
  /// W is built from R + loading · I, and the data from R itself.
  RealModel(const Vector& positions, const Vector& grid, const CMatrix& covariance,
            double snapshot_count, double loading);

  Vector r;  ///< 2N(N−1)
  Matrix c;  ///< 2N(N−1) × L
  Matrix d;  ///< dC/du
};

}  // namespace sparsedoa::baselines
