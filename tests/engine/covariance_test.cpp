// The CPU's covariance, on every available instruction set.
#include "kernels/cpu/covariance.hpp"

#include "host/support/isa.hpp"
#include "tests/engine/covariance_check.hpp"

namespace sparsedoa::test {
namespace {

using kernels::Isa;

struct alignas(64) CacheLine {
  std::array<unsigned char, 64> bytes;
};

template <Isa isa>
void run_on_cpu(CovarianceCall& call) {
  const auto sensor_count = static_cast<int>(call.channels.size());
  CacheLine nan_line{};
  nan_line.bytes.fill(0xFF);
  std::vector scratch((kernels::get_covariance_scratch_bytes<isa>(sensor_count) + 63) / 64,
                      nan_line);
  kernels::Records records{};
  records.sensor_count = sensor_count;
  records.covariances = call.covariances.data();
  records.blocks = call.records.data();
  kernels::compute_covariances<isa>(
      {sensor_count, call.channels.data(),
       call.corrections.empty() ? nullptr : call.corrections.data(), call.conjugate},
      call.input, records, scratch.data());
}

TEST(Covariance, MatchesFloat64OnEveryInstructionSet) {
  for (const Isa isa : {Isa::portable, Isa::avx2, Isa::avx512}) {
    if (!is_isa_available(isa)) continue;
    SCOPED_TRACE(static_cast<int>(isa));
    check_covariances(
        kernels::dispatch_isa(isa, [](auto constant) { return &run_on_cpu<constant()>; }));
  }
}

}  // namespace
}  // namespace sparsedoa::test
