// The gradient of a loss with respect to every learned value, on one vector of blocks.
//
// The forward pass is the estimator's own `Network`. The backward pass reuses its steps, since they
// are each other's adjoints: spread, to_lags and assemble sum weighted outer products of a and d,
// while fold and to_grid evaluate the quadratic forms in a and d. Only the inverse between them has
// an explicit derivative. Below, x̄ is the adjoint ∂loss/∂x.
#pragma once

#include <algorithm>
#include <vector>

#include "host/plan/weights_fields.hpp"
#include "host/train/derivative.hpp"
#include "kernels/cpu/table_product.hpp"

namespace sparsedoa::kernels {

template <class V>
class Backpropagation {
 public:
  using T = Real<V>;

  explicit Backpropagation(const NetworkPlan<T>& plan)
      : plan_(plan),
        order_(plan.get_order()),
        memory_(CpuNetwork<V>::get_size(plan), V(0)),
        allocator_(memory_.data()),
        network_(plan, allocator_),
        covariance_(square(plan.sensor_count)),
        layers_(plan.layer_count),
        adjoint_(3 * plan.grid_point_count),
        outputs_(6 * plan.grid_point_count * plan.layer_count, V(0)),
        grid_adjoint_(2 * kFormCount * plan.half_grid_size),
        matrices_(3 * square(order_)),
        vectors_(3 * order_) {}

  /// The input of `run_forward`.
  PackedHermitian<V> get_covariance() { return {covariance_.data(), plan_.sensor_count}; }
  /// The output of `run_forward` after `depth` layers.
  Spectrum<V> get_output(int depth) { return get_spectrum(outputs_, 2 * depth - 2); }
  /// The input of `run_backward`: the adjoint of `get_output(depth)`, initially zero.
  Spectrum<V> get_output_adjoint(int depth) { return get_spectrum(outputs_, 2 * depth - 1); }

  /// Runs the network, and records each layer's inputs.
  void run_forward(V snapshot_count) {
    snapshot_count_ = snapshot_count;
    network_.initialize(get_covariance());
    const Spectrum<V> spectrum = network_.spectrum;
    for (int m = 0; m < plan_.layer_count; ++m) {
      LayerRecord& layer = layers_[m];
      layer.noise = compute_noise_scale(plan_.weights[m], snapshot_count);
      layer.gamma.assign(spectrum.gamma, spectrum.gamma + plan_.grid_point_count);
      layer.delta.assign(spectrum.delta, spectrum.delta + plan_.grid_point_count);
      run_layer(network_, LayerArguments<V>{m, m + 1 == plan_.layer_count, snapshot_count});
      layer.inverse.assign(network_.s.data, network_.s.data + order_ * network_.s.stride);
      layer.forms.resize(kFormCount * plan_.grid_point_count);
      for (int l = 0; l < plan_.grid_point_count; ++l) {
        for (int n = 0; n < kFormCount; ++n) {
          layer.forms[l * kFormCount + n] = get_form_value(plan_, network_.on_grid, n, l);
        }
      }
      std::copy_n(spectrum.gamma, plan_.grid_point_count, get_output(m + 1).gamma);
      std::copy_n(spectrum.delta, plan_.grid_point_count, get_output(m + 1).delta);
      std::copy_n(spectrum.mean, plan_.grid_point_count, get_output(m + 1).mean);
    }
  }

  /// Writes the gradient in the order of `get_learned_values`; entry 0 is for `plan.loading`.
  void run_backward(V* gradient) {
    std::fill_n(gradient, kSharedValueCount + plan_.layer_count * kLayerValueCount, V(0));
    std::ranges::fill(adjoint_, V(0));
    differentiate_observation();
    for (int m = plan_.layer_count - 1; m >= 0; --m) {
      V* const weights_adjoint = gradient + kSharedValueCount + m * kLayerValueCount;
      backpropagate_update(plan_.weights[m], layers_[m], get_output_adjoint(m + 1),
                           weights_adjoint);
      const SymmetricView<V> s_bar = backpropagate_inverse(layers_[m]);
      backpropagate_noise_scale(
          plan_.weights[m],
          compute_trace_product(s_bar, [&](int index) { return w_[index].value; }),
          weights_adjoint);
      gradient[0] += layers_[m].noise * compute_trace_product(s_bar, [&](int index) {
                       return w_[index].link.derivative;
                     });
      for (int i = 0; i < order_; ++i) gradient[0] += get_z_bar()[i] * z_[i].link.derivative;
      backpropagate_spread(layers_[m], s_bar);
    }
    for (int l = 0; l < plan_.grid_point_count; ++l) gradient[1] += get_state_adjoint().gamma[l];
  }

