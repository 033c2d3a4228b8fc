// A lane type holds one value for each of the blocks that are processed together: a float or a
// double for one block, or a SIMD vector (kernels/cpu/simd.hpp) for several. Steps are templates
// over it, and use only arithmetic, comparisons and the functions declared here.
#pragma once

#include <cmath>
#include <concepts>

// A GPU inlines every step, since a call would force the caller's objects out of registers. Scalar
// code that works on memory anyway is declared SPARSEDOA_OUTLINE, which keeps kernels small.
#ifdef __CUDACC__
#define SPARSEDOA_STEP __host__ __device__ __forceinline__
#define SPARSEDOA_INLINE __host__ __device__ __forceinline__
#define SPARSEDOA_OUTLINE __host__ __device__ __noinline__ inline
#else
#define SPARSEDOA_STEP inline
#define SPARSEDOA_OUTLINE inline
#define SPARSEDOA_INLINE __attribute__((always_inline)) inline
#endif

// For loops of fixed length whose arrays must stay in registers.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define SPARSEDOA_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define SPARSEDOA_UNROLL
#else
#define SPARSEDOA_UNROLL _Pragma("GCC unroll 16")
#endif

namespace sparsedoa::kernels {

inline constexpr double kPi = 3.14159265358979323846;

template <class V>
struct LaneTraits {
  using Real = V;
  static constexpr int kWidth = 1;
  SPARSEDOA_INLINE static V load(const Real* values) { return *values; }
  SPARSEDOA_INLINE static void store(Real* values, V v) { *values = v; }
  SPARSEDOA_INLINE static Real sum(V v) { return v; }
};

/// The scalar type of one lane.
template <class V>
using Real = typename LaneTraits<V>::Real;
/// The result of a comparison. Combine masks with &&, || and !.
template <class V>
using Mask = decltype(V{} < V{});
template <class V>
inline constexpr int kLanes = LaneTraits<V>::kWidth;

/// The value whose lane i is `value(i)`.
template <class V, class F>
SPARSEDOA_INLINE V gather(F value) {
  Real<V> values[kLanes<V>];
  for (int lane = 0; lane < kLanes<V>; ++lane) values[lane] = value(lane);
  return LaneTraits<V>::load(values);
}

/// Calls `take(i, lane i of v)` for the first `count` lanes.
template <class V, class F>
SPARSEDOA_INLINE void scatter(V v, int count, F take) {
  Real<V> values[kLanes<V>];
  LaneTraits<V>::store(values, v);
  for (int lane = 0; lane < count && lane < kLanes<V>; ++lane) take(lane, values[lane]);
}

// The scalar forms of the lane functions. Those of a vector are found through its type.

template <class T>
concept Scalar = std::floating_point<T> || std::integral<T>;

using std::atan2;
using std::cos;
using std::exp;
using std::fabs;
using std::log;
using std::nearbyint;
using std::sin;
using std::sqrt;

SPARSEDOA_INLINE bool any(bool mask) {
  return mask;
}
SPARSEDOA_INLINE bool all(bool mask) {
  return mask;
}

template <std::floating_point T>
SPARSEDOA_INLINE T select(bool mask, T if_true, T if_false) {
  return mask ? if_true : if_false;
}

template <Scalar T>
SPARSEDOA_INLINE T min(T a, T b) {
  return b < a ? b : a;
}

template <Scalar T>
SPARSEDOA_INLINE T max(T a, T b) {
  return a < b ? b : a;
}

/// For the network's update, where an error of 3e-5 is harmless: x is positive and finite, or for
/// the exponential within ±80. SIMD lanes have faster forms.
template <class V>
SPARSEDOA_INLINE V approximate_log(V x) {
  return log(x);
}
template <class V>
SPARSEDOA_INLINE V approximate_exp(V x) {
  return exp(x);
}

/// The mask of all lanes.
template <class V>
SPARSEDOA_INLINE Mask<V> make_full_mask() {
  return V(0) == V(0);
}

template <class V>
SPARSEDOA_INLINE V clamp(V x, V low, V high) {
  return min(max(x, low), high);
}

template <class V>
SPARSEDOA_INLINE V square(V x) {
  return x * x;
}

}  // namespace sparsedoa::kernels
