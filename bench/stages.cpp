// Each stage's time on the paper scene, against the core's limits: bench_stages [WEIGHTS]
#include <array>
#include <print>
#include <ranges>
#include <utility>

#include "bench/cases.hpp"
#include "bench/clock.hpp"
#include "bench/core_limits.hpp"
#include "host/backends/cpu_workspace.hpp"
#include "host/backends/device.hpp"
#include "host/plan/pipeline_tables.hpp"
#include "host/support/format.hpp"

namespace sparsedoa::bench {
namespace {

using kernels::Stage;

constexpr int kChunkSize = 4096;
constexpr int kBlockCount = 16 * kChunkSize;  // more than the caches hold
constexpr std::array kStageNames = {"covariance", "network", "first fit", "search"};

/// The products with the table, the inverse, the gather and the fold, and the update.
double count_network_multiply_adds(const kernels::NetworkPlan<float>& plan, int layer_count) {
  const double order = plan.get_order();
  const double per_function = 2.0 * plan.row_count * plan.half_grid_size;
  const double products =
      2 * kernels::kMomentCount * per_function +
      2.0 * (kernels::kFormCount - kernels::kMomentCount) * plan.lag_count * plan.half_grid_size;
  const double per_layer = products + order * order * (order + 9) / 2 +
                           15 * plan.lag_count * (plan.lag_count + 1) + 40 * plan.grid_point_count;
  return layer_count * per_layer -
         (kernels::kMomentCount - 0.5) * per_function;  // the first skips its zeros
}

void print_stages(const Options& options) {
  const kernels::Isa isa = detect_widest_isa();
  const CoreLimits core =
      kernels::dispatch_isa(isa, [](auto set) { return measure_core<set()>(); });
  const auto stages =
      kernels::dispatch_isa(isa, [](auto set) { return kernels::get_chunk_kernels<set()>(); });
  const Simulation data = simulate(make_paper_array(), make_paper_scene(20), kBlockCount, 1);
  const PipelineTables tables(Problem(make_paper_array(), options));
  const kernels::Pipeline pipeline = adapt_pipeline(tables.get_pipeline(), data.view().snapshots);

  std::array<double, kStageNames.size()> seconds{};
  double searched_count = 0;
  CpuWorkspace workspace;
  Result result(kChunkSize, 3);
  for (int first = 0; first < kBlockCount; first += kChunkSize) {
    kernels::Chunk chunk =
        workspace.make_chunk(pipeline, stages.get_scratch_bytes(pipeline),
                             data.view().slice(first, kChunkSize), result.view());
    for (const Stage stage : kernels::kStages) {
      seconds.at(std::to_underlying(stage)) +=
          measure_min_cpu_seconds(1, [&] { stages.run_stage(stage, pipeline, chunk, {}); });
    }
    searched_count += static_cast<double>(chunk.pending.size());
  }

  std::print("{}: {:.1f} G multiply-adds/s, {:.1f} GB/s\n\n", get_device_name(isa),
             core.multiply_adds / 1e9, core.bytes / 1e9);
  std::print("| Stage | µs a block | |\n|---|---|---|\n");
  for (const auto [stage, name, time] : std::views::zip(kernels::kStages, kStageNames, seconds)) {
    std::string remark;
    if (stage == Stage::covariance) {
      remark = std::format("{:.0f}% of bandwidth",
                           800 * static_cast<double>(data.samples.size()) / time / core.bytes);
    } else if (stage == Stage::network) {
      if (pipeline.network_pass.depth == 0) continue;
      const double count =
          kBlockCount * count_network_multiply_adds(pipeline.network, pipeline.network_pass.depth);
      remark = std::format("{:.0f}% of multiply-adds", 100 * count / time / core.multiply_adds);
    } else if (stage == Stage::search) {
      remark = std::format("for {:.2f}% of the blocks", 100 * searched_count / kBlockCount);
    }
    std::print("| {} | {:.2f} | {} |\n", name, 1e6 * time / kBlockCount, remark);
  }
}

}  // namespace
}  // namespace sparsedoa::bench

int main(int count, char** arguments) try {
  sparsedoa::Options options{.sources = 3};
  if (count > 1) options.weights = sparsedoa::Weights::load(arguments[1]);
  sparsedoa::bench::print_stages(options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: bench_stages [WEIGHTS]\n", error.what());
  return 2;
}
