#pragma once

#include "kernels/search/plan.hpp"

namespace sparsedoa::kernels {

/// What screening determines about a block. In memory, N elements of scratch and the columns of B,
/// the weighted principal eigenvectors of R, follow it.
struct BlockSummary {
  int block;             ///< Its index in the batch.
  float snapshot_count;  ///< How many are independent.
  int valid_sensor_count;
  bool has_dead_sensor;
  bool is_offset_ambiguous;  ///< Whether a removed channel mean could be static targets.

  int signal_rank;           ///< The eigenvalues of R above the noise, up to `get_max_signal_rank`.
  float signal_energy;       ///< ‖B‖²
  float subspace_noise;      ///< The mean of the other eigenvalues.
  float principal_fraction;  ///< The largest eigenvalue over tr R.

  SPARSEDOA_STEP static int get_byte_count(const SearchPlan& plan) {
    const int element_count = (1 + plan.get_max_signal_rank()) * plan.sensor_count;
    return static_cast<int>(sizeof(BlockSummary) + element_count * sizeof(Complex<float>));
  }

  SPARSEDOA_INLINE Complex<float>* get_scratch() {
    return reinterpret_cast<Complex<float>*>(this + 1);
  }
  SPARSEDOA_INLINE Complex<float>* get_signal(const SearchPlan& plan, int column) {
    return get_scratch() + (1 + column) * plan.sensor_count;
  }
};

/// Element `index` of each lane's complex array `get_array(object)`.
template <class Lanes, class Getter>
SPARSEDOA_STEP auto load_complex(const Lanes& lanes, Getter get_array, int index) {
  const auto real = lanes.load([&](auto& object) { return get_array(object)[index].re; });
  return Complex<std::remove_const_t<decltype(real)>>{
      real, lanes.load([&](auto& object) { return get_array(object)[index].im; })};
}

template <class Lanes, class Getter, class V>
SPARSEDOA_STEP void store_complex(const Lanes& lanes, Getter get_array, int index,
                                  Complex<V> value) {
  lanes.store(value.re, [&](auto& object) -> float& { return get_array(object)[index].re; });
  lanes.store(value.im, [&](auto& object) -> float& { return get_array(object)[index].im; });
}

}  // namespace sparsedoa::kernels
