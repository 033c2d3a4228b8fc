#include "host/train/optimiser.hpp"

#include <algorithm>
#include <cmath>

#include "host/plan/weights_fields.hpp"

namespace sparsedoa::training {
namespace {

constexpr double kMeanDecay = 0.9;
constexpr double kSquareDecay = 0.999;
// A deep recursion gives a few examples gradients that are thousands of times the mean. Each
// gradient is clipped to this multiple of the recent mean.
constexpr double kMaxRelativeGradientNorm = 5;

}  // namespace

Optimiser::Optimiser(std::vector<double> values)
    : values_(std::move(values)), mean_(values_.size()), mean_square_(values_.size()) {}

int Optimiser::apply_step(std::span<const ExampleResult> batch, double rate) {
  const std::size_t size = values_.size();
  std::vector<double> scale(size);
  for (std::size_t i = 0; i < size; ++i) scale[i] = std::abs(values_[i]) + get_weight_field(i).unit;

  std::vector<double> gradient(size);
  const double max_norm = kMaxRelativeGradientNorm * (typical_norm_ > 0 ? typical_norm_ : 1);
  const auto count = static_cast<double>(batch.size());
  double mean_norm = 0;
  int failure_count = 0;
  for (const ExampleResult& result : batch) {
    double norm = 0;
    for (std::size_t i = 0; i < size; ++i) norm += kernels::square(result.gradient[i] * scale[i]);
    norm = std::sqrt(norm);
    if (!std::isfinite(norm + result.loss)) {
      ++failure_count;
      continue;
    }
    const double weight = (norm > max_norm ? max_norm / norm : 1) / count;
    for (std::size_t i = 0; i < size; ++i) gradient[i] += weight * result.gradient[i] * scale[i];
    mean_norm += weight * norm;
  }

  ++step_count_;
  typical_norm_ = std::lerp(typical_norm_, mean_norm, std::max(1.0 / step_count_, 0.05));
  const double mean_bias = 1 - std::pow(kMeanDecay, step_count_);
  const double square_bias = 1 - std::pow(kSquareDecay, step_count_);
  for (std::size_t i = 0; i < size; ++i) {
    mean_[i] = std::lerp(gradient[i], mean_[i], kMeanDecay);
    mean_square_[i] = std::lerp(kernels::square(gradient[i]), mean_square_[i], kSquareDecay);
    const double direction =
        mean_[i] / mean_bias / (std::sqrt(mean_square_[i] / square_bias) + 1e-8);
    const WeightField& field = get_weight_field(i);
    values_[i] = std::clamp(values_[i] - rate * scale[i] * direction, field.low, field.high);
  }
  return failure_count;
}

}  // namespace sparsedoa::training
