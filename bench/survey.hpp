// Random scenes on random arrays, each compared with the float64 fit that starts at the truth.
#pragma once

#include <algorithm>
#include <functional>
#include <random>

#include "bench/cases.hpp"
#include "bench/reference_fit.hpp"

namespace sparsedoa::bench {

struct SurveyScene {
  Array array;
  Scene scene;
};

/// Draws from the engine's own output, since the standard's distributions differ between libraries.
class SceneGenerator {
 public:
  explicit SceneGenerator(std::uint64_t seed) : engine_(seed) {}

  /// The weakest source is up to 30 dB below the strongest, which has an SNR of 5 to 40 dB.
  SurveyScene draw_scene() {
    const Array array = draw_array();
    Scene scene{.snr_db = draw_uniform(5, 40),
                .snapshots = std::lround(std::pow(1000, std::sqrt(draw_uniform(0, 1))))};
    const double kind = draw_uniform(0, 1);
    scene.correlation = kind < 0.55 ? 0 : kind < 0.85 ? draw_uniform(0.2, 0.95) : 1;
    const int max_count = std::min(scene.correlation > 0 ? array.size() - 2 : array.size() + 1,
                                   array.max_sources() - 1);
    scene.random = {.sources = draw_integer(1, std::clamp(max_count, 1, kMaxSourceCount)),
                    .min_separation = 0.5 / array.aperture()};
    scene.power_db.push_back(0);
    while (std::ssize(scene.power_db) < scene.sources()) {
      scene.power_db.insert(
          scene.power_db.begin() + draw_integer(0, static_cast<int>(scene.power_db.size())),
          draw_uniform(-30, 0));
    }
    return {array, scene};
  }

 private:
  static constexpr int kMaxSourceCount = 6;

  double draw_uniform(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(engine_() >> 11), -53);
  }
  int draw_integer(int low, int high) { return static_cast<int>(draw_uniform(low, high + 1)); }

  Array draw_array() {
    const int kind = draw_integer(0, 4);
    if (kind == 0) return Array::minimum_hole(draw_integer(4, 8));
    if (kind == 1) return Array::uniform(draw_integer(4, 16));
    const int first_count = draw_integer(2, 4);
    if (kind == 2) return Array::nested(first_count, draw_integer(2, 5));
    if (kind == 3) return Array::coprime(first_count, first_count + 1);
    std::vector<double> positions{0};
    for (int remaining = draw_integer(4, 9); remaining > 0; --remaining)
      positions.push_back(positions.back() + draw_uniform(0.6, 3));
    return Array(positions);
  }

  std::mt19937_64 engine_;
};

struct SurveyCounts {
  double get_fraction(int SurveyCounts::* field) const {
    return static_cast<double>(this->*field) / block_count;
  }

  int block_count = 0;
  int ok_count = 0;
  int false_ok_count =
      0;  ///< `ok` with a wrong count, or an angle off by over 0.2° and 5 standard errors.
  int missed_count = 0;
  int reference_missed_count = 0;
};

/// A block is resolvable if its model is identifiable, every source is significant, and every gap
/// exceeds six standard deviations of the bound.
struct Survey {
  SurveyCounts given;               ///< All blocks, with the number of sources given.
  SurveyCounts resolvable_given;    ///< The resolvable ones among them.
  SurveyCounts resolvable_counted;  ///< The same, without the number.
};

inline constexpr double kMaxFalseOkFraction = 0.005;
/// Counting does not reach that: on a small array, weak correlated echoes equal array errors. This
/// limit only detects a regression.
inline constexpr double kMaxCountedFalseOkFraction = 0.012;
inline constexpr double kMinResolvableOkFraction = 0.95;

inline bool is_false_ok(const Simulation& truth, const Result& result, std::int64_t block) {
  constexpr double kMinErrorDeg = 0.2;
  constexpr double kMinDeviationCount = 5;
  if (result.status[block] != Status::ok) return false;
  for (int k = 0; k < truth.sources; ++k) {
    const std::int64_t index = block * result.width + k;
    const double error =
        std::abs(result.angle_deg[index] - truth.angle_deg[block * truth.sources + k]);
    if (!(error <= kMinErrorDeg || error <= kMinDeviationCount * result.std_deg[index]))
      return true;
  }
  return result.count[block] != truth.sources;
}

