// The training losses of one block's spectrum.
#pragma once

#include "host/train/example.hpp"
#include "kernels/network/plan.hpp"

namespace sparsedoa::training {

struct LossConfig {
  Loss loss;
  double angle_weight;
  std::vector<int> depths;  ///< The loss is the mean over these: the exits and the last layer.
};

/// Returns the loss, and adds its gradient with respect to the spectrum to `adjoint`.
template <class T>
double compute_loss(const kernels::NetworkPlan<T>& plan, Loss loss, double angle_weight,
                    const Example& example, kernels::Spectrum<T> spectrum,
                    kernels::Spectrum<T> adjoint);

/// The mean squared error in degrees of the estimator's read-out, or NaN if it misses a source.
double compute_squared_error(const kernels::NetworkPlan<float>& plan, const Example& example,
                             kernels::Spectrum<float> spectrum);

}  // namespace sparsedoa::training
