#include "host/cuda/plan.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "host/plan/pipeline_tables.hpp"
#include "host/support/require.hpp"
#include "kernels/cuda/network.hpp"

namespace sparsedoa::gpu {
namespace {

std::vector<float> transpose_network_table(const kernels::NetworkPlan<float>& plan) {
  std::vector<float> table;
  for (const float* part : {plan.cosine, plan.sine}) {
    for (int h = 0; h < plan.half_grid_size; ++h) {
      for (int k = 0; k < plan.row_count; ++k) table.push_back(part[k * plan.half_grid_size + h]);
    }
  }
  return table;
}

/// The tables share one allocation, in which cuBLAS can stride from the cosines to the sines.
void upload_tables(const PipelineTables& tables, Buffer<std::byte>& memory, Plan& plan) {
  constexpr std::size_t kAlignment = 256;
  const auto get_padded_bytes = [](const auto& table) {
    return (std::span(table).size_bytes() / kAlignment + 1) * kAlignment;
  };
  const std::vector<float> transposed = transpose_network_table(tables.get_pipeline().network);
  std::size_t total_bytes = get_padded_bytes(transposed);
  tables.get_pipeline([&](const auto& table) {
    total_bytes += get_padded_bytes(table);
    return table.data();
  });

  const Stream stream;
  std::byte* next = memory.reserve(total_bytes);
  const auto upload_table = [&](const auto& table) {
    if (!table.empty()) copy_to_device(next, table.data(), std::span(table).size_bytes(), stream);
    return reinterpret_cast<decltype(table.data())>(
        std::exchange(next, next + get_padded_bytes(table)));
  };
  plan.pipeline = tables.get_pipeline(upload_table);
  plan.transposed_table = upload_table(transposed);
  stream.synchronize();
}

}  // namespace

Plan make_plan(const GpuProperties& device, GpuTuning tuning, const PipelineTables& tables,
               Buffer<std::byte>& table_memory) {
  const std::size_t required_bytes =
      kernels::get_fused_inverse_bytes(tables.get_pipeline().network);
  const bool can_fuse = required_bytes <= device.shared_bytes;
  require(can_fuse || tuning.path != GpuPath::fused,
          "the fused inverse needs {} KiB of shared memory for this array, and this GPU has {}",
          required_bytes >> 10, device.shared_bytes >> 10);
  tuning.memory_bytes = std::min(tuning.memory_bytes, device.free_bytes / 2);
  Plan plan{device, tuning, !can_fuse || tuning.path == GpuPath::cusolver, {}, nullptr};
  upload_tables(tables, table_memory, plan);
  return plan;
}

}  // namespace sparsedoa::gpu
