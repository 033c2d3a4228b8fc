// Estimates 100,000 simulated blocks of the paper's scene, and compares the error with the bound.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <sparsedoa/sparsedoa.hpp>

namespace {

constexpr int kSourceCount = 3;
constexpr int kBlockCount = 100'000;
constexpr int kBatchSize = 20'000;
constexpr int kSeed = 1;

void print_first_blocks(const sparsedoa::Result& result) {
  for (int block = 0; block < 5; ++block) {
    std::printf("block %d ", block);
    for (int slot = block * kSourceCount; slot < (block + 1) * kSourceCount; ++slot) {
      std::printf("  %8.3f +- %.3f", result.angle_deg[slot], result.std_deg[slot]);
    }
    std::printf("   %s\n", std::string(to_string(result.status[block])).c_str());
  }
}

void run_demo() {
  const auto array = sparsedoa::Array::minimum_hole(6);
  const sparsedoa::Scene scene{.angles_deg = {-19.87, 5.45, 30.32}, .snr_db = 20, .snapshots = 60};
  sparsedoa::Estimator estimator(array, {.sources = kSourceCount});

  std::printf("%d blocks of 60 snapshots from 6 sensors, 3 sources at 20 dB\n\ntruth   ",
              kBlockCount);
  for (const double angle : scene.angles_deg) std::printf("  %8.3f         ", angle);
  std::printf("\n");

  double squared_error = 0;
  std::chrono::duration<double> elapsed{};
  for (int first_block = 0; first_block < kBlockCount; first_block += kBatchSize) {
    const sparsedoa::Simulation simulation = simulate(array, scene, kBatchSize, kSeed, first_block);
    const auto start = std::chrono::steady_clock::now();
    const sparsedoa::Result result = estimator.estimate(simulation.view());
    elapsed += std::chrono::steady_clock::now() - start;

    if (first_block == 0) print_first_blocks(result);
    for (std::size_t slot = 0; slot < result.angle_deg.size(); ++slot) {
      squared_error += std::pow(result.angle_deg[slot] - simulation.angle_deg[slot], 2);
    }
  }

  const double rmse = std::sqrt(squared_error / (kBlockCount * kSourceCount));
  const double bound = crb(array, scene).rms_deg;
  std::printf("\nRMSE      %.5f degrees, %.3f times the Cramer-Rao bound of %.5f\n", rmse,
              rmse / bound, bound);
  std::printf("Back end  %s\n", estimator.backend().c_str());
  std::printf("Speed     %.0f blocks per second\n", kBlockCount / elapsed.count());
}

}  // namespace

int main() {
  try {
    run_demo();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
