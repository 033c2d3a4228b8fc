// Two ways to compute Σ y yᴴ of one block with SIMD vectors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "kernels/cpu/simd.hpp"

#include "kernels/covariance/covariance.hpp"
#include "kernels/math/scratch.hpp"

namespace sparsedoa::kernels {

inline constexpr int kVectorSize = kLanes<Floats>;
/// Snapshots that are staged together. Summing by spans also bounds the rounding error.
inline constexpr int kSpanLength = 256;
inline constexpr int kCacheLineBytes = 64;

inline int get_vector_count(int value_count) {
  return (value_count + kVectorSize - 1) / kVectorSize;
}

inline Floats make_lane_indices() {
  return gather<Floats>([](int lane) { return static_cast<float>(lane); });
}

/// Returns the vector whose lane i is element `kGetIndex(i)` of the concatenation of a and b.
template <auto kGetIndex>
SPARSEDOA_INLINE Floats shuffle_lanes(Floats a, Floats b) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return Floats(__builtin_shufflevector(a.data, b.data, kGetIndex(kLane)...));
  }(std::make_integer_sequence<int, kVectorSize>{});
}

/// Loads `kVectorSize` consecutive values, and separates their real and imaginary parts.
SPARSEDOA_INLINE Complex<Floats> load_complex(const void* address) {
  const Floats a = LaneTraits<Floats>::load(static_cast<const float*>(address));
  const Floats b = LaneTraits<Floats>::load(static_cast<const float*>(address) + kVectorSize);
  return {shuffle_lanes<[](int i) { return 2 * i; }>(a, b),
          shuffle_lanes<[](int i) { return 2 * i + 1; }>(a, b)};
}

/// Returns the vector whose lane i is the sum of the lanes of `values[i]`. xsimd 8's `haddp`
/// permutes these sums on AVX-512.
template <int kStep = 1>
SPARSEDOA_INLINE Floats sum_each_vector(const Floats* values) {
  if constexpr (kStep == kVectorSize) {
    return *values;
  } else {
    const Floats a = sum_each_vector<2 * kStep>(values);
    const Floats b = sum_each_vector<2 * kStep>(values + kStep);
    return shuffle_lanes<[](int i) { return (i & kStep) == 0 ? i : kVectorSize + i - kStep; }>(a,
                                                                                               b) +
           shuffle_lanes<[](int i) { return (i & kStep) == 0 ? i + kStep : kVectorSize + i; }>(a,
                                                                                               b);
  }
}

/// Requests the next block two cache lines at a time, so that the transfers overlap the arithmetic.
/// The addresses are integers, since they may be outside the input.
struct Prefetcher {
  std::uintptr_t address;
  std::uintptr_t end;

  SPARSEDOA_INLINE void prefetch_lines() {
    if (address >= end) return;
    for (int line = 0; line < 2; ++line, address += kCacheLineBytes) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(address));
    }
  }
};

/// Sums y yᴴ with lanes along time, in tiles of 2 × 2 entries. The horizontal sums, which cost as
/// much as 30 snapshots, are done `kVectorSize` at a time by one transposing reduction.
class TimeCorrelator {
 public:
  TimeCorrelator(int sensor_count, ScratchAllocator& allocator)
      : sensor_count_(sensor_count),
        pair_count_((sensor_count + 1) / 2),
        span_(allocator.allocate<Complex<Floats>>(2 * pair_count_ * kSpanLength / kVectorSize)),
        totals_(allocator.allocate<Floats>(get_vector_count(4 * square(pair_count_)))),
        total_indices_(allocator.allocate<int>(square(sensor_count))) {}

  /// Tabulates the index in `totals_` of each entry of R, in the order of `accumulate_span`.
  void initialize() const {
    const int first_diagonal_total = 4 * pair_count_ * (pair_count_ - 1);
    for (int i = 0; i < sensor_count_; ++i) {
      for (int j = 0; j < sensor_count_; ++j) {
        const int row = max(i, j);
        const int column = min(i, j);
        const int tile = row / 2 * (row / 2 - 1) / 2 + column / 2;
        total_indices_[i * sensor_count_ + j] =
            i / 2 == j / 2 ? first_diagonal_total + 4 * (i / 2) + 2 * (i % 2) + j % 2
                           : 8 * tile + 4 * (row % 2) + 2 * (column % 2) + (j > i ? 1 : 0);
      }
    }
  }

