// One layer in the lag form, against Algorithm 1 as the paper writes it.
#include <gtest/gtest.h>

#include <random>

#include "bench/cases.hpp"
#include "host/baselines/reference.hpp"
#include "host/plan/network_tables.hpp"
#include "kernels/cpu/table_product.hpp"
#include "kernels/network/peaks.hpp"

namespace sparsedoa {
namespace {

constexpr int kSnapshotCount = 60;

/// Returns R of one block in the layout of `PackedHermitian`, scaled to a trace of N.
std::vector<double> compute_packed_covariance(const Simulation& data, int block) {
  const auto sensor_count = static_cast<int>(data.sensors);
  const auto get_sample = [&](int sensor, int t) {
    return std::complex<double>(data.samples[(block * sensor_count + sensor) * kSnapshotCount + t]);
  };
  std::vector<double> entries(sensor_count * sensor_count);
  double trace = 0;
  for (int i = 0; i < sensor_count; ++i) {
    for (int j = 0; j <= i; ++j) {
      std::complex<double> sum = 0;
      for (int t = 0; t < kSnapshotCount; ++t) sum += get_sample(i, t) * conj(get_sample(j, t));
      kernels::PackedHermitian<double>{entries.data(), sensor_count}.set(i, j,
                                                                         {sum.real(), sum.imag()});
    }
    trace += entries[i * (sensor_count + 1)];
  }
  for (double& entry : entries) entry *= sensor_count / trace;
  return entries;
}

/// A covariance matrix, and a spectrum that is typical of the middle layers.
struct LayerInput {
  LayerInput(const Array& array, int grid_point_count, unsigned seed)
      : grid(Grid{Grid::Scale::sine, grid_point_count}.sines(array)) {
    const int sensor_count = array.size();
    std::vector<double> entries =
        compute_packed_covariance(simulate(array, bench::make_paper_scene(10), 1, seed), 0);
    for (int i = 0; i < sensor_count * sensor_count; ++i) {
      const auto entry = kernels::PackedHermitian<double>{entries.data(), sensor_count}(
          i / sensor_count, i % sensor_count);
      covariance.emplace_back(entry.re, entry.im);
    }
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (int l = 0; l < grid_point_count; ++l) {
      gamma.push_back(std::pow(10, 2 * uniform(random) - 3));
      delta.push_back(uniform(random) / grid_point_count);
    }
  }

