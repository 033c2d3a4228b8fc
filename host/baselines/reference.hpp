// One posterior of Algorithm 1, in float64 and in the paper's own form: the reference for a layer.
#pragma once

#include <complex>
#include <span>
#include <vector>

namespace sparsedoa::baselines {

struct Posterior {
  std::vector<double> mean;      ///< μ
  std::vector<double> variance;  ///< diag Σ
};

/// Equation (20). `positions` are in half wavelengths, and `grid` and `delta` in sin θ.
/// `covariance` is R by rows; it is used unscaled as the data, and R + loading · I gives W.
Posterior compute_reference_posterior(std::span<const double> positions,
                                      std::span<const double> grid,
                                      std::span<const std::complex<double>> covariance,
                                      double snapshot_count, double loading,
                                      std::span<const double> gamma, std::span<const double> delta);

}  // namespace sparsedoa::baselines
