#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "sparsedoa/sparsedoa.hpp"

namespace sparsedoa {
namespace {

TEST(AliasPeriod, FollowsTheGreatestCommonDivisorOfIntegerPositions) {
  EXPECT_DOUBLE_EQ(Array({0, 1, 2048}).alias_period(), 2);
  EXPECT_DOUBLE_EQ(Array({0, 1024, 2047}).alias_period(), 2);
  EXPECT_DOUBLE_EQ(Array({0, 7, 2048}).alias_period(), 2);
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const int factor = 1 + trial % 5;
    const int aperture = std::uniform_int_distribution(2, limits::kAperture / factor)(random);
    const int inner = std::uniform_int_distribution(1, trial % 2 ? aperture : 2)(random);
    const Array array({0, 1.0 * factor * inner, 1.0 * factor * aperture});
    EXPECT_NEAR(array.alias_period() * factor * std::gcd(inner, aperture), 2, 1e-12)
        << factor * inner << ", " << factor * aperture;
  }
}

TEST(AliasPeriod, EveryVisibleAliasHasTheSameSteeringVector) {
  std::mt19937 random(2);
  int periodic_count = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const double aperture = std::uniform_real_distribution(100.0, 2048.0)(random);
    const double inner = aperture * std::pow(std::uniform_real_distribution()(random), 4);
    const double period = Array({0, inner, aperture}).alias_period();
    if (period == 0) continue;
    ++periodic_count;
    const double max_shift = period * std::floor(2 / period);
    for (const double x : {inner, aperture}) {
      const double phase_error = std::numbers::pi * std::remainder(x * period, 2);
      EXPECT_LT(std::abs(phase_error) * max_shift / period, 0.035) << inner << ", " << aperture;
    }
  }
  EXPECT_GT(periodic_count, 10);
}

TEST(AliasPeriod, AcceptsPositionsRoundedToFourDigits) {
  EXPECT_NEAR(Array({0, 3.333, 6.667, 10}).alias_period(), 0.6, 1e-12);
  EXPECT_NEAR(Array({0, 33.33, 66.67, 100}).alias_period(), 0.06, 1e-12);
  EXPECT_NEAR(Array({0, 1, 2, 3}, 0.49999).alias_period(), 2, 1e-3);
  EXPECT_EQ(Array({0, 1, 2, 3}, 0.4).alias_period(), 0);
}

TEST(AliasPeriod, LongArraysDoNotFoldTheAngle) {
  for (const double aperture : {600, 2048}) {
    const Array array({0, 1, aperture});
    const Simulation simulation = simulate(array, {.angles_deg = {4.6}, .snr_db = 60}, 4, 1);
    for (const char* method : {"auto", "music"}) {
      const Result result =
          Estimator(array, {.sources = 1, .method = method}).estimate(simulation.view());
      for (int block = 0; block < 4; ++block) {
        // Adjacent lobes are 0.056° apart or more, and differ by a phase of only 0.003 rad.
        const double tolerance_deg = result.status[block] == Status::ok ? 0.01 : 1;
        EXPECT_NEAR(result.angle_deg[block], 4.6, tolerance_deg) << method << ", " << aperture;
      }
    }
  }
}

}  // namespace
}  // namespace sparsedoa
