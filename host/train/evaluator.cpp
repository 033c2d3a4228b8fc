#include "host/train/evaluator.hpp"

#include "kernels/cpu/simd.hpp"

#include "host/train/lane_evaluator.hpp"

namespace sparsedoa::training {
namespace {

class SimdEvaluator final : public Evaluator {
 public:
  SimdEvaluator(const kernels::NetworkPlan<float>& plan, const LossConfig& loss_config)
      : lanes_(plan, loss_config) {}

  void compute_gradients(std::span<const Example> examples, ExampleResult* results) override {
    for_each_vector(examples, results,
                    [&](std::span<const Example> vector_examples, ExampleResult* vector_results) {
                      lanes_.compute_gradients(vector_examples, vector_results);
                    });
  }

  void compute_metrics(std::span<const Example> examples, ExampleResult* results) override {
    for_each_vector(examples, results,
                    [&](std::span<const Example> vector_examples, ExampleResult* vector_results) {
                      lanes_.compute_metrics(vector_examples, vector_results);
                    });
  }

 private:
  template <class F>
  static void for_each_vector(std::span<const Example> examples, ExampleResult* results,
                              F callback) {
    [[maybe_unused]] const kernels::FlushDenormals flush;
    constexpr std::size_t kLanes = kernels::kLanes<kernels::Floats>;
    for (std::size_t first = 0; first < examples.size(); first += kLanes) {
      callback(examples.subspan(first, std::min(kLanes, examples.size() - first)), results + first);
    }
  }

  LaneEvaluator<kernels::Floats> lanes_;
};

}  // namespace

template <kernels::Isa>
std::unique_ptr<Evaluator> make_evaluator(const kernels::NetworkPlan<float>& plan,
                                          const LossConfig& loss_config) {
  return std::make_unique<SimdEvaluator>(plan, loss_config);
}

template std::unique_ptr<Evaluator> make_evaluator<kernels::kIsa>(
    const kernels::NetworkPlan<float>&, const LossConfig&);

}  // namespace sparsedoa::training
