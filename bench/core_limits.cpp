#include "bench/core_limits.hpp"

#include <vector>

#include "bench/clock.hpp"
#include "kernels/cpu/simd.hpp"

namespace sparsedoa::bench {

template <kernels::Isa>
CoreLimits measure_core() {
  using kernels::Floats;
  constexpr int kChains = 12;  // more than the latency of a multiply-add times the units that do it
  constexpr int kSteps = 10'000'000;
  volatile float opaque = 0.5F;
  const auto chains = [&](int steps, auto next) {
    Floats sums[kChains];
    for (Floats& sum : sums) sum = Floats(opaque);
    for (int step = 0; step < steps; ++step) {
      SPARSEDOA_UNROLL
      for (int chain = 0; chain < kChains; ++chain) {
        sums[chain] = next(sums[chain], step * kChains + chain);
      }
    }
    for (const Floats& sum : sums) opaque = 0.5F + 0 * kernels::LaneTraits<Floats>::sum(sum);
  };

  const Floats half(opaque);
  const double arithmetic = measure_min_cpu_seconds(
      5, [&] { chains(kSteps, [half](Floats sum, int) { return sum * half + half; }); });

  const std::vector<Floats> memory((512 << 20) / sizeof(Floats), half);
  const double reading = measure_min_cpu_seconds(3, [&] {
    chains(memory.size() / kChains, [&](Floats sum, int at) { return sum + memory[at]; });
  });
  return {1.0 * kSteps * kChains * Floats::size / arithmetic, (512 << 20) / reading};
}

template CoreLimits measure_core<kernels::kIsa>();

}  // namespace sparsedoa::bench
