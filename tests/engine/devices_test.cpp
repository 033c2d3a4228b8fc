// Properties of every back end, and the agreement of each with the portable build.
#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <cstring>

#include "bench/cases.hpp"
#include "tests/engine/comparison.hpp"

namespace sparsedoa {
namespace {

using bench::make_paper_array;
using bench::make_paper_scene;
using test::expect_equivalent_results;
using test::expect_same_results;

constexpr const char* kReferenceDevice = "cpu:portable";

std::vector<std::string> list_usable_devices(std::string_view excluded_name = "") {
  std::vector<std::string> names;
  for (const DeviceInfo& device : devices()) {
    if (device.usable && device.name != excluded_name) names.push_back(device.name);
  }
  return names;
}

std::string get_test_name(const testing::TestParamInfo<std::string>& test) {
  std::string name = test.param;
  std::ranges::replace(name, ':', '_');
  return name;
}

bool is_identical(const Result& a, std::int64_t i, const Result& b, std::int64_t j) {
  const auto byte_count = a.width * sizeof(float);
  return a.status[i] == b.status[j] && a.count[i] == b.count[j] &&
         std::memcmp(&a.angle_deg[i * a.width], &b.angle_deg[j * b.width], byte_count) == 0 &&
         std::memcmp(&a.std_deg[i * a.width], &b.std_deg[j * b.width], byte_count) == 0;
}

class Device : public testing::TestWithParam<std::string> {
 protected:
  static constexpr int kBlockCount = 37;  // not a multiple of a vector or warp size

  static Result estimate(const Snapshots& input, Options options = {.sources = 3},
                         const Array& array = make_paper_array()) {
    options.device = GetParam();
    return Estimator(array, options).estimate(input);
  }

