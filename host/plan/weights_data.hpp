#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/network/update.hpp"
#include "sparsedoa/grid.hpp"
#include "sparsedoa/weights.hpp"

namespace sparsedoa {

struct Weights::Data {
  static constexpr int kMaxExitCount = 4;

  std::vector<kernels::LayerWeights<double>> layers{};
  /// Depths, ascending and below the last, at which peaks are read so that a block may stop early.
  std::vector<int> exits{};
  double loading = 0.03;      ///< ε, for six sensors; it grows with more.
  double first_gamma = 0.01;  ///< γ before the first layer.

  /// If `grid` is empty, it has `grid_density` points per half wavelength of aperture.
  std::optional<Grid> grid{};
  double grid_density = 4;
  /// The array that the weights require, in ascending half wavelengths from 0. Empty for any array.
  std::vector<double> geometry{};

  /// A JSON object that records the training run.
  std::string provenance = "{}";
};

}  // namespace sparsedoa
