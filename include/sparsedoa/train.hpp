#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sparsedoa/array.hpp"
#include "sparsedoa/grid.hpp"
#include "sparsedoa/weights.hpp"

namespace [[gnu::visibility("default")]] sparsedoa {

/// The values from `low` to `high`, both included.
struct Range {
  double low = 0;
  double high = 0;
};

/// The distribution of training scenes. A resolution cell is 1 / aperture in sin θ, with the
/// aperture in half wavelengths; sources lie at least one cell apart, except in a close pair.
struct TrainingScenes {
  /// The default is from 1 to two thirds of `Array::max_sources()`, and at most 16.
  std::optional<Range> sources{};
  Range snr_db{-8, 30};       ///< Of the strongest source.
  Range snapshots{30, 200};   ///< Uniform in their logarithm.
  Range sector_deg{-75, 75};  ///< Uniform in sin θ.

  /// The fraction of scenes whose sources are each up to `power_spread_db` below the strongest.
  double unequal_share = 0.25;
  double power_spread_db = 15;

  /// Of scenes with fewer sources than sensors, the fraction with a close pair; its gap in cells.
  double pair_share = 0.25;
  Range pair_gap{0.5, 1};

  /// The fraction of scenes with errors in the array, and the largest rms values of those errors.
  double error_share = 0.15;
  double gain_error_db = 1.5;
  double phase_error_deg = 15;

  /// Overrides all of the above except SNR and snapshots with the paper's labels: one source, at
  /// each hundredth of a degree in turn, so that an epoch repeats the same examples.
  bool paper_labels = false;
};

enum class Loss : std::uint8_t {
  peaks,  ///< Penalises sources outside the K highest peaks, and angle errors above the bound.
  nmse    ///< The paper's equation (24).
};

struct TrainOptions {
  /// The paper's protocol: 10 layers on the 1° grid, 18,100 labels of 10 samples at 20 dB and 60
  /// snapshots, batches of 32, a fixed rate of 0.001, up to 500 epochs, and its NMSE.
  static TrainOptions paper();

  /// The initial weights. They set the depth, and the grid unless `grid` or `grid_density` is set.
  Weights start = Weights::untrained(4);
  std::optional<Grid> grid{};
  /// Grid points for each half wavelength of aperture.
  std::optional<double> grid_density{};
  /// Depths at which the estimator may stop a block early, and at which the loss is taken too. The
  /// default is those of `start`.
  std::vector<int> exits{};

  /// Whether the weights may be used on arrays other than the one that they are trained on.
  bool any_array = false;
  TrainingScenes scenes{};

  Loss loss = Loss::peaks;
  /// In `Loss::peaks`, the weight of the angle errors relative to a missed source.
  double angle_weight = 0.3;

  /// Training and validation examples together. Each epoch draws new training examples.
  int examples = 20'480;
  double validation_share = 0.2;
  int batch = 128;
  int epochs = 20;
  /// Training stops after this many epochs without a lower validation loss.
  int patience = 10;
  /// Adam's learning rate: approximately the relative change of a value per step.
  double rate = 0.03;
  /// Whether the rate falls to zero over `epochs`, along half a cosine.
  bool anneal = true;

  /// With the other options it determines the result, for any number of threads.
  std::uint64_t seed = 1;
  int threads = 0;  ///< 0 uses all cores.
  /// Recorded in the weights as the command that produced them.
  std::string command{};
};

/// Metrics of the network, without the search, on the validation examples.
struct Validation {
  int epoch = 0;  ///< 0 is before training.
  double loss = 0;
  double missed = 0;    ///< The fraction with a source absent or in error by over 0.75 cells.
  double rmse_deg = 0;  ///< Over the other examples.
  double nmse = 0;      ///< The paper's equation (24).
};

struct Training {
  enum class End : std::uint8_t { last_epoch, no_gain, interrupted };

  Weights weights;                  ///< Those of `best`.
  Validation best;                  ///< The entry of `history` with the lowest loss.
  std::vector<Validation> history;  ///< One for each finished epoch, from 0.
  End end;
};

std::string_view to_string(Training::End end);

/// Called after each batch with the completed and the maximum count of training examples, and the
/// validations so far. Returning false ends the training with the best weights so far.
using TrainingMonitor = std::function<bool(std::int64_t completed_count, std::int64_t total_count,
                                           const std::vector<Validation>& history)>;

/// Trains the network on simulated scenes. Throws `InputError` for options that are out of range,
/// and `std::runtime_error` if the training diverges.
Training train(const Array& array, const TrainOptions& options = {},
               const TrainingMonitor& monitor = {});

}  // namespace sparsedoa
