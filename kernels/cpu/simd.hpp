// The SIMD lane types of the instruction set that this file is being compiled for.
#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

#include "kernels/cpu/isa.hpp"
#include "kernels/math/lane.hpp"

namespace sparsedoa::kernels {

constexpr Isa kIsa = Isa::SPARSEDOA_ISA;

using Floats = xsimd::batch<float>;
using Doubles = xsimd::batch<double>;

template <class T, class Arch>
struct LaneTraits<xsimd::batch<T, Arch>> {
  using V = xsimd::batch<T, Arch>;
  using Real = T;
  static constexpr int kWidth = V::size;
  SPARSEDOA_INLINE static V load(const Real* values) { return V::load_unaligned(values); }
  SPARSEDOA_INLINE static void store(Real* values, V v) { v.store_unaligned(values); }
  SPARSEDOA_INLINE static Real sum(V v) {
#if XSIMD_VERSION_MAJOR < 9
    return xsimd::hadd(v);
#else
    return xsimd::reduce_add(v);
#endif
  }
};

/// x = 2ᵉ (1 + m) with |m| ≤ 1/3, straight from its bits, and a Chebyshev fit to ln(1 + m).
template <>
SPARSEDOA_INLINE Floats approximate_log(Floats x) {
  using Integers = xsimd::batch<std::int32_t>;
  const auto bits = xsimd::bitwise_cast<Integers>(x);
  const Integers exponent = (bits - Integers(0x3f2aaaab)) & Integers(-0x800000);
  const Floats m = xsimd::bitwise_cast<Floats>(bits - exponent) - 1;
  const Floats series =
      (((0.22171589F * m - 0.27525285F) * m + 0.33271671F) * m - 0.4992835F) * m + 1;
  return series * m + xsimd::to_float(exponent) * (0.69314718F / 0x800000);
}

/// 2ⁿ written into the exponent, times a Chebyshev fit to 2ʳ for |r| ≤ 1/2.
template <>
SPARSEDOA_INLINE Floats approximate_exp(Floats x) {
  using Integers = xsimd::batch<std::int32_t>;
  const Floats power = max(x, Floats(-80)) * 1.44269504F;
  const Floats n = nearbyint(power);
  const Floats r = power - n;
  const Floats series =
      (((0.0096663685F * r + 0.055921976F) * r + 0.24022349F) * r + 0.69312105F) * r + 1;
  return xsimd::bitwise_cast<Floats>(xsimd::bitwise_cast<Integers>(series) +
                                     xsimd::to_int(n * 0x800000));
}

/// Treats denormals as zero while it lives; x86 cores take a slow path on them.
class FlushDenormals {
#ifdef __x86_64__
 public:
  SPARSEDOA_INLINE FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | 0x8040); }
  SPARSEDOA_INLINE ~FlushDenormals() { _mm_setcsr(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  unsigned saved_;
#endif
};

}  // namespace sparsedoa::kernels
