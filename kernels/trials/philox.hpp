// The counter-based generator Philox4x32-10, for the consecutive trials in a lane value.
#pragma once

#include <Random123/philox.h>

#include <cstdint>

#include "kernels/math/lane.hpp"

#if defined(__AVX2__) && !defined(__CUDACC__)
#include <immintrin.h>
#endif

namespace sparsedoa::kernels {

/// A counter is (trial, purpose, column).
struct PhiloxInput {
  std::uint64_t key;
  std::uint64_t first_trial;
  std::uint32_t purpose;
  std::uint32_t column;
};

template <int kWidth>
SPARSEDOA_INLINE void generate_philox_bits(PhiloxInput input, std::uint32_t (&bits)[4][kWidth]) {
  using Word = std::uint32_t;
  for (int lane = 0; lane < kWidth; ++lane) {
    const std::uint64_t trial = input.first_trial + lane;
    const philox4x32_ctr_t counter = {
        {Word(trial), Word(trial >> 32), input.purpose, input.column}};
    const philox4x32_key_t key = {{Word(input.key), Word(input.key >> 32)}};
    const philox4x32_ctr_t words = philox4x32(counter, key);
    for (int i = 0; i < 4; ++i) bits[i][lane] = words.v[i];
  }
}

#if defined(__AVX2__) && !defined(__CUDACC__)
/// The same bits without the shuffles on which the compiler's vectors spend most of their time.
/// Each word stays in the low half of 64 bits, where the multiplier reads it and leaves its
/// product.
template <int kWidth>
  requires(kWidth % 8 == 0)
SPARSEDOA_INLINE void generate_philox_bits(PhiloxInput input, std::uint32_t (&bits)[4][kWidth]) {
  const auto broadcast = [](std::uint64_t value) { return _mm256_set1_epi64x(value); };
  for (int lane = 0; lane < kWidth; lane += 8) {
    __m256i x[2][4];  // of the even and of the odd lanes
    for (int odd = 0; odd < 2; ++odd) {
      x[odd][0] = _mm256_add_epi64(broadcast(input.first_trial + lane + odd),
                                   _mm256_set_epi64x(6, 4, 2, 0));
      x[odd][1] = _mm256_srli_epi64(x[odd][0], 32);
      x[odd][2] = broadcast(input.purpose);
      x[odd][3] = broadcast(input.column);
    }
    __m256i key[2] = {broadcast(input.key), broadcast(input.key >> 32)};
    SPARSEDOA_UNROLL
    for (int round = 0; round < 10; ++round) {
      for (auto& w : x) {
        const __m256i first = _mm256_mul_epu32(w[0], broadcast(PHILOX_M4x32_0));
        const __m256i second = _mm256_mul_epu32(w[2], broadcast(PHILOX_M4x32_1));
        w[0] = _mm256_srli_epi64(second, 32) ^ w[1] ^ key[0];
        w[2] = _mm256_srli_epi64(first, 32) ^ w[3] ^ key[1];
        w[1] = second;
        w[3] = first;
      }
      key[0] = _mm256_add_epi32(key[0], broadcast(PHILOX_W32_0));
      key[1] = _mm256_add_epi32(key[1], broadcast(PHILOX_W32_1));
    }
    for (int i = 0; i < 4; ++i) {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(&bits[i][lane]),
                          _mm256_blend_epi32(x[0][i], _mm256_slli_epi64(x[1][i], 32), 0xAA));
    }
  }
}
#endif

}  // namespace sparsedoa::kernels
