#include "host/train/example.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/geometry/geometry.hpp"
#include "host/simulate/scene.hpp"
#include "host/support/require.hpp"
#include "kernels/covariance/records.hpp"
#include "kernels/trials/draw.hpp"

namespace sparsedoa::training {
namespace {

using kernels::square;

constexpr double kDegree = kernels::kPi / 180;
// The simulator's streams for training. No sweep has so many points, so whatever its seed, it never
// sees a training example.
constexpr int kSceneStream = kMaxSweepPointCount - 2;
constexpr int kSignalStream = kMaxSweepPointCount - 1;

/// The random numbers that determine one example's scene.
class SceneRng {
 public:
  SceneRng(std::uint64_t seed, std::int64_t example_index)
      : random_{seed, (std::uint64_t{kSceneStream} << kernels::kTrialBits) + example_index} {}

  /// In (0, 1].
  double draw_uniform() {
    if (count_ % 4 == 0)
      uniform_buffer_ = random_.draw_uniforms(kernels::DrawPurpose::source, count_ / 4, 0);
    return uniform_buffer_.value[count_++ % 4];
  }
  double draw_in_range(Range range) { return std::lerp(range.low, range.high, draw_uniform()); }
  int draw_integer(Range range) {
    return static_cast<int>(range.low + std::ceil(draw_uniform() * (range.high - range.low + 1)) -
                            1);
  }
  bool draw_bernoulli(double probability) { return draw_uniform() <= probability; }

 private:
  kernels::Random<float> random_;
  kernels::Uniforms<float> uniform_buffer_{};
  int count_ = 0;
};

void validate_range(Range range, std::string_view name, double min_value, double max_value) {
  require(min_value <= range.low && range.low <= range.high && range.high <= max_value,
          "the range of {} must ascend within {}:{}, not {}:{}", name, min_value, max_value,
          range.low, range.high);
}

void validate_value(double value, std::string_view name, double max_value) {
  require(value >= 0 && value <= max_value, "the {} must be from 0 to {}, not {}", name, max_value,
          value);
}

void validate_scenes(const TrainingScenes& scenes) {
  validate_range(scenes.snr_db, "SNR", -60, 100);
  validate_range(scenes.snapshots, "snapshots", 1, 1e8);
  validate_range(scenes.sector_deg, "the sector", -90, 90);
  validate_range(scenes.pair_gap, "a pair's gap", 0.01, 10);
  validate_value(scenes.unequal_share, "fraction of unequal powers", 1);
  validate_value(scenes.pair_share, "fraction of close pairs", 1);
  validate_value(scenes.error_share, "fraction of array errors", 1);
  validate_value(scenes.power_spread_db, "power spread", 100);
  validate_value(scenes.gain_error_db, "gain error", 20);
  validate_value(scenes.phase_error_deg, "phase error", 180);
}

Range resolve_source_range(const Array& array, const std::optional<Range>& requested_range) {
  const int max_value = std::min(array.max_sources(), limits::kSources);
  const Range counts =
      requested_range.value_or(Range{1, std::clamp(2 * max_value / 3, 1, 16) * 1.0});
  validate_range(counts, "sources, for this array,", 1, max_value);
  require(counts.low == std::round(counts.low) && counts.high == std::round(counts.high),
          "the range of sources must have integer ends, not {}:{}", counts.low, counts.high);
  return counts;
}

Array sort_by_position(const Array& array) {
  std::vector<double> positions = array.half_wavelengths();
  std::ranges::sort(positions);
  return Array(std::move(positions));
}

/// `count` ascending angles at least `cell` apart in sine, or the maximum gap that fits in `sines`.
/// If `pair_gap` is positive, two neighbours are exactly that far apart.
std::vector<double> draw_angles(SceneRng& rng, int count, Range sines, double cell,
                                double pair_gap) {
  const double max_gap = (sines.high - sines.low) / count;
  const int pair_index = pair_gap > 0 && count > 1 ? rng.draw_integer({1, count - 1.0}) : count;
  std::vector<double> gaps(count, std::min(cell, max_gap));  // to the previous source
  gaps[0] = 0;
  if (pair_index < count) gaps[pair_index] = std::min(pair_gap, max_gap);

  const double free_width = sines.high - sines.low - std::reduce(gaps.begin(), gaps.end());
  std::vector<double> shifts(pair_index < count ? count - 1 : count);
  std::ranges::generate(shifts, [&] { return free_width * rng.draw_uniform(); });
  std::ranges::sort(shifts);

  std::vector<double> angles;
  double min_sine = sines.low;
  for (int k = 0; k < count; ++k) {
    min_sine += gaps[k];
    angles.push_back(std::asin(std::min(min_sine + shifts[k < pair_index ? k : k - 1], 1.0)) /
                     kDegree);
  }
  return angles;
}

/// The 181 integer degrees, each with the 100 offsets from −0.5° to 0.49°. Past endfire, a label
/// folds back.
double get_paper_label(std::int64_t example_index) {
  const double degrees = -90.5 + static_cast<double>(example_index % 18'100) / 100;
  return std::abs(degrees) > 90 ? std::copysign(180, degrees) - degrees : degrees;
}

/// Normalises the covariance by the mean sensor power, and returns that power.
float draw_covariance(const kernels::SceneModel& model, std::int64_t example_index,
                      kernels::PackedHermitian<float> output) {
  const int n = model.sensor_count;
  std::vector<kernels::Complex<float>> scratch(kernels::get_draw_scratch_size(model));
  std::vector<kernels::Complex<float>> r(n * n);
  float angles[limits::kSources];
  kernels::draw_trials<float>(model, example_index, 1, scratch.data(), {&r[0].re, angles, true}, 0);
  float power = 0;
  for (int i = 0; i < n; ++i) power += r[i * n + i].re / n;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) output.set(i, j, r[i * n + j] * (1 / power));
  }
  return power;
}

}  // namespace

