#include "host/train/batch_evaluator.hpp"

#include "host/plan/problem.hpp"
#include "host/plan/weights_fields.hpp"
#include "host/support/isa.hpp"
#include "host/support/parallel.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::training {
namespace {

/// Examples in one thread's task: the widest vector.
constexpr std::int64_t kExamplesPerTask = 16;
constexpr double kMaxBytesPerThread = 1e9;

/// The backward pass keeps a matrix, and 13 values at each grid point, for each layer.
void validate_memory_size(const kernels::NetworkPlan<float>& plan) {
  const double bytes = 4.0 * kExamplesPerTask * plan.layer_count *
                       (kernels::square(plan.get_order()) + 13 * plan.grid_point_count);
  require(bytes <= kMaxBytesPerThread,
          "training {} layers on {} grid points would take {:.1f} GB for each thread, above the "
          "limit of {} GB",
          plan.layer_count, plan.grid_point_count, bytes / 1e9, kMaxBytesPerThread / 1e9);
}

}  // namespace

BatchEvaluator::BatchEvaluator(const Array& array, const TrainOptions& options,
                               const Weights& start)
    : examples_(array, options.scenes, options.seed),
      tables_(array, select_grid(array, start).sines(array), start.data()),
      plan_(tables_.get_plan()),
      loading_gain_(plan_.loading / start.data().loading),
      loss_config_{options.loss, options.angle_weight, start.data().exits},
      evaluators_(resolve_thread_count(options.threads)) {
  validate_memory_size(plan_);
  loss_config_.depths.push_back(start.layers());
}

void BatchEvaluator::set_values(const std::vector<double>& values) {
  Weights::Data weights;
  set_learned_values(weights, values);
  layers_.clear();
  for (const auto& layer : weights.layers) layers_.push_back(layer.cast<float>());
  plan_.weights = layers_.data();
  plan_.loading = static_cast<float>(weights.loading * loading_gain_);
  plan_.first_gamma = static_cast<float>(weights.first_gamma);
}

std::span<const ExampleResult> BatchEvaluator::compute_gradients(
    std::span<const std::int64_t> example_indices) {
  run_pass(&Evaluator::compute_gradients, example_indices);
  for (ExampleResult& result : results_) result.gradient[0] *= loading_gain_;
  return results_;
}

std::span<const ExampleResult> BatchEvaluator::compute_metrics(
    std::span<const std::int64_t> example_indices) {
  run_pass(&Evaluator::compute_metrics, example_indices);
  return results_;
}

void BatchEvaluator::run_pass(Pass pass, std::span<const std::int64_t> example_indices) {
  const std::int64_t count = std::ssize(example_indices);
  results_.resize(count);
  const auto run_task = [&](std::int64_t task_index, int thread_index) {
    std::unique_ptr<Evaluator>& evaluator = evaluators_[thread_index];
    if (!evaluator) {
      evaluator = kernels::dispatch_isa(detect_widest_isa(), [&](auto isa) {
        return make_evaluator<isa()>(plan_, loss_config_);
      });
    }
    const std::int64_t first = task_index * kExamplesPerTask;
    std::vector<Example> examples;
    for (const std::int64_t example_index :
         example_indices.subspan(first, std::min(kExamplesPerTask, count - first))) {
      examples.push_back(examples_.draw_example(example_index));
    }
    (*evaluator.*pass)(examples, &results_[first]);
  };
  parallel_for((count + kExamplesPerTask - 1) / kExamplesPerTask,
               static_cast<int>(evaluators_.size()), run_task);
}

}  // namespace sparsedoa::training
