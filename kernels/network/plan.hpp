// The data that all blocks share: the array's lags, the grid, the phasor table and the weights.
// docs/method.md derives the lag form and gives the notation.
#pragma once

#include "kernels/network/update.hpp"
#include "kernels/network/views.hpp"

namespace sparsedoa::kernels {

/// Indices of two sensors, in ascending order of position.
struct alignas(8) SensorPair {
  int far;
  int near;
};

/// The block of S for lags p and q, and the table rows of ℓ_p − ℓ_q and ℓ_p + ℓ_q.
template <class Real>
struct alignas(16) LagPair {
  BlockIndex block;
  int difference_row;
  int sum_row;
  Real frequency_product;  ///< π² ℓ_p ℓ_q
};

/// A block of S⁻¹ that contributes to one table row, as a difference of lags (with a sign of +1) or
/// as their sum (−1).
template <class Real>
struct alignas(16) FoldTerm {
  BlockIndex block;
  Real factor;  ///< 1/2 on the diagonal, otherwise 1 to include the block's transpose.
  Real signed_factor;
  Real signed_frequency_product;
};

/// The operands of one product with the table.
struct ProductRange {
  int first_function;
  int first_row;
  int row_count;
};

/// Functions that the table maps from the grid to the lags: γ, γδ and γδ².
inline constexpr int kMomentCount = 3;
/// Functions that it maps back: the quadratic forms aᵀS⁻¹a, 2aᵀS⁻¹d and dᵀS⁻¹d, and then the linear
/// forms aᵀS⁻¹z and dᵀS⁻¹z, which need only the rows of the lags.
inline constexpr int kFormCount = 5;
inline constexpr int kLinearFormCount = kFormCount - kMomentCount;

template <class Real>
struct NetworkPlan {
  int sensor_count;
  int lag_count;  ///< Each lag has a real and an imaginary entry in z, in that order.

  /// Sensor pairs in groups: one for each lag, ascending. If the pairs of a lag are merged rather
  /// than averaged, one group for each sensor's power follows.
  int group_count;
  const int* group_start;
  const SensorPair* pairs;

  /// The table E[k, l] = exp(−jπ k u_l) for u_l ≥ 0, row-major. Its rows are the lags' other sums
  /// and differences, then the lags, and then k = 0. At a peak, aᵀS⁻¹a is up to 10⁶ times smaller
  /// than its terms, and this order adds the largest terms last.
  int row_count;
  int first_lag_row;
  int half_grid_size;     ///< The column count: grid points with u ≥ 0.
  const Real* frequency;  ///< πk
  const Real* cosine;
  const Real* sine;

  const LagPair<Real>* lag_pairs;  ///< The lower triangle, row by row.
  const int* fold_start;  ///< Each row's first index in `fold_terms`, and then their count.
  const FoldTerm<Real>* fold_terms;

  int grid_point_count;
  const Real* u;
  const Real* half_cell;  ///< The limit of |δ|.
  Real period;            ///< The period of u if the grid wraps around, otherwise 0.

  int layer_count;
  const LayerWeights<Real>* weights;
  Real loading;      ///< ε, added to the diagonal of R for the whitening.
  Real first_gamma;  ///< γ before the first layer.
  Real jitter;       ///< The fraction added to a diagonal so that float32 can factor the matrix.

  /// Returns the number of rows of S.
  SPARSEDOA_INLINE int get_order() const { return 2 * lag_count; }
  SPARSEDOA_INLINE int get_pair_count(int group) const {
    return group_start[group + 1] - group_start[group];
  }
  SPARSEDOA_INLINE bool has_merged_lags() const { return group_count > lag_count; }

  SPARSEDOA_INLINE ProductRange get_quadratic_range() const { return {0, 0, row_count}; }
  SPARSEDOA_INLINE ProductRange get_linear_range() const {
    return {kMomentCount, first_lag_row, lag_count};
  }

  // The grid indices of +u and −u for a table column. They are equal at u = 0.

  SPARSEDOA_INLINE int get_positive_index(int column) const {
    return grid_point_count - half_grid_size + column;
  }
  SPARSEDOA_INLINE int get_negative_index(int column) const { return half_grid_size - 1 - column; }
};

/// One run of the network on every block of a batch.
struct NetworkPass {
  int depth;             ///< Layers to run.
  int peak_count;        ///< Peaks to write to each block's record.
  bool writes_spectrum;  ///< Whether γ and δ are written to the output.
  float snapshot_count;
};

}  // namespace sparsedoa::kernels
