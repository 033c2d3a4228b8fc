// The learned values by name, for the JSON format and for the optimiser.
#pragma once

#include <array>
#include <string_view>

#include "host/plan/weights_data.hpp"

namespace sparsedoa {

/// A learned value's name, and the range within which a network stays finite.
struct WeightField {
  std::string_view name;
  double low;
  double high;
  double unit;  ///< Training moves the value in proportion to its magnitude plus this.
};

// With less loading, float32 fails on a covariance of low rank and on merged lags.
inline constexpr WeightField kLoadingField{"loading", 0.01, 100, 0};
inline constexpr WeightField kFirstGammaField{"first_gamma", 1e-8, 20, 0};

/// In the order of `LayerWeights`.
inline constexpr std::array<WeightField, kernels::kLayerValueCount> kLayerFields{{
    {"log_gain", -50, 50, 2},
    {"gamma_power", -10, 10, 0.1},
    {"ratio_power", -10, 10, 0.1},
    {"share_power", -10, 10, 0.5},
    {"share_gain", -50, 50, 1},
    {"offset_gain", -50, 50, 0.5},
    {"target_gain", -10, 10, 0.15},
    {"negative_gain", 0, 100, 0.01},
    {"ratio_floor", 0, 100, 0.01},
    {"em_share", 0, 1, 0.01},
    {"delta_step", -100, 100, 0.3},
    {"delta_damping", 1e-3, 1e4, 0},
    {"delta_keep", -2, 2, 0.1},
    {"delta_reach", 0, 2, 0.1},
    {"noise_gain", 1e-3, 1e4, 0},
    {"noise_floor", 0, 100, 1e-4},
}};

/// The flat vector of learned values holds the loading, the first γ, then each layer's values.
inline constexpr int kSharedValueCount = 2;
std::vector<double> get_learned_values(const Weights::Data& weights);
void set_learned_values(Weights::Data& weights, const std::vector<double>& values);
const WeightField& get_weight_field(std::size_t index);

}  // namespace sparsedoa
