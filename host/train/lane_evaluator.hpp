#pragma once

#include "host/train/backpropagation.hpp"
#include "host/train/evaluator.hpp"

namespace sparsedoa::training {

/// Training runs it on vectors of floats, and the gradient test on a double.
template <class V>
class LaneEvaluator {
 public:
  using T = kernels::Real<V>;
  static constexpr int kLanes = kernels::kLanes<V>;

  LaneEvaluator(const kernels::NetworkPlan<T>& plan, LossConfig loss_config)
      : plan_(plan),
        loss_config_(std::move(loss_config)),
        network_(plan),
        lane_buffers_(6 * plan.grid_point_count),
        gradient_(kSharedValueCount + plan.layer_count * kernels::kLayerValueCount) {}

  /// Runs the network on at most `kLanes` examples. Unused lanes repeat the last example.
  void run_forward(std::span<const Example> examples) {
    const auto get_example = [&](int lane) -> const Example& {
      return examples[std::min<std::size_t>(lane, examples.size() - 1)];
    };
    for (int index = 0; index < kernels::square(plan_.sensor_count); ++index) {
      network_.get_covariance().data[index] =
          kernels::gather<V>([&](int lane) { return get_example(lane).covariance[index]; });
    }
    network_.run_forward(kernels::gather<V>([&](int lane) { return get_example(lane).snapshots; }));
  }

  /// A copy of one lane's output, valid until the next call.
  kernels::Spectrum<T> copy_spectrum(int depth, int lane) {
    const kernels::Spectrum<T> lane_values = get_lane_buffer(0);
    const kernels::Spectrum<V> vector_values = network_.get_output(depth);
    for (int l = 0; l < plan_.grid_point_count; ++l) {
      lane_values.gamma[l] = get_lane(vector_values.gamma[l], lane);
      lane_values.delta[l] = get_lane(vector_values.delta[l], lane);
      lane_values.mean[l] = get_lane(vector_values.mean[l], lane);
    }
    return lane_values;
  }

  /// Returns one lane's loss, and stores its adjoints for the backward pass.
  double compute_lane_loss(const Example& example, int lane) {
    const T depth_weight = T(1) / static_cast<T>(loss_config_.depths.size());
    double sum = 0;
    for (const int depth : loss_config_.depths) {
      std::ranges::fill(lane_buffers_, 0);
      const kernels::Spectrum<T> lane_values = get_lane_buffer(1);
      // An exit contributes only for source counts that its depth can resolve.
      if (depth == plan_.layer_count || std::ssize(example.sources) <= 2 + 2 * depth) {
        sum += compute_loss(plan_, loss_config_.loss, loss_config_.angle_weight, example,
                            copy_spectrum(depth, lane), lane_values);
      }
      const kernels::Spectrum<V> vector_values = network_.get_output_adjoint(depth);
      for (int l = 0; l < plan_.grid_point_count; ++l) {
        get_lane(vector_values.gamma[l], lane) = depth_weight * lane_values.gamma[l];
        get_lane(vector_values.delta[l], lane) = depth_weight * lane_values.delta[l];
        get_lane(vector_values.mean[l], lane) = depth_weight * lane_values.mean[l];
      }
    }
    return depth_weight * sum;
  }

  /// The validation metrics of at most `kLanes` examples.
  void compute_metrics(std::span<const Example> examples, ExampleResult* results) {
    run_forward(examples);
    for (int lane = 0; lane < std::ssize(examples); ++lane) {
      const Example& example = examples[lane];
      results[lane] = {.loss = compute_lane_loss(example, lane)};
      const kernels::Spectrum<T> last = copy_spectrum(plan_.layer_count, lane);
      results[lane].nmse = compute_loss(plan_, Loss::nmse, 0, example, last, get_lane_buffer(1));
      results[lane].squared_error = compute_squared_error(plan_, example, last);
    }
  }

  /// The losses and gradients of at most `kLanes` examples.
  void compute_gradients(std::span<const Example> examples, ExampleResult* results) {
    const int count = static_cast<int>(examples.size());
    run_forward(examples);
    for (int lane = 0; lane < count; ++lane) {
      results[lane].loss = compute_lane_loss(examples[lane], lane);
    }
    network_.run_backward(gradient_.data());
    for (int lane = 0; lane < count; ++lane) {
      results[lane].gradient.clear();
      for (V& value : gradient_) results[lane].gradient.push_back(get_lane(value, lane));
    }
  }

 private:
  static T& get_lane(V& value, int lane) { return reinterpret_cast<T*>(&value)[lane]; }

  kernels::Spectrum<T> get_lane_buffer(int buffer_index) {
    T* const first = lane_buffers_.data() + 3 * buffer_index * plan_.grid_point_count;
    return {first, first + plan_.grid_point_count, first + 2 * plan_.grid_point_count};
  }

  const kernels::NetworkPlan<T>& plan_;
  LossConfig loss_config_;
  kernels::Backpropagation<V> network_;
  std::vector<T> lane_buffers_;  // one lane's spectrum, then its adjoint
  std::vector<V> gradient_;
};

}  // namespace sparsedoa::training
