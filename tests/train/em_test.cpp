// At one setting of the weights a layer is an EM step, as the paper's float64 form computes it.
#include <gtest/gtest.h>

#include "host/baselines/reference.hpp"
#include "host/plan/network_tables.hpp"
#include "host/train/lane_evaluator.hpp"

namespace sparsedoa::training {
namespace {

TEST(ExpectationMaximisation, EachLayersGammaIsTheSecondMomentOfThePosterior) {
  const Array array({0, 1, 8, 11, 13, 17});
  const Weights weights = Weights::expectation_maximisation(5);
  const std::vector<double> grid = Grid::parse("3deg").sines(array);
  const NetworkTables<double> tables(array, grid, weights.data());
  kernels::NetworkPlan<double> plan = tables.get_plan();
  plan.jitter = 0;

  Example example = ExampleSource(array, {.sources = Range{3, 3}}, 1).draw_example(0);
  const kernels::PackedHermitian<float> packed{example.covariance.data(), array.size()};
  std::vector<std::complex<double>> covariance;
  for (int i = 0; i < array.size(); ++i) {
    for (int j = 0; j < array.size(); ++j)
      covariance.emplace_back(packed(i, j).re, packed(i, j).im);
  }
  LaneEvaluator<double> network(plan, {});
  network.run_forward({&example, 1});

  std::vector<double> gamma(grid.size(), plan.first_gamma);
  std::vector<double> delta(grid.size(), 0);
  for (int depth = 1; depth <= weights.layers(); ++depth) {
    const baselines::Posterior posterior = baselines::compute_reference_posterior(
        array.positions(), grid, covariance, example.snapshots, plan.loading, gamma, delta);
    const kernels::Spectrum<double> layer = network.copy_spectrum(depth, 0);
    for (std::size_t l = 0; l < grid.size(); ++l) {
      gamma[l] = posterior.mean[l] * posterior.mean[l] + posterior.variance[l];
      delta[l] = layer.delta[l];
      EXPECT_NEAR(layer.gamma[l] / gamma[l], 1, 1e-8) << "layer " << depth << ", point " << l;
    }
  }
}

}  // namespace
}  // namespace sparsedoa::training
