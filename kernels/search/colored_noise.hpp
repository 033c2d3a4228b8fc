// The colored model: the noise of sensors that are l indices apart has the complex correlation c_l,
// for the first few l. Its nuisance parameters are the real and imaginary parts of each c_l.
#pragma once

#include "kernels/search/source_terms.hpp"

namespace sparsedoa::kernels {

template <class E>
class ColoredNoise {
  using V = typename E::Lane;
  using Team = typename E::Team;

 public:
  /// Entry (i, j ≤ i) of the noise covariance, without its diagonal.
  template <class Parameters>
  SPARSEDOA_STEP static Complex<V> get_entry(const Likelihood<E>& likelihood, const Parameters& fit,
                                             int i, int j) {
    if (i == j || 2 * (i - j) > fit.nuisance_count) return Complex<V>::zero();
    const V* correlation = fit.nuisance + 2 * (i - j - 1);
    return Complex<V>{correlation[0], correlation[1]} *
           (fit.noise * likelihood.validity[i] * likelihood.validity[j]);
  }

  /// ∂Ω = σ² (c S_l + c̄ S_lᴴ), for the shift S_l and c = 1 or j. So each entry of F and g is
  /// T tr(M ∂Ω) = 2 T σ² Re(c Σ_i M_{i,i+l}), for a Hermitian M that belongs to its row.
  template <class Parameters, int kTermCount>
  SPARSEDOA_STEP static void linearize(const Likelihood<E>& likelihood, const Parameters& fit,
                                       const SourceTerms<V, kTermCount>& terms,
                                       NormalEquations<E>& equations) {
    const int n = likelihood.get_sensor_count();
    const auto get_precision = [&](int i, int j) {
      return get_hermitian(likelihood.precision, i, j);
    };
    const auto get_row_matrix = [&](int row, int i, int j) {
      if (row == equations.size) return get_hermitian(likelihood.sandwich, i, j);
      if (row == fit.nuisance_count) return get_precision(i, j);
      Complex<V> sum = Complex<V>::zero();
      if (row > fit.nuisance_count) {  // W ∂Ω W for a source
        const int a = row - fit.nuisance_count - 1;
        const Complex<V>* base = terms.weighted[terms.get_base(a)];
        sum.add_conj(terms.weighted[a][i], base[j]);
        sum.add_conj(base[i], terms.weighted[a][j]);
        return sum * terms.get_scale(fit, a);
      }
      const int lag = row / 2 + 1;  // W ∂Ω W for a correlation
      const Complex<V> c = row % 2 == 0 ? Complex<V>{fit.noise, V(0)} : Complex<V>{V(0), fit.noise};
      for (int k = 0; k + lag < n; ++k) {
        sum.add(c, get_precision(i, k + lag) * get_precision(k, j));
        sum.add(conj(c), get_precision(i, k) * get_precision(k + lag, j));
      }
      return sum;
    };
    const int lag_count = fit.nuisance_count / 2;
    for_each_index<Team>((equations.size + 1) * lag_count, [&](int index) {
      const int row = index / lag_count;
      const int lag = index % lag_count + 1;
      const int column = 2 * (lag - 1);
      if (column > row) return;
      Complex<V> sum = Complex<V>::zero();
      for (int i = 0; i + lag < n; ++i) sum = sum + get_row_matrix(row, i, i + lag);
      sum = sum * (V(2) * likelihood.snapshot_count * fit.noise);
      const auto get_damping = [&](int c) {
        return V(c == row ? SearchPolicy::kCorrelationDamping : 0);
      };
      equations.fisher(row, column) = sum.re + get_damping(column);
      if (column < row) equations.fisher(row, column + 1) = get_damping(column + 1) - sum.im;
    });
  }

  /// `noise` is σ² after the step.
  template <class Parameters>
  SPARSEDOA_STEP static void apply_step(const V* step, V noise, Parameters& fit) {
    const V limit(SearchPolicy::kMaxNoiseCorrelation);
    for_each_index<Team>(fit.nuisance_count, [&](int index) {
      fit.nuisance[index] =
          clamp(fit.nuisance[index] + step[index] * fit.noise / noise, -limit, limit);
    });
  }
};

}  // namespace sparsedoa::kernels