 private:
  using Traced = typename Tape<V>::Traced;

  struct LayerRecord {
    V noise;
    std::vector<V> gamma;    // before the update
    std::vector<V> delta;    // before the update
    std::vector<V> inverse;  // G = S⁻¹
    std::vector<V> forms;    // the five functions, by grid point
  };

  Spectrum<V> get_spectrum(std::vector<V>& memory, int index) const {
    V* const first = memory.data() + 3 * index * plan_.grid_point_count;
    return {first, first + plan_.grid_point_count, first + 2 * plan_.grid_point_count};
  }
  /// The adjoints of γ and δ from the later layers.
  Spectrum<V> get_state_adjoint() { return get_spectrum(adjoint_, 0); }
  EvenOddView<V> get_forms_adjoint() {
    return {grid_adjoint_.data(), grid_adjoint_.data() + kFormCount * plan_.half_grid_size,
            plan_.half_grid_size};
  }
  /// Storage for both triangles.
  SymmetricView<V> get_matrix(int index) {
    return {matrices_.data() + index * square(order_), order_};
  }
  V* get_z_bar() { return vectors_.data(); }

  /// z and W with their derivatives with respect to the loading.
  void differentiate_observation() {
    std::vector<Dual<V>> r(square(plan_.sensor_count));
    for (std::size_t index = 0; index < r.size(); ++index)
      r[index].value = get_covariance().data[index];
    std::vector<Dual<V>> scratch(ObservationScratch<Dual<V>>::get_size(plan_));
    z_.resize(order_);
    w_.resize(square(order_));
    compute_observation(team_, plan_, PackedHermitian<Dual<V>>{r.data(), plan_.sensor_count},
                        Dual<V>(V(plan_.loading), {V(1)}), scratch.data(), z_.data(),
                        SymmetricView<Dual<V>>{w_.data(), order_});
  }

  SPARSEDOA_INLINE static LayerWeights<Traced> trace_weights(Tape<V>& tape,
                                                             const LayerWeights<T>& weights) {
    const auto values = weights.get_values();
    return LayerWeights<Traced>::generate([&](int i) { return tape.add_input(V(values[i])); });
  }

  SPARSEDOA_INLINE static void accumulate_adjoints(Tape<V>& tape,
                                                   const LayerWeights<Traced>& weights, V* sums) {
    const auto values = weights.get_values();
#pragma GCC unroll 64
    for (int i = 0; i < kLayerValueCount; ++i) sums[i] += tape.get_adjoint(values[i]);
  }

