#pragma once

#include <span>
#include <vector>

#include "host/train/evaluator.hpp"

namespace sparsedoa::training {

/// Adam (Kingma and Ba), on values that each move in proportion to their own size and stay within
/// their field's range.
class Optimiser {
 public:
  explicit Optimiser(std::vector<double> values);

  /// Steps along the batch's mean gradient. Returns the number of non-finite gradients.
  int apply_step(std::span<const ExampleResult> batch, double rate);

  const std::vector<double>& get_values() const { return values_; }

 private:
  std::vector<double> values_;
  std::vector<double> mean_;
  std::vector<double> mean_square_;
  double typical_norm_ = 0;
  int step_count_ = 0;
};

}  // namespace sparsedoa::training
