// Non-owning views of the network's arrays.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/math/complex.hpp"

namespace sparsedoa::kernels {

/// The 2 × 2 block of a real matrix that couples two complex entries. In a member's name the first
/// letter selects the row and the second the column: r for the real part, i for the imaginary part.
template <class V>
struct RealBlock {
  V rr;
  V ri;
  V ir;
  V ii;
};

/// Returns the covariance of the real and imaginary parts of two complex entries, from half their
/// covariance and half their pseudo-covariance.
template <class V>
SPARSEDOA_INLINE RealBlock<V> make_real_block(Complex<V> covariance, Complex<V> pseudo) {
  return {covariance.re + pseudo.re, pseudo.im - covariance.im, covariance.im + pseudo.im,
          covariance.re - pseudo.re};
}

/// Block (p, q ≤ p) of a matrix with at most 256 block rows. As one word, it lets a GPU load a
/// whole table entry with one instruction.
class BlockIndex {
 public:
  BlockIndex(int p, int q) : bits_((p * (p + 1) / 2 + q) << 16 | p << 8 | q) {}

  SPARSEDOA_INLINE int get_p() const { return static_cast<int>(bits_ >> 8 & 0xFF); }
  SPARSEDOA_INLINE int get_q() const { return static_cast<int>(bits_ & 0xFF); }
  /// Returns the index in the lower triangle, counted row by row.
  SPARSEDOA_INLINE int get_packed_index() const { return static_cast<int>(bits_ >> 16); }

 private:
  std::uint32_t bits_;
};

/// A row-major symmetric matrix, of which only entries (i, j ≤ i) are read.
template <class V>
struct SymmetricView {
  V* data;
  int stride;

  /// Returns an odd stride, so that a column spreads over all cache sets and shared-memory banks.
  SPARSEDOA_INLINE static int get_stride(int order) { return order | 1; }
  SPARSEDOA_INLINE static int get_size(int order) { return order * get_stride(order); }
  SPARSEDOA_INLINE V& operator()(int i, int j) const { return data[i * stride + j]; }

  // Blocks with p ≥ q.

  SPARSEDOA_INLINE RealBlock<V> get_block(int p, int q) const {
    const V* const top = &(*this)(2 * p, 2 * q);
    return {top[0], top[p == q ? stride : 1], top[stride], top[stride + 1]};
  }
  SPARSEDOA_INLINE void set_block(int p, int q, const RealBlock<V>& block) const {
    V* const top = &(*this)(2 * p, 2 * q);
    top[0] = block.rr;
    top[1] = block.ri;
    top[stride] = block.ir;
    top[stride + 1] = block.ii;
  }
  SPARSEDOA_INLINE RealBlock<V> get_block(BlockIndex index) const {
    return get_block(index.get_p(), index.get_q());
  }
  SPARSEDOA_INLINE void set_block(BlockIndex index, const RealBlock<V>& block) const {
    set_block(index.get_p(), index.get_q(), block);
  }
};

/// The operands of the products with the table: functions of u by their even and odd parts, or
/// functions of k by their cosine and sine parts.
template <class V>
struct EvenOddView {
  V* even;
  V* odd;
  std::ptrdiff_t stride;  ///< From one function to the next.

  /// Returns the view whose element (0, 0) is this view's (function, index).
  SPARSEDOA_INLINE EvenOddView offset_by(int function, int index) const {
    return {even + function * stride + index, odd + function * stride + index, stride};
  }
  SPARSEDOA_INLINE Complex<V> get(int function, int index) const {
    return {even[function * stride + index], odd[function * stride + index]};
  }
  SPARSEDOA_INLINE void set(int function, int index, Complex<V> value) const {
    even[function * stride + index] = value.re;
    odd[function * stride + index] = value.im;
  }
};

/// One block's state on the grid.
template <class V>
struct Spectrum {
  V* gamma;
  V* delta;
  V* mean;  ///< μ of the latest layer.
};

}  // namespace sparsedoa::kernels