inline bool is_resolvable(const SurveyScene& survey, const ReferenceSolver& solver,
                          const algebra::Vector& sines, const ReferenceFit& fit) {
  constexpr double kMinGain = 30;  // three to four source penalties
  constexpr double kMinGapDeviationCount = 6;
  const Eigen::Index count = sines.size();
  if (survey.scene.correlation > 0 && 2 * count > survey.array.size()) return false;
  for (Eigen::Index k = 0; k < count; ++k) {
    if (k > 0 &&
        !(sines[k] - sines[k - 1] >
          kMinGapDeviationCount * std::max(fit.standard_errors[k], fit.standard_errors[k - 1])))
      return false;
    algebra::Vector others(count - 1);
    others << fit.sines.head(k), fit.sines.tail(count - 1 - k);
    if (!(solver.fit(others).cost - fit.cost > kMinGain)) return false;
  }
  return true;
}

/// Calls `on_error(scene, truth, result, block)` for each false `ok` and each resolvable block that
/// is not `ok`.
using SurveyErrorHandler =
    std::function<void(const SurveyScene&, const Simulation&, const Result&, std::int64_t)>;

inline void add_scene(const SurveyScene& drawn, std::uint64_t seed,
                      const SurveyErrorHandler& on_error, Survey& survey) {
  constexpr int kBlockCount = 4;
  constexpr double kMissedSine = 0.05;  // 3° at broadside
  const auto& [array, scene] = drawn;
  const Simulation truth = simulate(array, scene, kBlockCount, seed, 0, 1);
  const auto estimate = [&](std::optional<int> source_count) {
    return Estimator(array, {.sources = source_count, .device = "cpu", .threads = 1})
        .estimate(truth.view());
  };
  const bool has_reference = scene.snapshots > scene.sources();
  const Result given = estimate(scene.sources());
  const Result counted = has_reference ? estimate({}) : Result();
  for (int block = 0; block < kBlockCount; ++block) {
    const algebra::Vector sines =
        to_sines(&truth.angle_deg[std::int64_t{block} * truth.sources], truth.sources);
    const auto is_missed = [&](const algebra::Vector& found) {
      return !((found - sines).array().abs() < kMissedSine).all();
    };
    const ReferenceSolver solver(array, truth, block, scene.correlation > 0);
    const ReferenceFit fit = has_reference ? solver.fit(sines) : ReferenceFit{};
    const auto add_block = [&](const Result& result, SurveyCounts& counts, bool expects_ok) {
      const bool is_ok = result.status[block] == Status::ok;
      ++counts.block_count;
      counts.ok_count += is_ok ? 1 : 0;
      counts.false_ok_count += is_false_ok(truth, result, block) ? 1 : 0;
      counts.missed_count +=
          is_missed(to_sines(&result.angle_deg[std::int64_t{block} * result.width], truth.sources))
              ? 1
              : 0;
      counts.reference_missed_count += has_reference && is_missed(fit.sines) ? 1 : 0;
      if (on_error && (is_ok ? is_false_ok(truth, result, block) : expects_ok))
        on_error(drawn, truth, result, block);
    };
    add_block(given, survey.given, false);
    if (!has_reference || !is_resolvable(drawn, solver, sines, fit)) continue;
    add_block(given, survey.resolvable_given, true);
    add_block(counted, survey.resolvable_counted, true);
  }
}

inline Survey run_survey(int scene_count, std::uint64_t seed,
                         const SurveyErrorHandler& on_error = {}) {
  SceneGenerator generator(seed);
  Survey survey;
  for (int index = 0; index < scene_count; ++index)
    add_scene(generator.draw_scene(), seed + index, on_error, survey);
  return survey;
}

}  // namespace sparsedoa::bench