  template <class T>
  void correlate(BlockSamples<T> samples, std::int64_t snapshot_count, T scale,
                 Prefetcher prefetcher, float* r) const {
    for (std::int64_t first = 0; first < snapshot_count; first += kSpanLength) {
      const int length = static_cast<int>(min<std::int64_t>(kSpanLength, snapshot_count - first));
      if (std::is_same_v<T, float> && samples.snapshot_stride == 1 && scale == 1 &&
          length >= kVectorSize) {
        stage_contiguous(samples, first, length);
      } else {
        stage_strided(samples, first, length, scale);
      }
      accumulate_span(get_vector_count(length), first == 0, prefetcher);
    }
    const auto* const totals = reinterpret_cast<const float*>(totals_);
    for (int i = 0; i < square(sensor_count_); ++i) r[i] = totals[total_indices_[i]];
  }

 private:
  template <class T>
  void stage_contiguous(BlockSamples<T> samples, std::int64_t first, int length) const {
    const int step_count = get_vector_count(length);
    // The last vector ends with the span, and its overlap with the one before is set to zero.
    const auto is_new =
        make_lane_indices() >= Floats(static_cast<float>(step_count * kVectorSize - length));
    for (int i = 0; i < sensor_count_; ++i) {
      const Complex<T>* const source = samples.get_row(i) + first;
      Complex<Floats>* const row = span_ + i * step_count;
      for (int step = 0; step + 1 < step_count; ++step) {
        row[step] = load_complex(source + step * kVectorSize);
      }
      row[step_count - 1] =
          select(is_new, load_complex(source + length - kVectorSize), Complex<Floats>::zero());
    }
  }

  template <class T>
  void stage_strided(BlockSamples<T> samples, std::int64_t first, int length, T scale) const {
    const int step_count = get_vector_count(length);
    for (int i = 1; i <= sensor_count_; ++i) span_[i * step_count - 1] = Complex<Floats>::zero();
    for (int i = 0; i < sensor_count_; ++i) {
      const Complex<T>* __restrict const source =
          samples.get_row(i) + first * samples.snapshot_stride;
      auto* __restrict const row = reinterpret_cast<Complex<float>*>(span_ + i * step_count);
      const auto copy_row = [&](std::int64_t stride) {
        for (int t = 0; t < length; ++t) row[t] = samples.scale_sample(source[t * stride], scale);
      };
      if (samples.snapshot_stride == 1) {
        copy_row(1);  // a constant stride vectorises
      } else {
        copy_row(samples.snapshot_stride);
      }
    }
    for (int i = 0; i < sensor_count_ * step_count; ++i) span_[i] = load_complex(span_ + i);
  }