  std::vector<double> grid;
  std::vector<std::complex<double>> covariance;
  std::vector<double> gamma;
  std::vector<double> delta;
};

/// Returns the largest error in μ and in diag Σ, each as a fraction of its largest value.
template <class T>
std::pair<double, double> compute_layer_errors(const Array& array, const LayerInput& input,
                                               bool has_jitter) {
  const NetworkTables<T> tables(array, input.grid, Weights::untrained(2).data());
  kernels::NetworkPlan<T> plan = tables.get_plan();
  if (!has_jitter) plan.jitter = 0;
  std::vector<T> entries(input.covariance.size());
  const kernels::PackedHermitian<T> covariance{entries.data(), plan.sensor_count};
  for (int i = 0; i < plan.sensor_count; ++i) {
    for (int j = 0; j <= i; ++j) {
      const std::complex<T> entry(input.covariance[i * plan.sensor_count + j]);
      covariance.set(i, j, {entry.real(), entry.imag()});
    }
  }
  std::vector<T> memory(kernels::CpuNetwork<T>::get_size(plan));
  kernels::ScratchAllocator allocator(memory.data());
  kernels::CpuNetwork<T> network(plan, allocator);
  network.initialize(covariance);
  std::ranges::copy(input.gamma, network.spectrum.gamma);
  std::ranges::copy(input.delta, network.spectrum.delta);
  run_layer(network, kernels::LayerArguments<T>{1, true, kSnapshotCount});

  const baselines::Posterior expected = baselines::compute_reference_posterior(
      array.half_wavelengths(), input.grid, input.covariance, kSnapshotCount, plan.loading,
      input.gamma, input.delta);
  const auto compute_error = [&](const std::vector<double>& values,
                                 T kernels::PointUpdate<T>::* field) {
    double max_error = 0;
    double max_value = 0;
    for (int l = 0; l < plan.grid_point_count; ++l) {
      T forms[kernels::kFormCount];
      for (int n = 0; n < kernels::kFormCount; ++n) {
        forms[n] = get_form_value(plan, network.on_grid, n, l);
      }
      const T delta = static_cast<T>(input.delta[l]);
      const auto point =
          compute_point_update(plan.weights[1], static_cast<T>(input.gamma[l]), delta,
                               plan.half_cell[l], kernels::shift_forms(forms, delta));
      const double error = std::abs(point.*field - values[l]);
      max_error = std::isnan(error) ? INFINITY : std::max(max_error, error);
      max_value = std::max(max_value, std::abs(values[l]));
    }
    return max_error / max_value;
  };
  return {compute_error(expected.mean, &kernels::PointUpdate<T>::mean),
          compute_error(expected.variance, &kernels::PointUpdate<T>::variance)};
}

TEST(Layer, MatchesTheReference) {
  // Minimum hole; off the lattice; repeated lags; overlapping sensors; a wide spacing; one lag that
  // repeats.
  for (const Array& array : {bench::make_paper_array(), Array({0, 0.93, 3.7, 8.21, 10.4}),
                             Array::uniform(6), Array::nested(3, 3), Array({0, 1, 2, 2, 3, 5}),
                             Array::minimum_hole(4, 0.8), Array({0, 1, 2, 6, 13})}) {
    for (const int grid_point_count : {48, 61}) {
      SCOPED_TRACE(testing::PrintToString(array.positions()) + std::to_string(grid_point_count));
      const LayerInput input(array, grid_point_count, grid_point_count + array.size());
      const auto [mean, variance] = compute_layer_errors<double>(array, input, false);
      EXPECT_LT(mean, 1e-9);
      EXPECT_LT(variance, 1e-9);
      const auto [float_mean, float_variance] = compute_layer_errors<float>(array, input, true);
      EXPECT_LT(float_mean, 5e-3);
      EXPECT_LT(float_variance, 5e-3);
    }
  }
}

// At a peak s cancels by up to six digits, so this depends on the order of the table's rows and on
// the compensated sum in `fold_quadratic_forms`.
TEST(Layer, PaperNetworkInFloat32MatchesFloat64) {
  constexpr int kBlockCount = 1000;
  constexpr double kToleranceDeg = 0.005;
  const Array array = bench::make_paper_array();
  const Weights weights = Weights::load(SPARSEDOA_PAPER_WEIGHTS);
  const Simulation data = simulate(array, bench::make_paper_scene(20), kBlockCount, 1);
  const Options options{.sources = 3, .refine = false, .weights = weights, .device = "cpu"};
  const Result result = Estimator(array, options).estimate(data.view());

  const NetworkTables<double> tables(array, Grid::parse("1deg").sines(array), weights.data());
  const kernels::NetworkPlan<double> plan = tables.get_plan();
  std::vector<double> memory(kernels::CpuNetwork<double>::get_size(plan));
  kernels::ScratchAllocator allocator(memory.data());
  kernels::CpuNetwork<double> network(plan, allocator);
  int agreeing_count = 0;
  for (int block = 0; block < kBlockCount; ++block) {
    std::vector<double> entries = compute_packed_covariance(data, block);
    network.initialize({entries.data(), plan.sensor_count});
    kernels::run_layers<double>(network, {plan.layer_count, 3, false, kSnapshotCount});
    std::array<double, 3> expected{};
    kernels::find_peaks(kernels::SerialTeam{}, plan, network.spectrum, 3, network.on_grid.even,
                        [&](int index, double u, double /*power*/) {
                          expected[index] = std::asin(u) * 180 / kernels::kPi;
                        });
    std::ranges::sort(expected);
    for (int k = 0; k < 3; ++k) {
      agreeing_count += std::abs(result.angle_deg[3 * block + k] - expected[k]) < kToleranceDeg;
    }
  }
  EXPECT_GE(agreeing_count, 0.99 * 3 * kBlockCount);
}

TEST(Layer, PhasorMatchesTheLibrary) {
  for (int step = -20000; step <= 20000; ++step) {
    const float x = 0.0517F * static_cast<float>(step);
    const kernels::Complex<float> value = kernels::compute_phasor(x);
    ASSERT_LT(
        std::abs(std::complex<double>(value.re, value.im) - std::polar(1.0, kernels::kPi * x)),
        1e-6)
        << x;
  }
}

}  // namespace
}  // namespace sparsedoa
