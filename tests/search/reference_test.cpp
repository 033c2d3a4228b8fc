// Every back end against the float64 solver, and a part of the survey of random scenes.
#include <gtest/gtest.h>

#include "bench/survey.hpp"

namespace sparsedoa::bench {
namespace {

void expect_reference_optimum(const std::string& device, const Array& array, const Scene& scene) {
  constexpr int kBlockCount = 20;
  const Simulation data = simulate(array, scene, kBlockCount, 5);
  const int count = scene.sources();
  const Result result =
      Estimator(array, {.sources = count, .device = device}).estimate(data.view());
  for (std::int64_t block = 0; block < kBlockCount; ++block) {
    SCOPED_TRACE(testing::Message()
                 << device << ", " << array.size() << " sensors, block " << block);
    const ReferenceFit expected =
        ReferenceSolver(array, data, block, result.model[block] == Model::coherent)
            .fit(to_sines(&data.angle_deg[block * count], count));
    const algebra::Vector sines = to_sines(&result.angle_deg[block * count], count);
    // A close pair of uncorrelated sources sometimes appears correlated.
    EXPECT_TRUE(result.model[block] == Model::coherent ||
                (result.model[block] == Model::white && scene.correlation == 0));
    EXPECT_NEAR(result.noise_power[block] / expected.noise, 1, 0.05);
    for (int k = 0; k < count; ++k) {
      const double error = expected.standard_errors[k];
      EXPECT_NEAR(sines[k], expected.sines[k], 0.35 * error);
      EXPECT_NEAR(result.power[block * count + k] / expected.powers[k], 1, 0.05);
      // The search widens a standard error where chi-square is high.
      const double ratio = result.std_deg[block * count + k] * std::numbers::pi / 180 *
                           std::sqrt(1 - sines[k] * sines[k]) / error;
      EXPECT_GT(ratio, 0.85);
      EXPECT_LT(ratio, 2.2);
    }
  }
}

TEST(Reference, EveryBackEndReachesItsOptimum) {
  for (const DeviceInfo& device : devices()) {
    if (!device.usable) continue;
    expect_reference_optimum(device.name, make_paper_array(), make_paper_scene(20));
    expect_reference_optimum(device.name, make_paper_array(),
                             {.angles_deg = {10.2, 11.2}, .snr_db = 30});
    expect_reference_optimum(
        device.name, Array::uniform(12),
        {.angles_deg = {-40, -5, 9, 31}, .snr_db = 10, .power_db = {0, -8, 3, 0}});
    expect_reference_optimum(device.name, Array({0, 0.9, 3.3, 7.1, 8}),
                             {.angles_deg = {-12, 25}, .snapshots = 100, .correlation = 0.8});
  }
}

TEST(Survey, RandomScenesAreRightOrFlagged) {
  const Survey survey = run_survey(400, 1);
  EXPECT_LT(survey.given.get_fraction(&SurveyCounts::false_ok_count), kMaxFalseOkFraction);
  EXPECT_LT(survey.resolvable_counted.get_fraction(&SurveyCounts::false_ok_count),
            kMaxCountedFalseOkFraction);
  EXPECT_GT(survey.resolvable_given.get_fraction(&SurveyCounts::ok_count),
            kMinResolvableOkFraction);
  EXPECT_GT(survey.resolvable_counted.get_fraction(&SurveyCounts::ok_count),
            kMinResolvableOkFraction);
}

}  // namespace
}  // namespace sparsedoa::bench
