// The layer sequence of the unfolded network, and its steps for run-time sizes.
#pragma once

#include "kernels/network/layer.hpp"
#include "kernels/network/observe.hpp"

namespace sparsedoa::kernels {

/// One layer of a pass. In training each lane has its own `snapshot_count`.
template <class V>
struct LayerArguments {
  int index;
  bool is_last;
  V snapshot_count;
};

/// One SBL iteration. `Steps` is `Network`, or a GPU implementation of the same three steps.
template <class Steps, class V>
SPARSEDOA_INLINE void run_layer(Steps& steps, const LayerArguments<V>& layer) {
  steps.compute_moments(layer);    // m_n(k) = Σ_l γ_l δ_lⁿ exp(−jπ k u_l)
  steps.invert_covariance(layer);  // S = W + ψ Γ ψᵀ, inverted and summed by table row
  steps.update_spectrum(layer);    // the forms of equation (20), and the learned step for γ and δ
}

template <class V, class Steps>
SPARSEDOA_INLINE void run_layers(Steps& steps, const NetworkPass& pass) {
  for (int index = 0; index < pass.depth; ++index) {
    run_layer(steps, LayerArguments<V>{index, index + 1 == pass.depth, V(pass.snapshot_count)});
  }
}

/// The network on one lane value of blocks, with all arrays in memory. `Algebra` supplies the
/// `team`, the two products with the table and the inverse.
template <class V, class Algebra>
class Network {
 public:
  using T = Real<V>;

  SPARSEDOA_INLINE Network(const NetworkPlan<T>& plan, ScratchAllocator& allocator,
                           Algebra algebra = {})
      : plan_(plan), algebra_(algebra) {
    const int order = plan.get_order();
    const int matrix_size = SymmetricView<V>::get_size(order);
    const auto allocate_forms = [&](int length) {
      return EvenOddView<V>{allocator.allocate<V>(kFormCount * length),
                            allocator.allocate<V>(kFormCount * length), length};
    };
    panel_ = allocator.allocate<V>(get_panel_size(order));
    z = allocator.allocate<V>(order);
    w = {allocator.allocate<V>(matrix_size), SymmetricView<V>::get_stride(order)};
    s = {allocator.allocate<V>(max(matrix_size, ObservationScratch<V>::get_size(plan))), w.stride};
    spectrum = {allocator.allocate<V>(plan.grid_point_count),
                allocator.allocate<V>(plan.grid_point_count),
                allocator.allocate<V>(plan.grid_point_count)};
    on_grid = allocate_forms(plan.half_grid_size);
    on_lags = allocate_forms(plan.row_count);
  }

  /// Returns the number of values of V that the constructor allocates.
  static std::size_t get_size(const NetworkPlan<T>& plan) {
    ScratchAllocator allocator;
    const Network network(plan, allocator);
    return allocator.get_byte_count() / sizeof(V);
  }

  /// Sets z and W from the covariance `r`, and the spectrum to its state before the first layer.
  SPARSEDOA_INLINE void initialize(PackedHermitian<V> r) {
    compute_observation(algebra_.team, plan_, r, V(plan_.loading), s.data, z, w);
    initialize_spectrum(algebra_.team, plan_, spectrum);
  }

  SPARSEDOA_INLINE void compute_moments(const LayerArguments<V>& layer) {
    split_spectrum(algebra_.team, plan_, spectrum, on_grid);
    algebra_.multiply_moments(plan_, layer.index == 0, on_grid, on_lags);
  }

  SPARSEDOA_INLINE void invert_covariance(const LayerArguments<V>& layer) {
    assemble_covariance(algebra_.team, plan_, make_moment_reader(plan_, on_lags), w,
                        compute_noise_scale(plan_.weights[layer.index], layer.snapshot_count), s);
    Algebra::invert(s, plan_.get_order(), panel_);
    fold_inverse(algebra_.team, plan_, s, z, on_lags);
  }

  SPARSEDOA_INLINE void update_spectrum(const LayerArguments<V>& layer) {
    Algebra::template multiply_to_grid<kMomentCount>(plan_, plan_.get_quadratic_range(), on_lags,
                                                     on_grid);
    Algebra::template multiply_to_grid<kLinearFormCount>(plan_, plan_.get_linear_range(), on_lags,
                                                         on_grid);
    update_grid(algebra_.team, plan_, plan_.weights[layer.index], on_grid, spectrum);
  }

  V* z;
  SymmetricView<V> w{};
  SymmetricView<V> s{};  ///< S⁻¹ after a layer. It is also the scratch of `initialize`.
  Spectrum<V> spectrum{};
  EvenOddView<V> on_grid{};  ///< The five forms after a layer.
  EvenOddView<V> on_lags{};

 private:
  const NetworkPlan<T>& plan_;
  Algebra algebra_;
  V* panel_;
};

}  // namespace sparsedoa::kernels
