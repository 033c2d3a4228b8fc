// The backward pass against finite differences of the estimator's own forward pass.
#include <gtest/gtest.h>

#include <random>

#include "host/plan/network_tables.hpp"
#include "host/plan/problem.hpp"
#include "host/train/batch_evaluator.hpp"
#include "host/train/lane_evaluator.hpp"

namespace sparsedoa::training {
namespace {

/// Three layers in which every value differs and has an effect.
Weights make_perturbed_weights() {
  Weights::Data data = Weights::untrained(3).data();
  std::vector<double> values = get_learned_values(data);
  std::mt19937 random(1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double fraction = std::uniform_real_distribution(0.02, 0.15)(random);
    values[i] += fraction * (std::abs(values[i]) + get_weight_field(i).unit);
  }
  set_learned_values(data, values);
  data.exits = {1};
  return Weights(data);
}

ExampleResult differentiate_in_double(const Array& array, const Weights& weights, Loss loss,
                                      const Example& example) {
  const NetworkTables<double> tables(array, select_grid(array, weights).sines(array),
                                     weights.data());
  const kernels::NetworkPlan<double> plan = tables.get_plan();
  ExampleResult result;
  LaneEvaluator<double>(plan, {loss, TrainOptions{}.angle_weight, {1, 3}})
      .compute_gradients({&example, 1}, &result);
  result.gradient[0] *= plan.loading / weights.data().loading;
  return result;
}

double get_value_scale(const std::vector<double>& values, std::size_t i) {
  return std::abs(values[i]) + get_weight_field(i).unit;
}

class Gradient : public testing::TestWithParam<std::tuple<const char*, const char*, Loss>> {};

TEST_P(Gradient, MatchesFiniteDifferences) {
  const auto [positions, grid, loss] = GetParam();
  const Array array = Array::parse(positions);
  Weights::Data data = make_perturbed_weights().data();
  data.grid = Grid::parse(grid);
  const std::vector<double> values = get_learned_values(data);
  const ExampleSource source(array, {.snr_db = {-5, 15}, .pair_share = 0.5}, 1);

  for (int example_index = 0; example_index < 4; ++example_index) {
    const Example example = source.draw_example(example_index);
    const auto evaluate_perturbed = [&](std::size_t i, double change) {
      std::vector<double> perturbed_values = values;
      perturbed_values[i] += change * get_value_scale(values, i);
      set_learned_values(data, perturbed_values);
      return differentiate_in_double(array, Weights(data), loss, example);
    };
    const std::vector<double> gradient = evaluate_perturbed(0, 0).gradient;
    double max_derivative = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      constexpr double kStep = 1e-5;
      const double derivative =
          (evaluate_perturbed(i, kStep).loss - evaluate_perturbed(i, -kStep).loss) / (2 * kStep);
      EXPECT_NEAR(gradient[i] * get_value_scale(values, i), derivative,
                  1e-4 * std::abs(derivative) + 2e-6)
          << get_weight_field(i).name << ", value " << i << ", example " << example_index;
      max_derivative = std::max(max_derivative, std::abs(derivative));
    }
    EXPECT_GT(max_derivative, 1e-3);
  }
}

// Distinct lags, merged lags, and positions off the lattice; grids with and without broadside.
INSTANTIATE_TEST_SUITE_P(Arrays, Gradient,
                         testing::Values(std::tuple("mha5", "44", Loss::peaks),
                                         std::tuple("mha4", "4deg", Loss::nmse),
                                         std::tuple("ula7", "25", Loss::peaks),
                                         std::tuple("3.1,0,0.8,5.7", "24", Loss::peaks)));

TEST(GradientInLanes, AgreesWithDouble) {
  const Array array = Array::minimum_hole(6);
  const Weights weights = make_perturbed_weights();
  const std::vector<double> values = get_learned_values(weights.data());
  const TrainOptions options;
  const ExampleSource source(array, options.scenes, options.seed);
  std::vector<std::int64_t> example_indices(37);  // not a multiple of any lane count
  std::ranges::iota(example_indices, 0);

  BatchEvaluator evaluator(array, options, weights);
  const std::span<const ExampleResult> results = evaluator.compute_gradients(example_indices);
  int agreeing_count = 0;
  for (const std::int64_t example_index : example_indices) {
    const ExampleResult exact =
        differentiate_in_double(array, weights, options.loss, source.draw_example(example_index));
    double error = 0;
    double norm = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      error += std::pow(
          (results[example_index].gradient[i] - exact.gradient[i]) * get_value_scale(values, i), 2);
      norm += std::pow(exact.gradient[i] * get_value_scale(values, i), 2);
    }
    agreeing_count += std::sqrt(error / norm) < 0.02 ? 1 : 0;
  }
  EXPECT_GE(agreeing_count, 35);  // rounding may change an active clamp or a local maximum
}

}  // namespace
}  // namespace sparsedoa::training
