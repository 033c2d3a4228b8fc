#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "host/plan/method_traits.hpp"
#include "sparsedoa/sparsedoa.hpp"

namespace sparsedoa {
namespace {

const Array kArray = Array::minimum_hole(6);
const std::vector<double> kAngles = {-19.87, 5.45, 30.32};

/// The RMSE of `method` over that of the maximum-likelihood fit, on the same trials. Pairing
/// removes most of the variance, so a few trials of a slow method suffice.
double compute_rmse_ratio(const std::string& method, const Scene& scene, int trials) {
  const auto rows =
      sweep({.array = kArray, .scene = scene, .methods = {{method}, {"search"}}, .trials = trials},
            {.device = "cpu"});
  return rows[0].rmse_deg / rows[1].rmse_deg;
}

TEST(Baselines, AreAsAccurateAsPublished) {
  struct Case {
    std::string method;
    double snr_db;
    int trials;
    double max_rmse_ratio;
  };
  const Case cases[] = {
      {"music", 20, 200, 1.03},    {"music", 0, 200, 1.25},  {"faan-music", 20, 200, 1.03},
      {"faan-music", 0, 200, 1.3}, {"rvsbl", 20, 12, 1.3},   {"rvsbl", 0, 12, 1.4},
      {"structcov", 20, 6, 1.1},   {"structcov", 0, 6, 1.2}, {"sbl", 0, 4, 1.8},
      {"ista", 0, 12, 1.8}};
  for (const auto& [method, snr_db, trials, max_rmse_ratio] : cases) {
    EXPECT_LT(compute_rmse_ratio(method, {.angles_deg = kAngles, .snr_db = snr_db}, trials),
              max_rmse_ratio)
        << method << " at " << snr_db << " dB";
  }
}

TEST(Baselines, FaanMusicOutperformsMusicInUnequalNoise) {
  const Scene scene{.angles_deg = kAngles, .snr_db = 0, .noise_db = {0, 0, 15, 0, 0, 0}};
  const auto rows = sweep(
      {.array = kArray, .scene = scene, .methods = {{"music"}, {"faan-music"}}, .trials = 200});
  EXPECT_LT(rows[1].missed, rows[0].missed / 2);
}

TEST(Baselines, CoarrayMethodsFindMoreSourcesThanSensors) {
  const std::vector<double> angles = {-52, -39, -12, -3, 14, 22, 45};
  const Simulation simulation = simulate(kArray, {.angles_deg = angles, .snapshots = 1000}, 1, 1);
  for (const char* method : {"coarray-music", "structcov", "sbl"}) {
    const Result result =
        Estimator(kArray, {.sources = 7, .method = method}).estimate(simulation.view());
    for (int k = 0; k < 7; ++k) EXPECT_NEAR(result.angle_deg[k], angles[k], 1) << method;
  }
  EXPECT_THROW(Estimator(kArray, {.sources = 7, .method = "music"}), InputError);
}

TEST(Baselines, TrainingMakesListaBetterThanIstaAtEqualDepth) {
  const Grid grid{Grid::Scale::sine, 32};
  const auto rows = sweep({.array = Array::minimum_hole(4),
                           .scene = {.random = {2, -60, 60, 0.3}},
                           .methods = {{.method = "lista", .grid = grid},
                                       {.method = "ista", .grid = grid, .iterations = {20}}},
                           .trials = 200,
                           .nmse = true});
  EXPECT_LT(rows[0].nmse_power, rows[1].nmse_power);
  EXPECT_LT(rows[0].missed, 0.02);
}

std::vector<std::string> list_baseline_names() {
  std::vector<std::string> names;
  for (const MethodTraits& method : kMethodTraits) {
    if (method.is_baseline) names.emplace_back(method.name);
  }
  return names;
}

class EveryBaseline : public testing::TestWithParam<std::string> {
 protected:
  /// A method whose angles do not depend on a grid rejects one.
  static std::optional<Grid> select_coarse_grid() {
    if (parse_method(GetParam()).spectrum != SpectrumKind::power) return std::nullopt;
    return Grid{Grid::Scale::sine, 32};
  }

  static Result run_estimator(const Array& array, const Simulation& simulation,
                              Options options = {}) {
    options.sources = 2;
    options.method = GetParam();
    options.grid = select_coarse_grid();
    return Estimator(array, options).estimate(simulation.view());
  }

