// The Cholesky inverse of a positive definite matrix, in place and in one pass.
//
// Factoring, inverting the factor and multiplying out are interleaved a few pivots at a time (the
// sweep operator), so that all the work is one uniform rank-b update of the triangle.
#pragma once

#include "kernels/network/views.hpp"

namespace sparsedoa::kernels {

/// Pivots per panel.
inline constexpr int kPanelWidth = 6;

/// Returns the size of a `panel` argument. The form for one warp needs two columns of 32 values.
SPARSEDOA_INLINE int get_panel_size(int order) {
  return max(order * kPanelWidth, 64);
}

/// panel = A[:, pivots] L⁻ᵀ, where L Lᵀ is the pivot block, with −I in place of that block.
/// The entries of A that were read are set to zero.
template <int kWidth, class Team, class V>
SPARSEDOA_STEP void factor_panel(Team team, SymmetricView<V> a, int order, int first, V* panel) {
  V l[kWidth][kWidth];  // the diagonal holds reciprocals
  SPARSEDOA_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    SPARSEDOA_UNROLL
    for (int j = 0; j <= i; ++j) {
      V sum = a(first + i, first + j);
      SPARSEDOA_UNROLL
      for (int k = 0; k < j; ++k) sum -= l[i][k] * l[j][k];
      l[i][j] = i == j ? V(1) / sqrt(sum) : sum * l[j][j];
    }
  }
  team.sync();

  for (int i = team.rank(); i < order; i += team.size()) {
    const bool is_pivot = i >= first && i < first + kWidth;
    V* const entries = i < first ? &a(first, i) : &a(i, first);
    const int stride = i < first ? a.stride : 1;
    V x[kWidth];
    SPARSEDOA_UNROLL
    for (int j = 0; j < kWidth; ++j) {
      V sum = is_pivot ? V(i == first + j ? -1 : 0) : entries[j * stride];
      entries[j * stride] = V(0);
      SPARSEDOA_UNROLL
      for (int k = 0; k < j; ++k) sum -= x[k] * l[j][k];
      panel[i * kWidth + j] = x[j] = sum * l[j][j];
    }
  }
  team.sync();
}

/// A −= panel panelᵀ, negated if `kIsLast`.
template <int kWidth, bool kIsLast, class Team, class V>
SPARSEDOA_STEP void subtract_panel(Team team, SymmetricView<V> a, int order, const V* panel) {
  constexpr int kRows = Team::kRows;
  for (int i = team.rank() * kRows; i < order; i += team.size() * kRows) {
    V x[kRows * kWidth];
    SPARSEDOA_UNROLL
    for (int k = 0; k < kRows * kWidth; ++k) x[k] = panel[i * kWidth + k];
    for (int j = 0; j < i + kRows; ++j) {  // a pair of rows touches one entry above the diagonal
      V sum[kRows];
      SPARSEDOA_UNROLL
      for (int r = 0; r < kRows; ++r) sum[r] = a(i + r, j);
      SPARSEDOA_UNROLL
      for (int k = 0; k < kWidth; ++k) {
        const V y = panel[j * kWidth + k];
        SPARSEDOA_UNROLL
        for (int r = 0; r < kRows; ++r) sum[r] -= x[r * kWidth + k] * y;
      }
      SPARSEDOA_UNROLL
      for (int r = 0; r < kRows; ++r) a(i + r, j) = kIsLast ? -sum[r] : sum[r];
    }
  }
  team.sync();
}

/// Sweeping every pivot leaves −A⁻¹, so the last sweep also changes the sign.
template <int kWidth, class Team, class V>
SPARSEDOA_STEP void sweep_panel(Team team, SymmetricView<V> a, int order, int first, V* panel) {
  factor_panel<kWidth>(team, a, order, first, panel);
  if (first + kWidth == order) {
    subtract_panel<kWidth, true>(team, a, order, panel);
  } else {
    subtract_panel<kWidth, false>(team, a, order, panel);
  }
}

/// A ← A⁻¹ for an even `order`. A matrix that is not positive definite becomes NaN.
template <class Team, class V>
SPARSEDOA_STEP void invert_matrix(Team team, SymmetricView<V> a, int order, V* panel) {
  int first = 0;
  for (; first + kPanelWidth <= order; first += kPanelWidth)
    sweep_panel<kPanelWidth>(team, a, order, first, panel);
  for (; first < order; first += 2) sweep_panel<2>(team, a, order, first, panel);
}

/// Returns entry i of A x.
template <class V>
SPARSEDOA_INLINE V multiply_row(SymmetricView<V> a, int order, int i, const V* x) {
  V row_sum(0);
  V column_sum(0);
  for (int j = 0; j <= i; ++j) row_sum += a(i, j) * x[j];
  for (int j = i + 1; j < order; ++j) column_sum += a(j, i) * x[j];
  return row_sum + column_sum;
}

}  // namespace sparsedoa::kernels
