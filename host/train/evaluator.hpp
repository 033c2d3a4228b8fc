// The forward and backward passes, with one example per SIMD lane.
#pragma once

#include <memory>
#include <span>

#include "host/train/loss.hpp"
#include "kernels/cpu/isa.hpp"

namespace sparsedoa::training {

/// The loss and metrics of one example.
struct ExampleResult {
  double loss = 0;
  std::vector<double> gradient{};  ///< When training: in the order of `get_learned_values`.
  double nmse = 0;                 ///< When validating.
  double squared_error = 0;        ///< When validating.
};

/// One thread's working memory for one array.
class Evaluator {
 public:
  virtual ~Evaluator() = default;
  virtual void compute_gradients(std::span<const Example> examples, ExampleResult* results) = 0;
  virtual void compute_metrics(std::span<const Example> examples, ExampleResult* results) = 0;
};

/// The evaluator reads `plan` at each call, so its learned values may change between calls.
template <kernels::Isa>
std::unique_ptr<Evaluator> make_evaluator(const kernels::NetworkPlan<float>& plan,
                                          const LossConfig& loss_config);

}  // namespace sparsedoa::training
