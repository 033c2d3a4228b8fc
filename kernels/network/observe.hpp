// Vectorisation and whitening: the observation z, with a complex entry for each lag, and its
// covariance W for one snapshot. Adding W to S is equivalent to whitening by it.
#pragma once

#include "kernels/covariance/records.hpp"
#include "kernels/math/scratch.hpp"
#include "kernels/network/invert.hpp"
#include "kernels/network/plan.hpp"

namespace sparsedoa::kernels {

/// The diagonal loading of a dead sensor, large enough to give its pairs no weight.
inline constexpr float kDeadSensorLoading = 1000;

/// Writes the covariance of the groups' means of y yᴴ (of their sums, if lags are merged), where y
/// has the N × N covariance `c`.
template <class Team, class T, class V, class Matrix>
SPARSEDOA_STEP void compute_group_covariance(Team team, const NetworkPlan<T>& plan,
                                             const Complex<V>* c, Matrix output) {
  for (int p = team.rank(); p < plan.group_count; p += team.size()) {
    for (int q = 0; q <= p; ++q) {
      Complex<V> covariance = Complex<V>::zero();
      Complex<V> pseudo = Complex<V>::zero();
      for (int m = plan.group_start[p]; m < plan.group_start[p + 1]; ++m) {
        const Complex<V>* far = c + plan.pairs[m].far * plan.sensor_count;
        const Complex<V>* near = c + plan.pairs[m].near * plan.sensor_count;
        for (int n = plan.group_start[q]; n < plan.group_start[q + 1]; ++n) {
          const SensorPair other = plan.pairs[n];
          covariance.add_conj(far[other.far], near[other.near]);
          pseudo.add_conj(far[other.near], near[other.far]);
        }
      }
      const V scale(plan.has_merged_lags()
                        ? T(0.5)
                        : T(0.5) / (plan.get_pair_count(p) * plan.get_pair_count(q)));
      output.set_block(p, q, make_real_block(covariance * scale, pseudo * scale));
    }
  }
  team.sync();
}

/// The working arrays of `compute_observation`.
template <class V>
struct ObservationScratch {
  template <class T>
  SPARSEDOA_INLINE ObservationScratch(const NetworkPlan<T>& plan, ScratchAllocator& allocator)
      : full(allocator.allocate<Complex<V>>(square(plan.sensor_count))),
        loading(allocator.allocate<V>(plan.sensor_count)) {
    if (!plan.has_merged_lags()) return;
    const int order = 2 * plan.group_count;
    score = allocator.allocate<V>(order);
    panel = allocator.allocate<V>(get_panel_size(order));
    matrix = {allocator.allocate<V>(SymmetricView<V>::get_size(order)),
              SymmetricView<V>::get_stride(order)};
  }

  /// Returns the number of values of V that the arrays take.
  template <class T>
  SPARSEDOA_INLINE static int get_size(const NetworkPlan<T>& plan) {
    ScratchAllocator allocator;
    const ObservationScratch scratch(plan, allocator);
    return static_cast<int>(allocator.get_byte_count() / sizeof(V));
  }

