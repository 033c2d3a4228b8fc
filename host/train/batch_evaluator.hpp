#pragma once

#include <memory>
#include <span>
#include <vector>

#include "host/plan/network_tables.hpp"
#include "host/train/evaluator.hpp"

namespace sparsedoa::training {

/// Draws examples by index and evaluates them on several threads. A result depends only on the
/// weights and the example's index.
class BatchEvaluator {
 public:
  BatchEvaluator(const Array& array, const TrainOptions& options, const Weights& start);
  BatchEvaluator(const BatchEvaluator&) = delete;
  BatchEvaluator& operator=(const BatchEvaluator&) = delete;

  /// `values` is in the order of `get_learned_values`.
  void set_values(const std::vector<double>& values);

  /// The results are valid until the next call.
  std::span<const ExampleResult> compute_gradients(std::span<const std::int64_t> example_indices);
  std::span<const ExampleResult> compute_metrics(std::span<const std::int64_t> example_indices);

 private:
  using Pass = void (Evaluator::*)(std::span<const Example>, ExampleResult*);
  void run_pass(Pass pass, std::span<const std::int64_t> example_indices);

  ExampleSource examples_;
  NetworkTables<float> tables_;
  kernels::NetworkPlan<float> plan_;
  std::vector<kernels::LayerWeights<float>> layers_;
  double loading_gain_;  // the ratio of the plan's loading to the weights'
  LossConfig loss_config_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;  // by thread
  std::vector<ExampleResult> results_;
};

}  // namespace sparsedoa::training
