#include "host/baselines/real_model.hpp"

#include <algorithm>

#include "host/support/require.hpp"

namespace sparsedoa::baselines {
namespace {

/// W^(−1/2) for W = J (Rᵀ ⊗ R) Jᵀ / T, where J keeps the entries `indices` of vec(R).
CMatrix compute_whitener(const CMatrix& covariance, double snapshot_count,
                         const std::vector<int>& indices) {
  const Eigen::Index n = covariance.rows();
  const Eigensystem w = compute_eigensystem(CMatrix::NullaryExpr(
      std::ssize(indices), std::ssize(indices), [&](Eigen::Index p, Eigen::Index q) {
        return covariance(indices[q] / n, indices[p] / n) *
               covariance(indices[p] % n, indices[q] % n) / snapshot_count;
      }));
  return w.compose_matrix(w.values.cwiseSqrt().cwiseInverse());
}

/// The entries of vec(R) off the diagonal, which do not depend on the noise: J of (7).
std::vector<int> list_off_diagonal_indices(int sensor_count) {
  std::vector<int> indices;
  for (int entry = 0; entry < sensor_count * sensor_count; ++entry) {
    if (entry % (sensor_count + 1) != 0) indices.push_back(entry);
  }
  return indices;
}

}  // namespace

void validate_sensor_count(const MethodConfig& config) {
  constexpr int kMaxSensorCount = 32;
  require(config.array.size() <= kMaxSensorCount,
          "{} works on all N² entries of the covariance, so it supports at most {} sensors, not {}",
          config.name, kMaxSensorCount, config.array.size());
}

double select_min_loading(const Block& block) {
  return block.snapshot_count < block.covariance.rows() ? 0.03 : 1e-5;
}

double get_cell_width(const Vector& grid, int point_index) {
  const int lower_index = std::max(point_index - 1, 0);
  const int upper_index = std::min<int>(point_index + 1, grid.size() - 1);
  return (grid[upper_index] - grid[lower_index]) / (upper_index - lower_index);
}

CMatrix compute_khatri_rao(const CMatrix& a, const CMatrix& b) {
  const Eigen::Index n = a.rows();
  CMatrix result(n * n, a.cols());
  for (Eigen::Index j = 0; j < n; ++j) {
    result.middleRows(j * n, n) = b * a.row(j).conjugate().asDiagonal();
  }
  return result;
}

Matrix stack_real_imaginary(const CMatrix& matrix) {
  Matrix result(2 * matrix.rows(), matrix.cols());
  result.topRows(matrix.rows()) = matrix.real();
  result.bottomRows(matrix.rows()) = matrix.imag();
  return result;
}

RealModel::RealModel(const Vector& positions, const Vector& grid, const CMatrix& covariance,
                     double snapshot_count, double loading) {
  const int n = static_cast<int>(positions.size());
  const std::vector<int> indices = list_off_diagonal_indices(n);
  const CMatrix whitener =
      compute_whitener(covariance + loading * CMatrix::Identity(n, n), snapshot_count, indices);
  const auto whiten_columns = [&](const CMatrix& columns) {
    return stack_real_imaginary(multiply(whitener, columns(indices, Eigen::all)));
  };
  const CMatrix a = compute_steering(positions, grid);
  const CMatrix b = compute_steering_derivative(positions, a);
  r = whiten_columns(covariance.reshaped());
  c = whiten_columns(compute_khatri_rao(a, a));
  d = whiten_columns(compute_khatri_rao(a, b) + compute_khatri_rao(b, a));
}

}  // namespace sparsedoa::baselines
