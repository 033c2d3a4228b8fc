#include "kernels/cpu/network.hpp"

#include "kernels/cpu/simd.hpp"

#include "kernels/cpu/table_product.hpp"
#include "kernels/network/peaks.hpp"

namespace sparsedoa::kernels {

template <Isa>
std::size_t get_network_scratch_bytes(const NetworkPlan<float>& plan) {
  return (square(plan.sensor_count) + CpuNetwork<Floats>::get_size(plan)) * sizeof(Floats);
}

template <Isa>
void run_network(const NetworkPlan<float>& plan, const NetworkPass& pass, const Records& records,
                 int block_count, const ResultView& output, void* scratch) {
  [[maybe_unused]] const FlushDenormals flush_denormals;
  ScratchAllocator allocator(scratch);
  const int entry_count = square(plan.sensor_count);
  const PackedHermitian<Floats> covariance{allocator.allocate<Floats>(entry_count),
                                           plan.sensor_count};
  CpuNetwork<Floats> network(plan, allocator);
  for (int first = 0; first < block_count; first += kLanes<Floats>) {
    const int lane_count = min(block_count - first, kLanes<Floats>);
    const float* const entries = records.get_covariance(first).data;
    for (int entry = 0; entry < entry_count; ++entry) {  // unused lanes repeat the last block
      covariance.data[entry] = gather<Floats>(
          [&](int lane) { return entries[min(lane, lane_count - 1) * entry_count + entry]; });
    }
    network.initialize(covariance);
    run_layers<Floats>(network, pass);
    store_network_output(SerialTeam{}, plan, pass.peak_count, network.spectrum,
                         network.on_grid.even, {pass, records, output}, first, lane_count);
  }
}

template std::size_t get_network_scratch_bytes<kIsa>(const NetworkPlan<float>&);
template void run_network<kIsa>(const NetworkPlan<float>&, const NetworkPass&, const Records&, int,
                                const ResultView&, void*);

}  // namespace sparsedoa::kernels
