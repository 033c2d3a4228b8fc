// The C++ call on the paper scene, for speed.py: bench_call BLOCKS prints seconds for each block.
#include <print>

#include "bench/cases.hpp"
#include "bench/clock.hpp"
#include "host/support/format.hpp"

int main(int count, char** arguments) try {
  using namespace sparsedoa;
  const int blocks = count > 1 ? std::stoi(arguments[1]) : 100000;
  const Simulation data =
      simulate(bench::make_paper_array(), bench::make_paper_scene(20), blocks, 1);
  Estimator estimator(bench::make_paper_array(), {.sources = 3, .device = "cpu", .threads = 1});
  const int calls = std::max(1, 2000 / blocks);
  const double seconds = bench::measure_min_cpu_seconds(5, [&] {
    for (int call = 0; call < calls; ++call) estimator.estimate(data.view());
  });
  std::print("{}\n", seconds / calls / blocks);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: bench_call [BLOCKS]\n", error.what());
  return 2;
}