  void accumulate_span(int step_count, bool is_first_span, Prefetcher& prefetcher) const {
    Floats partial_sums[std::max(kVectorSize, 8)];
    int partial_count = 0;
    Floats* total = totals_;
    const auto reduce_partial_sums = [&] {
      for (int first = 0; first < partial_count; first += kVectorSize, ++total) {
        const Floats sums = sum_each_vector(partial_sums + first);
        *total = is_first_span ? sums : *total + sums;
      }
      partial_count = 0;
    };
    // With an odd sensor count, the last pair repeats its sensor.
    const auto load_pair = [&](int pair, int step, Complex<Floats>(&values)[2]) {
      values[0] = span_[2 * pair * step_count + step];
      values[1] = span_[min(2 * pair + 1, sensor_count_ - 1) * step_count + step];
    };
    Complex<Floats> rows[2];
    Complex<Floats> columns[2];

    for (int i = 1; i < pair_count_; ++i) {
      for (int j = 0; j < i; ++j) {
        const Complex<Floats> zero = Complex<Floats>::zero();
        Complex<Floats> sums[4] = {zero, zero, zero, zero};
        for (int step = 0; step < step_count; ++step) {
          load_pair(i, step, rows);
          load_pair(j, step, columns);
          prefetcher.prefetch_lines();
          add_outer_product(rows, columns, sums);
        }
        SPARSEDOA_UNROLL
        for (const Complex<Floats>& sum : sums) {
          partial_sums[partial_count++] = sum.re;
          partial_sums[partial_count++] = sum.im;
        }
        if (partial_count >= kVectorSize) reduce_partial_sums();
      }
    }
    for (int i = 0; i < pair_count_; ++i) {
      Floats sums[4] = {Floats(0), Floats(0), Floats(0), Floats(0)};
      for (int step = 0; step < step_count; ++step) {
        load_pair(i, step, rows);
        prefetcher.prefetch_lines();
        add_hermitian_product(rows, sums);
      }
      SPARSEDOA_UNROLL
      for (const Floats& sum : sums) partial_sums[partial_count++] = sum;
      if (partial_count >= kVectorSize) reduce_partial_sums();
    }
    // An incomplete group follows a complete one, or else is padded here.
    if (total == totals_)
      std::fill(partial_sums + partial_count, partial_sums + kVectorSize, Floats(0));
    reduce_partial_sums();
  }

  int sensor_count_;
  int pair_count_;
  Complex<Floats>* span_;  ///< [sensor][step]
  Floats* totals_;
  int* total_indices_;
};

/// Sums y yᴴ with lanes along a row of R, which needs no horizontal sum.
class SensorCorrelator {
 public:
  SensorCorrelator(int sensor_count, ScratchAllocator& allocator)
      : sensor_count_(sensor_count),
        vector_count_(get_vector_count(sensor_count)),
        re_(allocator.allocate<Floats>(kVectorSize * vector_count_)),
        im_(allocator.allocate<Floats>(kVectorSize * vector_count_)) {}

  /// Returns whether this takes fewer operations than `TimeCorrelator`. If so, `snapshot_count` is
  /// at most `kVectorSize`.
  bool is_faster(std::int64_t snapshot_count) const {
    return snapshot_count <= sensor_count_ / vector_count_;
  }

  void initialize() const {
    std::fill_n(re_, kVectorSize * vector_count_, Floats(0));
    std::fill_n(im_, kVectorSize * vector_count_, Floats(0));
  }

  /// Writes up to `kVectorSize` floats beyond the end of `r`.
  template <class T>
  void correlate(BlockSamples<T> samples, int snapshot_count, T scale, float* r) const {
    auto* const re = reinterpret_cast<float*>(re_);
    auto* const im = reinterpret_cast<float*>(im_);
    const int stride = vector_count_ * kVectorSize;
    for (int t = 0; t < snapshot_count; ++t) {
      for (int i = 0; i < sensor_count_; ++i) {
        const Complex<float> y = samples.get_scaled(i, t, scale);
        re[t * stride + i] = y.re;
        im[t * stride + i] = y.im;
      }
    }
    const Floats lane_indices = make_lane_indices();
    for (int i = 0; i < sensor_count_; ++i) {
      for (int v = 0; v < vector_count_; ++v) {
        Complex<Floats> sum = Complex<Floats>::zero();  // R(j, i), for sensor j in each lane
        for (int t = 0; t < snapshot_count; ++t) {
          sum.add_conj({re_[t * vector_count_ + v], im_[t * vector_count_ + v]},
                       {Floats(re[t * stride + i]), Floats(im[t * stride + i])});
        }
        const auto is_above_diagonal =
            lane_indices > Floats(static_cast<float>(i - v * kVectorSize));
        LaneTraits<Floats>::store(r + i * sensor_count_ + v * kVectorSize,
                                  select(is_above_diagonal, sum.im, sum.re));
      }
    }
  }

 private:
  int sensor_count_;
  int vector_count_;
  Floats* re_;  ///< [snapshot][sensor]
  Floats* im_;
};

}  // namespace sparsedoa::kernels
