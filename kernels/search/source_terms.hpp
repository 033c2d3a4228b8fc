// What the Gaussian objective shares with its nuisance models.
#pragma once

#include "kernels/search/fit.hpp"
#include "kernels/search/likelihood.hpp"
#include "kernels/search/solver.hpp"

namespace sparsedoa::kernels {

/// One vector x for each parameter of each source: the response a for its power, and a derivative
/// of a for each coordinate. The parameter changes Ω by s (x aᴴ + a xᴴ).
template <class V, int kTermCount>
struct SourceTerms {
  SPARSEDOA_STEP SourceTerms(int slot_capacity, int sensor_count, bool has_weighted,
                             ScratchAllocator& scratch)
      : responses(kTermCount * slot_capacity, sensor_count, scratch),
        weighted(has_weighted ? kTermCount * slot_capacity : 0, sensor_count, scratch) {}

  /// The index of a, for the term x.
  SPARSEDOA_INLINE int get_base(int term) const { return term - term % kTermCount; }

  /// s
  template <class Parameters>
  SPARSEDOA_INLINE V get_scale(const Parameters& fit, int term) const {
    return fit.power[term / kTermCount] * V(term % kTermCount == 0 ? 0.5F : 1.0F);
  }

  Vectors<Complex<V>> responses;  ///< x
  Vectors<Complex<V>> weighted;   ///< W x
};

/// The factor by which a relative step changes a power. Ω is linear in the powers.
template <class V>
SPARSEDOA_INLINE V get_power_ratio(V step) {
  return clamp(V(1) + step, V(1 / SearchPolicy::kMaxPowerRatio), V(SearchPolicy::kMaxPowerRatio));
}

/// A bound on the float32 error of a cost, from the sum of N terms and from the smallest pivots.
template <class V>
SPARSEDOA_STEP V estimate_cost_rounding(V cost, V noise, V snapshot_count, int sensor_count) {
  return V(0.01F) + V(1e-6F) * fabs(cost) +
         V(sensor_count) * (V(5e-7F) * snapshot_count + V(1e-7F) * sqrt(snapshot_count) / noise);
}

}  // namespace sparsedoa::kernels