ExampleSource::ExampleSource(const Array& array, const TrainingScenes& scenes, std::uint64_t seed)
    : array_(sort_by_position(array)),
      scenes_(scenes),
      seed_(seed),
      sources_(resolve_source_range(array, scenes.sources)),
      cell_(1 / array.aperture()) {
  validate_scenes(scenes);
  const double max_abs_sine = get_unambiguous_sine(array);
  sines_ = {std::max(std::sin(scenes.sector_deg.low * kDegree), -max_abs_sine),
            std::min(std::sin(scenes.sector_deg.high * kDegree), max_abs_sine)};
  require(sines_.low < sines_.high, "the sector {}:{} has no width within the array's ±{:.1f}°",
          scenes.sector_deg.low, scenes.sector_deg.high, std::asin(max_abs_sine) / kDegree);
  require(!scenes.paper_labels || max_abs_sine == 1,
          "the paper's labels span ±90°, but this array is unambiguous only within ±{:.1f}°",
          std::asin(max_abs_sine) / kDegree);

  const std::vector<double>& x = array_.positions();
  spread_ = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) -
            square(std::reduce(x.begin(), x.end())) / array.size();
}

Example ExampleSource::draw_example(std::int64_t example_index) const {
  SceneRng rng(seed_, example_index);
  Scene scene{.snr_db = rng.draw_in_range(scenes_.snr_db)};
  scene.snapshots = std::llround(std::exp(
      rng.draw_in_range({std::log(scenes_.snapshots.low), std::log(scenes_.snapshots.high)})));
  if (scenes_.paper_labels) {
    scene.angles_deg = {get_paper_label(example_index)};
  } else {
    const int count = rng.draw_integer(sources_);
    // Among as many sources as sensors, no estimator resolves a close pair.
    const bool has_pair = count < array_.size() && rng.draw_bernoulli(scenes_.pair_share);
    const double pair_gap = has_pair ? rng.draw_in_range(scenes_.pair_gap) : 0;
    scene.angles_deg = draw_angles(rng, count, sines_, cell_, pair_gap * cell_);
    if (rng.draw_bernoulli(scenes_.unequal_share)) {
      scene.power_db.resize(count);
      for (double& level : scene.power_db) level = -rng.draw_uniform() * scenes_.power_spread_db;
      scene.power_db[rng.draw_integer({0, count - 1.0})] = 0;
    }
    const double severity = rng.draw_bernoulli(scenes_.error_share) ? rng.draw_uniform() : 0;
    scene.gain_error_db = severity * scenes_.gain_error_db;
    scene.phase_error_deg = severity * scenes_.phase_error_deg;
  }

  const kernels::SceneModel model = make_scene_model(array_, scene, seed_, kSignalStream);
  Example example{.covariance = std::vector<float>(square(model.sensor_count)),
                  .snapshots = static_cast<double>(scene.snapshots),
                  .sources = {}};
  const double mean_sensor_power =
      draw_covariance(model, example_index, {example.covariance.data(), model.sensor_count});

  // The linear component of the phase errors shifts the direction, which adds to the bound of the
  // exact array.
  const Bound bound = compute_bound(array_, scene, model, BoundKind::uncorrelated, 1);
  const double phase_ramp_deviation = scene.phase_error_deg / 180 / std::sqrt(spread_);
  for (int k = 0; k < model.source_count; ++k) {
    const double angle = scene.angles_deg[k] * kDegree;
    const double bound_deviation =
        bound.source_deg.empty() ? cell_ : bound.source_deg[k] * kDegree * std::cos(angle);
    example.sources.push_back({std::sin(angle), square(model.amplitude[k]) / mean_sensor_power,
                               std::hypot(bound_deviation, phase_ramp_deviation)});
  }
  return example;
}

}  // namespace sparsedoa::training
