// The learned part of a layer: how one grid point's γ and δ follow from the posterior.
#pragma once

#include <array>
#include <bit>
#include <utility>

#include "kernels/math/lane.hpp"

namespace sparsedoa::kernels {

inline constexpr int kLayerValueCount = 16;

/// With r = q²/s, which is 1 where γ fits the data, and the well-determinedness g = γs, a
/// layer sets
///
///   γ ← γᵃ rᵇ gᶜ exp(log_gain + share_gain · g + offset_gain · δ² + target_gain · δ*²)
///
/// where δ* is δ after a full Newton step, and offsets are in half cells. The defaults are the
/// untrained layer, γ ← γ r. The members are named after the keys of the weights file.
template <class T>
struct LayerWeights {
  T log_gain = 0;
  T gamma_power = 1;  ///< a
  T ratio_power = 1;  ///< b
  T share_power = 0;  ///< c
  T share_gain = 0;
  T offset_gain = 0;
  T target_gain = 0;
  T negative_gain = 0.1;  ///< A factor on r where q < 0, since powers are positive.
  T ratio_floor = 0;      ///< Added to r, so that one small q does not set γ to zero.
  T em_share = 0;         ///< The fraction of the EM value μ² + Σ in the new γ.
  T delta_step = 0.5;     ///< δ moves by this fraction of the distance to δ*.
  T delta_damping = 1;    ///< The weight of Σ beside μ² in the curvature that gives δ*.
  T delta_keep = 1;   ///< A factor on the old δ, against the overshoot of the first-order model.
  T delta_reach = 1;  ///< The limit of |δ|, in half cells.
  T noise_gain = 1;   ///< W is scaled by noise_gain / T + noise_floor.
  T noise_floor = 0;

  // Host access to the members by index, in the order above.

  std::array<T, kLayerValueCount> get_values() const {
    return std::bit_cast<std::array<T, kLayerValueCount>>(*this);
  }
  /// Returns the weights whose member i is `get_value(i)`.
  template <class F>
  static LayerWeights generate(F get_value) {
    return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
      return LayerWeights{get_value(kIndex)...};
    }(std::make_integer_sequence<int, kLayerValueCount>{});
  }
  template <class U>
  LayerWeights<U> cast() const {
    return LayerWeights<U>::generate([values = get_values()](int i) { return U(values[i]); });
  }
};

/// With ψ = a + δd: q = ψᵀS⁻¹z, q′ = dᵀS⁻¹z, s = ψᵀS⁻¹ψ, t = ψᵀS⁻¹d and v = dᵀS⁻¹d.
template <class V>
struct PosteriorForms {
  V q;
  V q_derivative;
  V s;
  V t;
  V v;
};

template <class V>
struct PointUpdate {
  V gamma;
  V delta;
  V mean;      ///< μ
  V variance;  ///< Σ_ll
};

template <class V, class T>
SPARSEDOA_INLINE PointUpdate<V> compute_point_update(const LayerWeights<T>& w, V gamma, V delta,
                                                     V half_cell, PosteriorForms<V> f) {
  const V s = max(f.s, V(1e-6));  // rounding can make it zero under a strong peak
  const V inverse_s = V(1) / s;
  const V well_determinedness = min(gamma * s, V(1 - 1e-6));
  const V mean = gamma * f.q;
  const V variance = gamma * (V(1) - well_determinedness);

  // A Newton step on δ, along the component of d that is orthogonal to ψ.
  const V gradient = mean * (f.q_derivative - f.q * f.t * inverse_s);
  const V curvature = (mean * mean + V(w.delta_damping) * variance) *
                      max(f.v - f.t * f.t * inverse_s, V(1e-4) * f.v);
  const V inverse_half_cell = V(1) / half_cell;
  const V newton_step = gradient / max(curvature, V(1e-18));
  const V squared_target = min(square((delta + newton_step) * inverse_half_cell), V(16));

  const V ratio = f.q * f.q * inverse_s * select(f.q < V(0), V(w.negative_gain), V(1));
  const V exponent = V(w.log_gain) + V(w.gamma_power) * approximate_log(gamma) +
                     V(w.ratio_power) * approximate_log(ratio + V(w.ratio_floor + T(1e-20))) +
                     V(w.share_power) * approximate_log(well_determinedness) +
                     V(w.share_gain) * well_determinedness +
                     V(w.offset_gain) * square(delta * inverse_half_cell) +
                     V(w.target_gain) * squared_target;
  const V next_gamma = V(w.em_share) * (mean * mean + variance) +
                       V(T(1) - w.em_share) * approximate_exp(min(exponent, V(10)));

  const V max_offset = V(w.delta_reach) * half_cell;
  const V next_delta = V(w.delta_keep) * delta + V(w.delta_step) * newton_step;
  return {clamp(next_gamma, V(1e-11), V(20)), clamp(next_delta, -max_offset, max_offset), mean,
          variance};
}

}  // namespace sparsedoa::kernels
