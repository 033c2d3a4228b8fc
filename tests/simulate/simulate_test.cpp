#include "sparsedoa/simulate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "host/simulate/scene.hpp"
#include "host/support/isa.hpp"
#include "kernels/cpu/trials.hpp"
#include "sparsedoa/error.hpp"

namespace sparsedoa {
namespace {

using Complex = std::complex<double>;
using std::numbers::pi;

const Array kArray({0, 1, 4.5, 6});
constexpr int kSensorCount = 4;

/// (trials, sensors, sensors) sample covariances, drawn directly or formed from snapshots.
std::vector<Complex> draw_covariances(const Scene& scene, int trial_count, bool is_direct) {
  std::vector<std::complex<float>> r(trial_count * kSensorCount * kSensorCount);
  std::vector<float> angles(trial_count * scene.sources());
  if (is_direct) {
    draw_trials(make_scene_model(kArray, scene, 5), 0, trial_count,
                {reinterpret_cast<float*>(r.data()), angles.data(), true}, 1);
    return {r.begin(), r.end()};
  }
  const Simulation simulation = simulate(kArray, scene, trial_count, 5);
  const auto get_row = [&](int index) { return &simulation.samples[index * scene.snapshots]; };
  std::vector<Complex> sums(r.size());
  for (int index = 0; index < std::ssize(sums); ++index) {
    const int i = index / kSensorCount;
    const int j = i - i % kSensorCount + index % kSensorCount;
    for (int t = 0; t < scene.snapshots; ++t)
      sums[index] += get_row(i)[t] * std::conj(get_row(j)[t]);
    sums[index] /= static_cast<double>(scene.snapshots);
  }
  return sums;
}

Complex compute_expected_covariance(const Scene& scene, int i, int j) {
  Complex sum = i == j ? std::pow(10, (scene.noise_db[i] - scene.snr_db) / 10) : 0;
  for (int k = 0; k < scene.sources(); ++k) {
    const double lag = kArray.positions()[i] - kArray.positions()[j];
    sum += std::polar(std::pow(10, scene.power_db[k] / 10),
                      -pi * lag * std::sin(scene.angles_deg[k] * pi / 180));
  }
  return sum;
}

// A Wishart matrix has the mean Ω, and entry (i, j) has the variance Ω_ii Ω_jj / T.
void expect_wishart(std::int64_t snapshots, bool is_direct) {
  constexpr int kTrialCount = 20'000;
  const Scene scene{.angles_deg = {25, -12},
                    .snr_db = 3,
                    .snapshots = snapshots,
                    .power_db = {0, -4},
                    .noise_db = {0, 6, -3, 0}};
  const std::vector<Complex> r = draw_covariances(scene, kTrialCount, is_direct);
  for (int index = 0; index < kSensorCount * kSensorCount; ++index) {
    const int i = index / kSensorCount;
    const int j = index % kSensorCount;
    const double variance = std::real(compute_expected_covariance(scene, i, i) *
                                      compute_expected_covariance(scene, j, j)) /
                            snapshots;
    Complex mean = 0;
    double sample_variance = 0;
    for (int trial = 0; trial < kTrialCount; ++trial) {
      const Complex error =
          r[trial * kSensorCount * kSensorCount + index] - compute_expected_covariance(scene, i, j);
      mean += error / double{kTrialCount};
      sample_variance += std::norm(error) / kTrialCount;
    }
    EXPECT_LT(std::abs(mean), 4 * std::sqrt(variance / kTrialCount))
        << snapshots << " at " << index;
    EXPECT_NEAR(sample_variance / variance, 1, 0.07) << snapshots << " at " << index;
  }
}

TEST(Simulate, SnapshotsHaveWishartMoments) {
  expect_wishart(7, false);
}

TEST(Simulate, DirectCovariancesHaveWishartMoments) {
  for (const int snapshots : {2, 7, 60, 1'000'000}) expect_wishart(snapshots, true);
}

TEST(Simulate, BlockDependsOnlyOnSeedAndIndex) {
  const Scene scene{.random = {3}, .snapshots = 9, .correlation = 0.5, .gain_error_db = 1};
  const Simulation full_range = simulate(kArray, scene, 5000, 7, 0, 1);
  const Simulation subrange = simulate(kArray, scene, 4987, 7, 13, 3);
  EXPECT_TRUE(
      std::equal(subrange.samples.rbegin(), subrange.samples.rend(), full_range.samples.rbegin()));
  EXPECT_TRUE(std::equal(subrange.angle_deg.rbegin(), subrange.angle_deg.rend(),
                         full_range.angle_deg.rbegin()));
  EXPECT_NE(simulate(kArray, scene, 1, 8).samples[0], full_range.samples[0]);
}

TEST(Simulate, InstructionSetsAgreeToRounding) {
  constexpr int kTrialCount = 37;
  const auto model = make_scene_model(kArray, {.random = {2}, .phase_error_deg = 5}, 3);
  const auto draw_with_isa = [&](kernels::Isa isa) {
    std::vector<float> data(2 * kTrialCount * kSensorCount * kSensorCount);
    std::vector<float> angles(2 * kTrialCount);
    kernels::dispatch_isa(isa, [&](auto isa_constant) {
      kernels::draw_on_cpu<isa_constant()>(model, 0, kTrialCount,
                                           {data.data(), angles.data(), true}, 0);
    });
    return data;
  };
  const std::vector<float> portable = draw_with_isa(kernels::Isa::portable);
  const std::vector<float> widest = draw_with_isa(detect_widest_isa());
  for (std::size_t i = 0; i < portable.size(); ++i) ASSERT_NEAR(portable[i], widest[i], 1e-4);
}

TEST(Simulate, RandomAnglesRespectRangeAndSeparation) {
  const Simulation simulation =
      simulate(kArray, {.random = {5, -30, 70, 0.2}, .snapshots = 1}, 2000, 1);
  EXPECT_NEAR(std::ranges::min(simulation.angle_deg), -29.9, 0.101);
  EXPECT_NEAR(std::ranges::max(simulation.angle_deg), 69.9, 0.101);
  const auto get_sine = [&](std::size_t index) {
    return std::sin(simulation.angle_deg[index] * pi / 180);
  };
  for (std::size_t index = 0; index < simulation.angle_deg.size(); ++index) {
    ASSERT_TRUE(index % 5 == 0 || get_sine(index) - get_sine(index - 1) >= 0.2 - 1e-5);
  }
}

TEST(Simulate, CoherentSourcesSpanOneDimension) {
  const auto r =
      draw_covariances({.angles_deg = {-20, 31}, .snr_db = 100, .correlation = 1}, 1, false);
  EXPECT_NEAR(std::norm(r[1]) / std::real(r[0] * r[kSensorCount + 1]), 1, 1e-4);
}

TEST(Simulate, ArrayErrorsHaveConfiguredRms) {
  const Scene scene{.angles_deg = {0},
                    .snr_db = 100,
                    .snapshots = 1,
                    .unit_modulus = true,
                    .gain_error_db = 1,
                    .phase_error_deg = 10};
  const Simulation simulation = simulate(kArray, scene, 10'000, 1);
  double gain = 0;
  double phase = 0;
  for (int block = 0; block < simulation.blocks; ++block) {
    const std::complex<float>* y = &simulation.samples[block * kSensorCount];
    gain += std::pow(20 * std::log10(std::abs(y[0])), 2) / simulation.blocks;
    phase += std::pow(std::arg(y[0] / y[1]) * 180 / pi, 2) / 2 / simulation.blocks;
  }
  EXPECT_NEAR(std::sqrt(gain), 1, 0.03);
  EXPECT_NEAR(std::sqrt(phase), 10, 0.3);
}

TEST(Simulate, OversamplingCorrelatesNeighbouringSnapshots) {
  const Simulation simulation =
      simulate(kArray, {.snr_db = 0, .snapshots = 200'000, .oversampling = 4}, 1, 1);
  for (const int lag : {0, 1, 3, 4}) {
    Complex sum = 0;
    for (int t = lag; t < simulation.snapshots; ++t)
      sum += simulation.samples[t] * conj(simulation.samples[t - lag]);
    EXPECT_NEAR(sum.real() / simulation.snapshots, 1 - lag / 4.0, 0.02);
  }
}

TEST(Simulate, RejectsInvalidScenes) {
  const Scene scenes[] = {{.angles_deg = {91}}, {.angles_deg = {1}, .random = {2}},
                          {.random = {40}},     {.snr_db = NAN},
                          {.snapshots = 0},     {.angles_deg = {1, 2}, .power_db = {0}},
                          {.correlation = 1.1}, {.noise_db = {0}}};
  for (const Scene& scene : scenes) EXPECT_THROW(simulate(kArray, scene, 1, 1), InputError);
  EXPECT_THROW(simulate(kArray, {}, 1'000'000'000, 1), InputError);
}

}  // namespace
}  // namespace sparsedoa
