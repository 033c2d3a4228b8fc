// What the covariance and the network leave of each block for the search.
#pragma once

#include <cstddef>

#include "kernels/math/complex.hpp"
#include "sparsedoa/result.hpp"

namespace sparsedoa::kernels {

/// A Hermitian matrix in N² reals: real parts on and below the diagonal, imaginary parts above.
template <class V>
struct PackedHermitian {
  V* data;
  int size;

  SPARSEDOA_INLINE Complex<V> operator()(int i, int j) const {
    if (i == j) return {data[i * size + i], V(0)};
    return i > j ? Complex<V>{data[i * size + j], data[j * size + i]}
                 : Complex<V>{data[j * size + i], -data[i * size + j]};
  }
  /// For i ≥ j.
  SPARSEDOA_INLINE void set(int i, int j, Complex<V> value) const {
    data[j * size + i] = value.im;
    data[i * size + j] = value.re;
  }
};

/// A local maximum of the network's spectrum. A slot without one has a power of 0.
struct Peak {
  float u;
  float power;
};

struct BlockRecord {
  double mean_sensor_power;  ///< In the input's units. It is the unit of the block's covariance.
  Status status;             ///< `ok`, `silent` or `invalid`.
};

struct Records {
  int sensor_count;
  int peak_capacity;   ///< Peaks for each block.
  float* covariances;  ///< Sensors by position, scaled to trace N. A dead sensor's row is zero.
  BlockRecord* blocks;
  Peak* peak_data;  ///< Highest first.

  SPARSEDOA_INLINE PackedHermitian<float> get_covariance(std::ptrdiff_t block) const {
    return {covariances + block * sensor_count * sensor_count, sensor_count};
  }
  SPARSEDOA_INLINE Peak* get_peaks(std::ptrdiff_t block) const {
    return peak_data + block * peak_capacity;
  }
};

/// The blocks in the lanes. Lanes beyond `count` repeat the last block, and store nothing.
struct LaneBlocks {
  const int* indices;
  int count;

  SPARSEDOA_INLINE int operator[](int lane) const { return indices[min(lane, count - 1)]; }
};

/// Calls `run` with each vector's worth of `blocks`.
template <class V, class F>
void for_each_vector(LaneBlocks blocks, F run) {
  for (int first = 0; first < blocks.count; first += kLanes<V>) {
    run(LaneBlocks{blocks.indices + first, min(blocks.count - first, kLanes<V>)});
  }
}

}  // namespace sparsedoa::kernels
