// The steps of one unfolded SBL iteration, in the lag domain; network.hpp gives their order.
//
// A matrix parameter is any type with `get_block` and `set_block`, such as `SymmetricView`, and a
// function parameter is any type with `get` and `set`, such as `EvenOddView`.
#pragma once

#include "kernels/network/invert.hpp"
#include "kernels/network/plan.hpp"

namespace sparsedoa::kernels {

template <class Team, class T, class V>
SPARSEDOA_STEP void initialize_spectrum(Team team, const NetworkPlan<T>& plan,
                                        Spectrum<V> spectrum) {
  for (int l = team.rank(); l < plan.grid_point_count; l += team.size()) {
    spectrum.gamma[l] = V(plan.first_gamma);
    spectrum.delta[l] = V(0);
  }
  team.sync();
}

/// Writes the even and odd parts of γ, γδ and γδ².
template <class Team, class T, class V, class Functions>
SPARSEDOA_STEP void split_spectrum(Team team, const NetworkPlan<T>& plan, Spectrum<V> spectrum,
                                   Functions on_grid) {
  for (int column = team.rank(); column < plan.half_grid_size; column += team.size()) {
    const int positive_index = plan.get_positive_index(column);
    const int negative_index = plan.get_negative_index(column);
    const V positive_delta = spectrum.delta[positive_index];
    const V negative_delta = spectrum.delta[negative_index];
    V positive = spectrum.gamma[positive_index];
    V negative = positive_index == negative_index ? V(0) : spectrum.gamma[negative_index];
    SPARSEDOA_UNROLL
    for (int n = 0; n < kMomentCount; ++n) {
      on_grid.set(n, column, {positive + negative, positive - negative});
      positive *= positive_delta;
      negative *= negative_delta;
    }
  }
  team.sync();
}

/// Returns the factor on W in a layer.
template <class T, class V>
SPARSEDOA_INLINE V compute_noise_scale(const LayerWeights<T>& weights, V snapshot_count) {
  return V(weights.noise_gain) / snapshot_count + V(weights.noise_floor);
}

/// Adds the same jitter to both rows of a diagonal block: near broadside the imaginary row's
/// diagonal is almost zero, yet it has the rounding error of the real row's.
template <class T, class V>
SPARSEDOA_INLINE RealBlock<V> add_jitter(T fraction, const RealBlock<V>& block) {
  const V jitter = V(fraction / 2) * (block.rr + block.ii);
  return {block.rr + jitter, block.ri, block.ir, block.ii + jitter};
}

/// A sum over one table row, as two terms: the second is weighted by a product of frequencies.
template <class V>
struct RowSums {
  Complex<V> plain;
  Complex<V> weighted;
};

/// Returns (m_0 − jπk m_1) / 2 and m_2 / 2, where m_n(k) = Σ_l γ_l δ_lⁿ exp(−jπ k u_l). The
/// arguments are the products with the table, which are the conjugates of the m_n.
template <class V>
SPARSEDOA_INLINE RowSums<V> combine_moments(Complex<V> m0, Complex<V> m1, Complex<V> m2,
                                            V frequency) {
  return {{(m0.re - frequency * m1.im) * V(0.5), (m0.im + frequency * m1.re) * V(-0.5)},
          {m2.re * V(0.5), m2.im * V(-0.5)}};
}

/// Returns a function from a table row to its `combine_moments`.
template <class T, class V>
SPARSEDOA_INLINE auto make_moment_reader(const NetworkPlan<T>& plan, EvenOddView<V> on_lags) {
  return [frequency = plan.frequency, on_lags](int k) {
    return combine_moments(on_lags.get(0, k), on_lags.get(1, k), on_lags.get(2, k),
                           V(frequency[k]));
  };
}

/// S = noise_scale · W + ψ Γ ψᵀ, where `get_moments(k)` returns row k's `combine_moments`.
template <class Team, class T, class V, class MomentReader, class Matrix>
SPARSEDOA_STEP void assemble_covariance(Team team, const NetworkPlan<T>& plan,
                                        MomentReader get_moments, Matrix w, V noise_scale,
                                        Matrix s) {
  for (int n = team.rank(); n < plan.lag_count * (plan.lag_count + 1) / 2; n += team.size()) {
    const LagPair<T> pair = plan.lag_pairs[n];
    const V weight(pair.frequency_product);
    const RowSums<V> difference = get_moments(pair.difference_row);
    const RowSums<V> sum = get_moments(pair.sum_row);
    const RealBlock<V> signal = make_real_block(difference.plain + difference.weighted * weight,
                                                sum.plain - sum.weighted * weight);
    const RealBlock<V> noise = w.get_block(pair.block);
    const RealBlock<V> block{signal.rr + noise_scale * noise.rr, signal.ri + noise_scale * noise.ri,
                             signal.ir + noise_scale * noise.ir,
                             signal.ii + noise_scale * noise.ii};
    const bool is_diagonal = pair.block.get_p() == pair.block.get_q();
    s.set_block(pair.block, is_diagonal ? add_jitter(plan.jitter, block) : block);
  }
  team.sync();
}

/// Sets row k of `function` to `coefficient`, and row k of the next function to the coefficient of
/// its derivative in u, which is −jπk times as large.
template <class T, class V, class Functions>
SPARSEDOA_INLINE void set_with_derivative(const NetworkPlan<T>& plan, Functions on_lags,
                                          int function, int k, Complex<V> coefficient) {
  const V frequency(plan.frequency[k]);
  on_lags.set(function, k, coefficient);
  on_lags.set(function + 1, k, Complex<V>{coefficient.im, -coefficient.re} * frequency);
}

/// Sums the blocks of G by table row, so that aᵀGa, 2aᵀGd and dᵀGd are each Re Σ_k c_k E[k, l].
template <class Team, class T, class Matrix, class Functions>
SPARSEDOA_STEP void fold_quadratic_forms(Team team, const NetworkPlan<T>& plan, Matrix g,
                                         Functions on_lags) {
  using V = decltype(g.get_block(0, 0).rr);
  // The last rows have the most terms, so a team takes those together.
  for (int k = plan.row_count - 1 - team.rank(); k >= 0; k -= team.size()) {
    RowSums<V> sums{Complex<V>::zero(), Complex<V>::zero()};
    V rounding_error(0);  // of sums.plain.re, which cancels most at a peak (Kahan summation)
    const int end = plan.fold_start[k + 1];
    for (int n = plan.fold_start[k]; n < end; ++n) {
      const FoldTerm<T> term = plan.fold_terms[n];
      const RealBlock<V> block = g.get_block(term.block);
      const Complex<V> value{block.rr * V(term.factor) + block.ii * V(term.signed_factor),
                             block.ri * V(term.signed_factor) - block.ir * V(term.factor)};
      const V addend = value.re - rounding_error;
      const V total = sums.plain.re + addend;
      rounding_error = (total - sums.plain.re) - addend;
      sums.plain = {total, sums.plain.im + value.im};
      sums.weighted = sums.weighted + value * V(term.signed_frequency_product);
    }
    set_with_derivative(plan, on_lags, 0, k, sums.plain);
    on_lags.set(2, k, sums.weighted);
  }
  team.sync();
}

/// Writes the coefficients of all five forms, from G = S⁻¹.
template <class Team, class T, class V>
SPARSEDOA_STEP void fold_inverse(Team team, const NetworkPlan<T>& plan, SymmetricView<V> g,
                                 const V* z, EvenOddView<V> on_lags) {
  for (int p = team.rank(); p < plan.lag_count; p += team.size()) {
    const Complex<V> y{multiply_row(g, plan.get_order(), 2 * p, z),
                       multiply_row(g, plan.get_order(), 2 * p + 1, z)};
    set_with_derivative(plan, on_lags, kMomentCount, plan.first_lag_row + p, conj(y));
  }
  fold_quadratic_forms(team, plan, g, on_lags);
}

/// Returns the value of one form at grid point l.
template <class T, class V>
SPARSEDOA_INLINE V get_form_value(const NetworkPlan<T>& plan, EvenOddView<V> on_grid, int form,
                                  int l) {
  const bool is_positive = l >= plan.get_positive_index(0);
  const Complex<V> parts = on_grid.get(
      form, is_positive ? l - plan.get_positive_index(0) : plan.get_negative_index(0) - l);
  return is_positive ? parts.re + parts.im : parts.re - parts.im;
}

/// Returns q, q′, s, t and v from the five forms' values at a point whose offset is δ.
template <class V>
SPARSEDOA_INLINE PosteriorForms<V> shift_forms(const V (&forms)[kFormCount], V delta) {
  return {.q = forms[3] + delta * forms[4],
          .q_derivative = forms[4],
          .s = forms[0] + delta * (forms[1] + delta * forms[2]),
          .t = forms[1] * V(0.5) + delta * forms[2],
          .v = forms[2]};
}

template <class V>
SPARSEDOA_INLINE void store_point(const PointUpdate<V>& point, Spectrum<V> spectrum, int l) {
  spectrum.gamma[l] = point.gamma;
  spectrum.delta[l] = point.delta;
  spectrum.mean[l] = point.mean;
}

template <class Team, class T, class V>
SPARSEDOA_STEP void update_grid(Team team, const NetworkPlan<T>& plan, LayerWeights<T> weights,
                                EvenOddView<V> on_grid, Spectrum<V> spectrum) {
  for (int l = team.rank(); l < plan.grid_point_count; l += team.size()) {
    V forms[kFormCount];
    SPARSEDOA_UNROLL
    for (int n = 0; n < kFormCount; ++n) forms[n] = get_form_value(plan, on_grid, n, l);
    const V delta = spectrum.delta[l];
    store_point(compute_point_update(weights, spectrum.gamma[l], delta, V(plan.half_cell[l]),
                                     shift_forms(forms, delta)),
                spectrum, l);
  }
  team.sync();
}

}  // namespace sparsedoa::kernels