  Simulation data_ = simulate(make_paper_array(), make_paper_scene(20), kBlockCount, 11);
};

using OtherDevice = Device;

TEST_P(OtherDevice, AgreesWithThePortableBuildOnEveryScene) {
  for (const bench::Case& test : bench::make_cases()) {
    SCOPED_TRACE(test.name);
    const Simulation data = simulate(make_paper_array(), test.scene, 11, 12);
    const Options options = make_case_options(test, {.device = kReferenceDevice});
    const Result expected = Estimator(make_paper_array(), options).estimate(data.view());
    expect_equivalent_results(make_paper_array(), data, expected, estimate(data.view(), options));
  }
}

TEST_P(OtherDevice, AgreesOnTheSpectrumOfOtherArrays) {
  for (const char* name : {"mha4", "ula7", "0,0.93,3.7,8.21,10.4", "mimo:0,2/0,1,2", "ula33"}) {
    SCOPED_TRACE(name);
    const Array array = Array::parse(name);
    const Simulation data = simulate(array, make_paper_scene(10), 3, 13);
    const Options options{.sources = 3,
                          .weights = Weights::untrained(2),
                          .spectrum = true,
                          .device = kReferenceDevice};
    const Result expected = Estimator(array, options).estimate(data.view());
    const Result result = estimate(data.view(), options, array);
    expect_equivalent_results(array, data, expected, result);
    const float max_gamma = std::ranges::max(expected.gamma);
    ASSERT_EQ(result.gamma.size(), expected.gamma.size());
    for (std::size_t index = 0; index < expected.gamma.size(); ++index) {
      ASSERT_LT(std::abs(result.gamma[index] - expected.gamma[index]), 0.02 * max_gamma);
    }
  }
}

TEST_P(Device, ScaleChangesOnlyThePowers) {
  const Result expected = estimate(data_.view());
  for (const double scale : {1e-150, 1e-12, 1e12, 1e150}) {
    std::vector<std::complex<double>> double_samples(data_.samples.begin(), data_.samples.end());
    for (auto& sample : double_samples) sample *= scale;
    const Result result = estimate(Snapshots::samples(double_samples.data(), kBlockCount, 6, 60));
    SCOPED_TRACE(scale);
    expect_same_results(expected, result, scale * scale);
  }
  for (const float scale : {1e-30F, 1e-12F, 1e12F, 1e30F}) {
    Simulation scaled = data_;
    for (auto& sample : scaled.samples) sample *= scale;
    SCOPED_TRACE(scale);
    expect_same_results(expected, estimate(scaled.view()), static_cast<double>(scale) * scale);
  }
}

TEST_P(Device, CompensatesChannelOrderCalibrationAndSign) {
  const std::vector<int> order = {4, 0, 5, 2, 1, 3};
  std::vector<double> positions;
  Options options{.sources = 3, .flip_sign = true};
  Simulation recorded = data_;
  for (int channel = 0; channel < 6; ++channel) {
    positions.push_back(make_paper_array().positions()[order[channel]] - 40);
    options.calibration.push_back(std::polar(0.5 + channel, 1.0 * channel * channel));
    for (int index = 0; index < kBlockCount * 60; ++index) {
      const auto sample = data_.samples[(index / 60 * 6 + order[channel]) * 60 + index % 60];
      recorded.samples[(index / 60 * 6 + channel) * 60 + index % 60] =
          std::conj(sample) * std::complex<float>(options.calibration.back());
    }
  }
  const Result result = estimate(recorded.view(), options, Array(positions));
  expect_same_results(estimate(data_.view()), result);
}

TEST_P(Device, ABlockDoesNotDependOnItsBatch) {
  // Scenes that take different paths through the search, mixed in one batch.
  Simulation mixed = data_;
  mixed.samples.clear();
  const std::vector<Scene> scenes = {make_paper_scene(20),
                                     make_paper_scene(-7.5),
                                     bench::add_array_errors(make_paper_scene(30)),
                                     {.random = {.sources = 3}, .correlation = 1},
                                     {.random = {.sources = 7}}};
  for (int block = 0; block < kBlockCount; ++block) {
    const Simulation one =
        simulate(make_paper_array(), scenes[block % scenes.size()], 1, 14, block);
    mixed.samples.insert(mixed.samples.end(), one.samples.begin(), one.samples.end());
  }
  for (const Options& options : {Options{.sources = 3}, Options{.threads = 1}}) {
    const Result together = estimate(mixed.view(), options);
    Snapshots backwards = mixed.view().slice(kBlockCount - 1, kBlockCount - 6);
    backwards.block_stride *= -1;
    const Result reversed = estimate(backwards, options);
    for (int block = 0; block < reversed.blocks; ++block) {
      EXPECT_TRUE(is_identical(together, kBlockCount - 1 - block, reversed, block)) << block;
    }
    for (int block = 0; block < 6; ++block) {
      EXPECT_TRUE(is_identical(together, block, estimate(mixed.view().slice(block, 1), options), 0))
          << block;
    }
  }
}

TEST_P(Device, IsolatesInvalidBlocks) {
  const Options options{.sources = 3, .spectrum = true};
  const Result expected = estimate(data_.view(), options);
  data_.samples[3 * 360 + 17] = {NAN, 0};
  data_.samples[8 * 360 + 359] = {0, -INFINITY};
  std::fill_n(&data_.samples[9 * 360], 360, 0);
  const Result result = estimate(data_.view(), options);
  for (int block = 0; block < kBlockCount; ++block) {
    if (block != 3 && block != 8 && block != 9) {
      EXPECT_TRUE(is_identical(expected, block, result, block)) << block;
      EXPECT_GT(result.gamma[block * result.grid_points], 0);
      continue;
    }
    EXPECT_EQ(result.status[block], block == 9 ? Status::silent : Status::invalid);
    EXPECT_EQ(result.count[block], 0);
    EXPECT_TRUE(std::isnan(result.angle_deg[3 * block]));
    EXPECT_TRUE(std::isnan(result.gamma[block * result.grid_points]));
  }
}

TEST_P(Device, CovarianceInputMatchesSampleInput) {
  std::vector<std::complex<float>> matrices;
  for (int row = 0; row < kBlockCount * 6; ++row) {
    for (int column = row / 6 * 6; column < row / 6 * 6 + 6; ++column) {
      std::complex<float> sum = 0;
      for (int t = 0; t < 60; ++t) {
        sum += data_.samples[row * 60 + t] * std::conj(data_.samples[column * 60 + t]);
      }
      matrices.push_back(sum / 60.0F);
    }
  }
  const Result expected = estimate(data_.view());
  const Result result = estimate(Snapshots::covariances(matrices.data(), kBlockCount, 6, 60));
  expect_same_results(expected, result);
  EXPECT_NEAR(result.noise_power[0] / expected.noise_power[0], 1, 0.02);
}

// The comparison itself: it accepts a tie, and nothing else.
TEST(Comparison, AcceptsOnlyAFitOfEqualCost) {
  const Array array({0, 2, 6, 8});  // sin θ and sin θ + 1 have the same response
  const Simulation data = simulate(array, {.angles_deg = {-20}}, 1, 15);
  const Result expected = Estimator(array, {.sources = 1}).estimate(data.view());
  Result actual = expected;
  constexpr double kRadiansPerDegree = std::numbers::pi / 180;
  actual.angle_deg[0] = static_cast<float>(
      std::asin(std::sin(expected.angle_deg[0] * kRadiansPerDegree) + 1) / kRadiansPerDegree);
  ASSERT_FALSE(test::is_same_fit(expected, actual, 0));
  expect_equivalent_results(array, data, expected, actual);

  for (const float error_deg : {expected.std_deg[0], NAN}) {
    actual.angle_deg[0] = expected.angle_deg[0] + error_deg;
    EXPECT_NONFATAL_FAILURE(expect_equivalent_results(array, data, expected, actual), "cost");
  }
  actual = expected;
  actual.power[0] *= 1.2;
  EXPECT_NONFATAL_FAILURE(expect_equivalent_results(array, data, expected, actual), "cost");
}

INSTANTIATE_TEST_SUITE_P(On, Device, testing::ValuesIn(list_usable_devices()), get_test_name);
INSTANTIATE_TEST_SUITE_P(On, OtherDevice, testing::ValuesIn(list_usable_devices(kReferenceDevice)),
                         get_test_name);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OtherDevice);

}  // namespace
}  // namespace sparsedoa