  const Array array_ = Array::minimum_hole(4);
  Simulation simulation_ = simulate(array_, {.angles_deg = {-24, 37}, .snapshots = 200}, 3, 2);
};

TEST_P(EveryBaseline, IgnoresScaleAndSignConvention) {
  const Result expected = run_estimator(array_, simulation_);
  for (std::complex<float>& sample : simulation_.samples) sample = 1e12F * std::conj(sample);
  const Result actual = run_estimator(array_, simulation_, {.flip_sign = true});
  for (int i = 0; i < 6; ++i) {
    EXPECT_NEAR(expected.angle_deg[i], simulation_.angle_deg[i], 1.5);
    EXPECT_NEAR(actual.angle_deg[i], expected.angle_deg[i], 0.01);
  }
}

TEST_P(EveryBaseline, IsolatesInvalidBlocks) {
  const Result expected = run_estimator(array_, simulation_);
  const auto block = std::ssize(simulation_.samples) / 3;
  simulation_.samples[5] = NAN;
  std::fill_n(simulation_.samples.begin() + 2 * block, block, 0);
  const Result result = run_estimator(array_, simulation_);
  EXPECT_EQ(result.status, (std::vector{Status::invalid, Status::ok, Status::silent}));
  EXPECT_EQ(result.count, (std::vector{0, 2, 0}));
  EXPECT_EQ(result.angle_deg[2], expected.angle_deg[2]);
}

TEST_P(EveryBaseline, EstimatesAnglesAndPowersAtHighSnr) {
  for (const double snr_db : {40, 70, 100}) {
    const Scene scene{.angles_deg = {-24, 37}, .snr_db = snr_db, .snapshots = 200};
    const Simulation simulation = simulate(array_, scene, 2, 2);
    const Result result = run_estimator(array_, simulation);
    EXPECT_EQ(result.status, std::vector(2, Status::ok)) << snr_db;
    for (int i = 0; i < 4; ++i) {
      EXPECT_NEAR(result.angle_deg[i], simulation.angle_deg[i], 1.5) << snr_db;
      if (parse_method(GetParam()).spectrum != SpectrumKind::power) continue;
      EXPECT_NEAR(result.power[i], 1, 0.4) << snr_db;
    }
  }
}

TEST_P(EveryBaseline, ReportsSourcesBeyondMaxSourcesAsDoubtful) {
  for (const int max_sources : {1, 2}) {
    const Options options{
        .max_sources = max_sources, .method = GetParam(), .grid = select_coarse_grid()};
    const Result result = Estimator(array_, options).estimate(simulation_.view());
    EXPECT_EQ(result.count, std::vector(3, max_sources));
    EXPECT_EQ(result.status, std::vector(3, max_sources == 1 ? Status::doubtful : Status::ok));
  }
}

INSTANTIATE_TEST_SUITE_P(Baselines, EveryBaseline, testing::ValuesIn(list_baseline_names()));

// A sweep draws covariances in float32, whose noise eigenvalues are then rounding errors.
TEST(Baselines, AcceptIndefiniteCovariances) {
  Study study{.array = Array::minimum_hole(4),
              .scene = {.angles_deg = {-24, 37}, .snr_db = 90},
              .trials = 6};
  study.methods.clear();
  for (const std::string& name : list_baseline_names()) {
    study.methods.push_back({.method = name, .grid = Grid{Grid::Scale::sine, 32}});
  }
  const auto rows = sweep(study);
  ASSERT_EQ(rows.size(), study.methods.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_LT(rows[i].rmse_deg, 1) << study.methods[i].method;
  }
}

TEST(Baselines, ReportSourcesBeyondTheMethodsLimitAsDoubtful) {
  // The consecutive lags are 0 and 1, which identify one source.
  const Array array({0, 1, 4, 9});
  const Simulation simulation = simulate(array, {.angles_deg = {-24, 37}}, 3, 1);
  const Result result = Estimator(array, {.method = "coarray-music"}).estimate(simulation.view());
  EXPECT_EQ(result.status, std::vector(3, Status::doubtful));
}

TEST(Baselines, CountSourcesFromTheEigenvalues) {
  const Simulation simulation = simulate(kArray, {.angles_deg = kAngles}, 20, 1);
  const Result result = Estimator(kArray, {.method = "music"}).estimate(simulation.view());
  EXPECT_EQ(result.count, std::vector(20, 3));
}

TEST(Baselines, RejectUnsupportedArrays) {
  const Array irregular({0, 1, 2.71828, 4.14159});
  EXPECT_THROW(Estimator(irregular, {.sources = 1, .method = "structcov"}), InputError);
  EXPECT_THROW(Estimator(irregular, {.sources = 1, .method = "coarray-music"}), InputError);
  EXPECT_THROW(Estimator(Array({0, 1, 2048}), {.sources = 1, .method = "structcov"}), InputError);
  EXPECT_THROW(Estimator(Array::uniform(64), {.sources = 1, .method = "sbl"}), InputError);
}

}  // namespace
}  // namespace sparsedoa