  /// From the adjoints of a layer's output to those of its weights, its five functions, and its γ
  /// and δ as far as the update reads them directly.
  __attribute__((flatten)) void backpropagate_update(const LayerWeights<T>& weights,
                                                     const LayerRecord& layer,
                                                     Spectrum<V> output_adjoint,
                                                     V* weights_adjoint) {
    const Spectrum<V> state_adjoint = get_state_adjoint();
    const EvenOddView<V> forms_adjoint = get_forms_adjoint();
    std::ranges::fill(grid_adjoint_, V(0));
    for (int l = 0; l < plan_.grid_point_count; ++l) {
      Tape<V> tape;
      const LayerWeights<Traced> traced = trace_weights(tape, weights);
      const Traced gamma = tape.add_input(layer.gamma[l]);
      const Traced delta = tape.add_input(layer.delta[l]);
      Traced forms[kFormCount];
      SPARSEDOA_UNROLL
      for (int n = 0; n < kFormCount; ++n)
        forms[n] = tape.add_input(layer.forms[l * kFormCount + n]);
      const PointUpdate<Traced> point = compute_point_update(
          traced, gamma, delta, Traced(plan_.half_cell[l]), shift_forms(forms, delta));
      tape.get_adjoint(point.gamma) += state_adjoint.gamma[l] + output_adjoint.gamma[l];
      tape.get_adjoint(point.delta) += state_adjoint.delta[l] + output_adjoint.delta[l];
      tape.get_adjoint(point.mean) += output_adjoint.mean[l];
      tape.propagate_adjoints();

      accumulate_adjoints(tape, traced, weights_adjoint);
      state_adjoint.gamma[l] = tape.get_adjoint(gamma);
      state_adjoint.delta[l] = tape.get_adjoint(delta);
      const bool is_positive = l >= plan_.get_positive_index(0);
      const int column =
          is_positive ? l - plan_.get_positive_index(0) : plan_.get_negative_index(0) - l;
      SPARSEDOA_UNROLL
      for (int n = 0; n < kFormCount; ++n) {
        const V form_adjoint = tape.get_adjoint(forms[n]);
        forms_adjoint.set(n, column,
                          forms_adjoint.get(n, column) +
                              Complex<V>{form_adjoint, is_positive ? form_adjoint : -form_adjoint});
      }
    }
  }

  void backpropagate_noise_scale(const LayerWeights<T>& weights, V scale_adjoint,
                                 V* weights_adjoint) const {
    Tape<V> tape;
    const LayerWeights<Traced> traced = trace_weights(tape, weights);
    tape.get_adjoint(compute_noise_scale(traced, Traced(snapshot_count_, {}))) = scale_adjoint;
    tape.propagate_adjoints();
    accumulate_adjoints(tape, traced, weights_adjoint);
  }

  /// From the five functions' adjoints to S̄ and z̄. The quadratic forms give G an adjoint M, and
  /// the linear ones give y = Gz an adjoint ȳ; then z̄ = Gȳ and S̄ = −GMG − z̄yᵀ, made symmetric.
  SymmetricView<V> backpropagate_inverse(LayerRecord& layer) {
    const EvenOddView<V> on_lags = network_.on_lags;
    CpuAlgebra::multiply_to_lags<kMomentCount>(plan_, plan_.get_quadratic_range(),
                                               get_forms_adjoint(), on_lags);
    CpuAlgebra::multiply_to_lags<kLinearFormCount>(plan_, plan_.get_linear_range(),
                                                   get_forms_adjoint(), on_lags);
    NetworkPlan<T> plan_without_jitter = plan_;
    plan_without_jitter.jitter = 0;
    const SymmetricView<V> m = get_matrix(0);
    assemble_covariance(team_, plan_without_jitter, make_moment_reader(plan_, on_lags), network_.w,
                        V(0), m);

    V* const y = get_z_bar() + order_;
    V* const y_bar = y + order_;
    for (int p = 0; p < plan_.lag_count; ++p) {
      const int k = plan_.first_lag_row + p;
      const Complex<V> value_term = on_lags.get(kMomentCount, k);
      const Complex<V> derivative_term = on_lags.get(kMomentCount + 1, k) * V(plan_.frequency[k]);
      y_bar[2 * p] = value_term.re - derivative_term.im;
      y_bar[2 * p + 1] = -value_term.im - derivative_term.re;
    }
    const SymmetricView<V> stored_inverse{layer.inverse.data(), network_.s.stride};
    const SymmetricView<V> g = get_matrix(1);
    for (int i = 0; i < order_; ++i) {
      y[i] = multiply_row(stored_inverse, order_, i, network_.z);
      get_z_bar()[i] = multiply_row(stored_inverse, order_, i, y_bar);
      for (int j = 0; j <= i; ++j) {
        g(j, i) = g(i, j) = stored_inverse(i, j);
        m(j, i) = m(i, j);
      }
    }

    // Both triangles are computed and averaged: in float32, one alone spreads the rounding of the
    // noise subspace, where G is huge, into the directions of the sources.
    multiply_by_transpose(g, m, get_matrix(2));
    multiply_by_transpose(g, get_matrix(2), m);
    for (int i = 0; i < order_; ++i) {
      for (int j = 0; j <= i; ++j) {
        m(i, j) = (m(i, j) + m(j, i) + get_z_bar()[i] * y[j] + y[i] * get_z_bar()[j]) * V(-0.5);
      }
    }
    for (int p = 0; p < plan_.lag_count; ++p) {  // `add_jitter` is its own adjoint
      m.set_block(p, p, add_jitter(plan_.jitter, m.get_block(p, p)));
    }
    return m;
  }