  Complex<V>* full;  ///< R_ε or its inverse, with both triangles.
  V* loading;
  V* score = nullptr;
  V* panel = nullptr;
  SymmetricView<V> matrix{};
};

/// full ← full⁻¹, through the real matrix of twice the order.
template <class Team, class V>
SPARSEDOA_STEP void invert_hermitian(Team team, int sensor_count,
                                     const ObservationScratch<V>& scratch) {
  for (int i = team.rank(); i < sensor_count; i += team.size()) {
    for (int j = 0; j <= i; ++j) {
      scratch.matrix.set_block(
          i, j, make_real_block(scratch.full[i * sensor_count + j], Complex<V>::zero()));
    }
  }
  team.sync();
  invert_matrix(team, scratch.matrix, 2 * sensor_count, scratch.panel);
  for (int i = team.rank(); i < sensor_count; i += team.size()) {
    for (int j = 0; j <= i; ++j) {
      const Complex<V> entry{scratch.matrix(2 * i, 2 * j),
                             i == j ? V(0) : scratch.matrix(2 * i + 1, 2 * j)};
      scratch.full[j * sensor_count + i] = conj(entry);
      scratch.full[i * sensor_count + j] = entry;
    }
  }
  team.sync();
}

/// Merges the pairs of each lag without loss, by weighted least squares with the sensors' powers as
/// nuisance parameters: z and W are the lag parts of F⁻¹h and F⁻¹, where with G = R_ε⁻¹ and a basis
/// B_a, F_ab = tr(G B_a G B_b) and h_a = tr(B_a G R G).
template <class Team, class T, class V, class Matrix>
SPARSEDOA_STEP void merge_lags(Team team, const NetworkPlan<T>& plan,
                               const ObservationScratch<V>& scratch, V* z, Matrix w) {
  const int sensor_count = plan.sensor_count;
  const int order = 2 * plan.group_count;
  invert_hermitian(team, sensor_count, scratch);
  compute_group_covariance(team, plan, scratch.full, scratch.matrix);  // F / 4

  for (int p = team.rank(); p < plan.group_count; p += team.size()) {
    Complex<V> sum = Complex<V>::zero();  // of G R G = G − G ε G
    for (int m = plan.group_start[p]; m < plan.group_start[p + 1]; ++m) {
      const Complex<V>* far = scratch.full + plan.pairs[m].far * sensor_count;
      const Complex<V>* near = scratch.full + plan.pairs[m].near * sensor_count;
      sum = sum + far[plan.pairs[m].near];
      for (int k = 0; k < sensor_count; ++k)
        sum.subtract_conj(far[k] * scratch.loading[k], near[k]);
    }
    scratch.score[2 * p] = sum.re * V(0.5);  // h / 4
    scratch.score[2 * p + 1] = sum.im * V(0.5);
    V& real = scratch.matrix(2 * p, 2 * p);
    V& imaginary = scratch.matrix(2 * p + 1, 2 * p + 1);
    real *= V(1 + plan.jitter / 4);
    // A sensor's power has no imaginary part, so that row only needs a non-zero diagonal.
    imaginary = p < plan.lag_count ? imaginary * V(1 + plan.jitter / 4) : real;
  }
  team.sync();

  invert_matrix(team, scratch.matrix, order, scratch.panel);
  for (int i = team.rank(); i < plan.get_order(); i += team.size()) {
    z[i] = multiply_row(scratch.matrix, order, i, scratch.score);
  }
  for (int p = team.rank(); p < plan.lag_count; p += team.size()) {
    for (int q = 0; q <= p; ++q) {
      const RealBlock<V> block = scratch.matrix.get_block(p, q);
      const V scale(0.25);
      w.set_block(p, q, {block.rr * scale, block.ri * scale, block.ir * scale, block.ii * scale});
    }
  }
  team.sync();
}

/// Writes z and W. W is built from R_ε = R + loading · I, which keeps it well conditioned and lets
/// T be below N. `memory` holds `ObservationScratch::get_size` values.
template <class Team, class T, class V, class Matrix>
SPARSEDOA_STEP void compute_observation(Team team, const NetworkPlan<T>& plan, PackedHermitian<V> r,
                                        V loading, V* memory, V* z, Matrix w) {
  const int sensor_count = plan.sensor_count;
  ScratchAllocator allocator(memory);
  const ObservationScratch<V> scratch(plan, allocator);
  for (int i = team.rank(); i < sensor_count; i += team.size()) {
    for (int j = 0; j < sensor_count; ++j) scratch.full[i * sensor_count + j] = r(i, j);
    scratch.loading[i] = select(r(i, i).re > V(0), loading, V(kDeadSensorLoading));
    scratch.full[i * sensor_count + i].re += scratch.loading[i];
  }
  team.sync();

  if (plan.has_merged_lags()) return merge_lags(team, plan, scratch, z, w);
  for (int p = team.rank(); p < plan.lag_count; p += team.size()) {
    Complex<V> mean = Complex<V>::zero();
    for (int m = plan.group_start[p]; m < plan.group_start[p + 1]; ++m) {
      mean = mean + r(plan.pairs[m].far, plan.pairs[m].near) * V(T(1) / plan.get_pair_count(p));
    }
    z[2 * p] = mean.re;
    z[2 * p + 1] = mean.im;
  }
  compute_group_covariance(team, plan, scratch.full, w);
}

}  // namespace sparsedoa::kernels
