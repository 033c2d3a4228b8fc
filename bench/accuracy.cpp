// Every simulated accuracy target, for each initializer and for MUSIC:
// bench_accuracy [TRIALS]
#include <print>

#include "bench/cases.hpp"
#include "bench/clock.hpp"
#include "host/support/format.hpp"

namespace sparsedoa::bench {
namespace {

constexpr std::uint64_t kSeed = 20270104;  // training never uses it

std::string format_metric(const Case& test, double metric) {
  if (std::isnan(metric)) return "no angle";
  return test.metric == Metric::rmse_over_bound ? std::format("{:.2f}×", metric)
                                                : std::format("{:.1f}%", 100 * metric);
}

/// Prints a row, and returns whether the default meets its target.
bool print_row(const Case& test, int trials) {
  const Array array = make_paper_array();
  const Simulation truth = simulate(array, test.scene, trials, kSeed);
  std::print("| {} |", test.name);
  double metric = NAN;
  for (Options options : {Options{.method = "music"}, Options{.refine = false},
                          Options{.method = "net"}, Options{.method = "search"}, Options{}}) {
    if (options.method == "music" && test.scene.sources() >= array.size()) {
      std::print(" cannot |");
      continue;
    }
    options.device = "cpu";
    options.threads = 1;
    Estimator estimator(array, make_case_options(test, options));
    Result result;
    const double seconds =
        measure_min_cpu_seconds(1, [&] { result = estimator.estimate(truth.view()); });
    metric = compute_metric(test, array, truth, result);
    std::print(" {}", format_metric(test, metric));
    if (options.method != "music") std::print(" in {:.3g} µs", 1e6 * seconds / trials);
    std::print(" |");
  }
  const bool met = metric <= test.target;
  std::print(" {}{} |\n", format_metric(test, test.target), met ? "" : ", NOT MET");
  std::fflush(stdout);
  return met;
}

}  // namespace
}  // namespace sparsedoa::bench

int main(int count, char** arguments) try {
  const int trials = count > 1 ? std::stoi(arguments[1]) : 20000;
  std::print("| Scene | MUSIC | Network alone | `net` | `search` | `auto` | Target |\n");
  std::print("|---|---|---|---|---|---|---|\n");
  bool met = true;
  for (const auto& test : sparsedoa::bench::make_cases()) {
    met &= sparsedoa::bench::print_row(test, trials);
  }
  return met ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: bench_accuracy [TRIALS]\n", error.what());
  return 2;
}