  /// out = A Bᵀ for full matrices. The order is even.
  void multiply_by_transpose(SymmetricView<V> a, SymmetricView<V> b, SymmetricView<V> out) const {
    for (int i = 0; i < order_; i += 2) {
      int j = 0;
      for (; j + 4 <= order_; j += 4) multiply_tile<4>(&a(i, 0), &b(j, 0), &out(i, j));
      if (j < order_) multiply_tile<2>(&a(i, 0), &b(j, 0), &out(i, j));
    }
  }

  template <int kColumns>
  SPARSEDOA_INLINE void multiply_tile(const V* a, const V* b, V* out) const {
    V sum[2 * kColumns];
    SPARSEDOA_UNROLL
    for (V& entry : sum) entry = V(0);
    for (int k = 0; k < order_; ++k) {
      SPARSEDOA_UNROLL
      for (int n = 0; n < 2 * kColumns; ++n) {
        sum[n] += a[n / kColumns * order_ + k] * b[n % kColumns * order_ + k];
      }
    }
    SPARSEDOA_UNROLL
    for (int n = 0; n < 2 * kColumns; ++n) out[n / kColumns * order_ + n % kColumns] = sum[n];
  }

  /// tr(S̄ X) for a symmetric X, whose entry at an offset is `entry(offset)`.
  template <class F>
  V compute_trace_product(SymmetricView<V> s_bar, F entry) const {
    V diagonal(0);
    V off_diagonal(0);
    for (int i = 0; i < order_; ++i) {
      diagonal += s_bar(i, i) * entry(i * order_ + i);
      for (int j = 0; j < i; ++j) off_diagonal += s_bar(i, j) * entry(i * order_ + j);
    }
    return diagonal + V(2) * off_diagonal;
  }

  /// Adds the adjoints of γ and δ through S, whose factors γ, γδ and γδ² have aᵀS̄a, 2aᵀS̄d and dᵀS̄d
  /// as their adjoints.
  void backpropagate_spread(const LayerRecord& layer, SymmetricView<V> s_bar) {
    fold_quadratic_forms(team_, plan_, s_bar, network_.on_lags);
    CpuAlgebra::multiply_to_grid<kMomentCount>(plan_, plan_.get_quadratic_range(), network_.on_lags,
                                               network_.on_grid);
    const Spectrum<V> state_adjoint = get_state_adjoint();
    for (int l = 0; l < plan_.grid_point_count; ++l) {
      const auto get_form = [&](int n) { return get_form_value(plan_, network_.on_grid, n, l); };
      const V delta = layer.delta[l];
      state_adjoint.gamma[l] += get_form(0) + delta * (get_form(1) + delta * get_form(2));
      state_adjoint.delta[l] += layer.gamma[l] * (get_form(1) + V(2) * delta * get_form(2));
    }
  }

  const NetworkPlan<T>& plan_;
  int order_;
  SerialTeam team_;
  std::vector<V> memory_;
  ScratchAllocator allocator_;
  CpuNetwork<V> network_;
  std::vector<V> covariance_;
  V snapshot_count_{};
  std::vector<LayerRecord> layers_;
  std::vector<Dual<V>> z_;
  std::vector<Dual<V>> w_;
  std::vector<V> adjoint_;
  std::vector<V> outputs_;
  std::vector<V> grid_adjoint_;
  std::vector<V> matrices_;
  std::vector<V> vectors_;
};

}  // namespace sparsedoa::kernels
