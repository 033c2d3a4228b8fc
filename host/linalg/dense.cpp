#include "host/linalg/dense.hpp"

#include <Eigen/Cholesky>

namespace sparsedoa::algebra {
namespace {

template <class T>
using View = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>>;
template <class T>
using ConstView = Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>>;
using MatrixRef = Eigen::Ref<Eigen::MatrixXd>;

bool factor_cholesky(MatrixRef matrix) {
  return Eigen::LLT<MatrixRef>(matrix).info() == Eigen::Success;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): `right` is written through.
void solve_factored(const MatrixRef& factor, MatrixRef right) {
  factor.triangularView<Eigen::Lower>().solveInPlace(right);
  factor.transpose().triangularView<Eigen::Upper>().solveInPlace(right);
}

}  // namespace

template <kernels::Isa isa>
void Dense<isa>::multiply(const double* a, const double* b, double* c, Index row_count, Index depth,
                          Index column_count) {
  View<double>(c, row_count, column_count).noalias() =
      ConstView<double>(a, row_count, depth) * ConstView<double>(b, depth, column_count);
}

template <kernels::Isa isa>
void Dense<isa>::multiply(const float* a, const float* b, float* c, Index row_count, Index depth,
                          Index column_count) {
  View<float>(c, row_count, column_count).noalias() =
      ConstView<float>(a, row_count, depth) * ConstView<float>(b, depth, column_count);
}

template <kernels::Isa isa>
bool Dense<isa>::solve_system(double* matrix, double* right, Index size, Index column_count) {
  View<double> lower(matrix, size, size);
  View<double> result(right, size, column_count);
  if (!factor_cholesky(lower)) return false;
  solve_factored(lower, result);
  return true;
}

template <kernels::Isa isa>
bool Dense<isa>::invert_matrix(double* matrix, double* inverse, Index size) {
  View<double> lower(matrix, size, size);
  View<double> result(inverse, size, size);
  if (!factor_cholesky(lower)) return false;
  // The inverse's lower part in a panel of columns needs only the factor's trailing corner.
  constexpr Index kPanelWidth = 32;
  result.setIdentity();
  for (Index first = 0; first < size; first += kPanelWidth) {
    const Index trailing_size = size - first;
    solve_factored(lower.bottomRightCorner(trailing_size, trailing_size),
                   result.block(first, first, trailing_size, std::min(kPanelWidth, trailing_size)));
  }
  result.triangularView<Eigen::StrictlyUpper>() = result.transpose();
  return true;
}

template struct Dense<kernels::Isa::SPARSEDOA_ISA>;

}  // namespace sparsedoa::algebra
