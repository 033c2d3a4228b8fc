// Compares the results of two back ends on the same samples. NaN fails every comparison.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "host/linalg/algebra.hpp"
#include "sparsedoa/simulate.hpp"
#include "sparsedoa/sparsedoa.hpp"

namespace sparsedoa::test {

/// Whether a block has the same fit in both results, within the solver's stopping tolerance.
/// `power_scale` is the expected ratio of the powers in `actual` to those in `expected`.
inline bool is_same_fit(const Result& expected, const Result& actual, std::int64_t block,
                        double power_scale = 1) {
  constexpr double kMaxStandardErrors = 0.25;
  constexpr double kMaxPowerError = 0.02;
  const auto is_near = [](double value, double reference, double tolerance) {
    return std::abs(value - reference) <= tolerance;
  };
  bool is_same =
      expected.count[block] == actual.count[block] && expected.model[block] == actual.model[block];
  for (int k = 0; k < expected.count[block]; ++k) {
    const std::int64_t i = block * expected.width + k;
    is_same &= is_near(actual.angle_deg[i], expected.angle_deg[i],
                       kMaxStandardErrors * expected.std_deg[i]) &&
               is_near(actual.power[i] / power_scale, expected.power[i],
                       kMaxPowerError * expected.power[i]);
  }
  return is_same;
}

inline void expect_same_results(const Result& expected, const Result& actual,
                                double power_scale = 1) {
  ASSERT_EQ(actual.blocks, expected.blocks);
  EXPECT_EQ(actual.status, expected.status);
  for (std::int64_t block = 0; block < expected.blocks; ++block) {
    EXPECT_TRUE(is_same_fit(expected, actual, block, power_scale)) << "block " << block;
  }
}

/// The float64 cost of a block's reported fit, in nats. For the white model it is
/// T (ln det Ω + tr Ω⁻¹R). Results omit the other models' parameters, so for those it is the
/// least-squares cost of the angles, T (N − K) ln tr(P⊥ R).
inline double compute_fit_cost(const Array& array, const Simulation& data, const Result& result,
                               std::int64_t block) {
  using namespace algebra;
  const int count = result.count[block];
  const auto snapshot_count = static_cast<double>(data.snapshots);
  const CMatrix transposed_samples =
      Eigen::Map<const Eigen::MatrixXcf>(&data.samples[block * data.sensors * data.snapshots],
                                         data.snapshots, data.sensors)
          .cast<std::complex<double>>();
  const CMatrix covariance =
      multiply_adjoint(transposed_samples, transposed_samples).conjugate() / snapshot_count;
  Vector sines(count);
  for (int k = 0; k < count; ++k) {
    sines[k] = std::sin(result.angle_deg[block * result.width + k] * std::numbers::pi / 180);
  }
  const CMatrix steering = compute_steering(to_vector(array.half_wavelengths()), sines);

  if (result.model[block] == Model::white) {
    CMatrix weighted = steering;
    for (int k = 0; k < count; ++k) weighted.col(k) *= result.power[block * result.width + k];
    CMatrix omega = multiply(weighted, CMatrix(steering.adjoint()));
    omega.diagonal().array() += result.noise_power[block];
    return snapshot_count * (compute_log_determinant(omega) +
                             multiply(compute_inverse(omega), covariance).trace().real());
  }
  const CMatrix projection = multiply(compute_inverse(multiply_adjoint(steering, steering)),
                                      multiply_adjoint(steering, multiply(covariance, steering)));
  return snapshot_count * static_cast<double>(data.sensors - count) *
         std::log((covariance.trace() - projection.trace()).real());
}

/// Every block must have the same fit and status, or a fit of equal cost: rounding breaks ties.
inline void expect_equivalent_results(const Array& array, const Simulation& data,
                                      const Result& expected, const Result& actual) {
  constexpr double kMaxCostDifference = 0.1;
  for (std::int64_t block = 0; block < expected.blocks; ++block) {
    SCOPED_TRACE(testing::Message() << "block " << block);
    EXPECT_EQ(to_string(actual.status[block]), to_string(expected.status[block]));
    if (is_same_fit(expected, actual, block)) continue;
    EXPECT_EQ(actual.count[block], expected.count[block]);
    EXPECT_EQ(to_string(actual.model[block]), to_string(expected.model[block]));
    EXPECT_NEAR(compute_fit_cost(array, data, actual, block),
                compute_fit_cost(array, data, expected, block), kMaxCostDifference);
  }
}

}  // namespace sparsedoa::test
