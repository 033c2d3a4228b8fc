// The accuracy targets. The benchmark prints every one, and the tests run them on fewer trials.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "sparsedoa/bound.hpp"
#include "sparsedoa/simulate.hpp"
#include "sparsedoa/sparsedoa.hpp"

namespace sparsedoa::bench {

enum class Metric {
  rmse_over_bound,
  missed,  ///< The fraction of blocks in which an angle is absent or further off than `tolerance`.
  miscounted,  ///< The fraction of blocks with a wrong count, when the estimator is not told it.
};

struct Case {
  std::string name;
  Scene scene;
  Metric metric;
  double target;  ///< The maximum of the metric.
  double tolerance_deg = 3;
};

inline Array make_paper_array() {
  return Array({0, 1, 8, 11, 13, 17});
}

inline Scene make_paper_scene(double snr_db, std::int64_t snapshots = 60) {
  return {.angles_deg = {-19.87, 5.45, 30.32}, .snr_db = snr_db, .snapshots = snapshots};
}

inline Scene add_array_errors(Scene scene) {
  scene.gain_error_db = 1;
  scene.phase_error_deg = 10;
  return scene;
}

inline std::vector<Case> make_cases() {
  using enum Metric;
  const auto coherent = [](int sources) {
    return Scene{.random = {.sources = sources, .min_separation = 0.1}, .correlation = 1};
  };
  const Scene one_snapshot{
      .random = {.sources = 2, .min_separation = 0.1}, .snapshots = 1, .unit_modulus = true};
  const Scene unequal{.random = {.sources = 2}, .snr_db = 30, .power_db = {0, -20}};
  Scene noisy_sensor = make_paper_scene(0);
  noisy_sensor.noise_db = {0, 0, 20, 0, 0, 0};

  std::vector<Case> list;
  for (const int snr : {0, 10, 20, 30, 50}) {
    list.push_back(
        {"Paper, " + std::to_string(snr) + " dB", make_paper_scene(snr), rmse_over_bound, 1.05});
  }
  list.insert(
      list.end(),
      {{"Paper, 20 dB, T = 10", make_paper_scene(20, 10), rmse_over_bound, 1.10},
       {"Paper, -7.5 dB", make_paper_scene(-7.5), missed, 0.04},
       {"1° pair, 20 dB", {.angles_deg = {10.2, 11.2}}, missed, 0.005, 0.5},
       {"0.5° pair, 30 dB", {.angles_deg = {10.2, 10.7}, .snr_db = 30}, missed, 0.005, 0.25},
       {"8 random", {.random = {.sources = 8}}, missed, 0.05},
       {"10 random, T = 200", {.random = {.sources = 10}, .snapshots = 200}, missed, 0.08},
       {"2 random, coherent", coherent(2), missed, 0.01},
       {"3 random, coherent", coherent(3), missed, 0.10},
       {"2 random, one snapshot", one_snapshot, missed, 0.015},
       {"Paper, 0 dB, a sensor 20 dB noisier", noisy_sensor, missed, 0.01},
       {"Second source 20 dB down, array errors", add_array_errors(unequal), missed, 0.02},
       {"Count: noise alone", {}, miscounted, 0.02}});
  for (const int snr : {0, 10, 20, 30}) {
    const std::string name = "Count: paper, " + std::to_string(snr) + " dB";
    Scene oversampled = make_paper_scene(snr, 600);
    oversampled.oversampling = 10;
    list.push_back({name, make_paper_scene(snr), miscounted, 0.02});
    list.push_back(
        {name + ", array errors", add_array_errors(make_paper_scene(snr)), miscounted, 0.02});
    list.push_back({name + ", oversampled", oversampled, miscounted, 0.02});
  }
  list.push_back(
      {"Count: 8 random, T = 200", {.random = {.sources = 8}, .snapshots = 200}, miscounted, 0.05});
  return list;
}

/// `options` with the number of sources, unless the case is about counting them.
inline Options make_case_options(const Case& test, Options options) {
  if (test.metric != Metric::miscounted) options.sources = test.scene.sources();
  return options;
}

/// Over all trials, so that an absent angle makes it NaN.
inline double compute_rmse_deg(const Simulation& truth, const Result& result) {
  double sum = 0;
  for (std::int64_t block = 0; block < truth.blocks; ++block) {
    for (int k = 0; k < truth.sources; ++k) {
      sum += std::pow(
          result.angle_deg[block * result.width + k] - truth.angle_deg[block * truth.sources + k],
          2);
    }
  }
  return std::sqrt(sum / static_cast<double>(truth.angle_deg.size()));
}

inline bool is_missed(const Simulation& truth, const Result& result, std::int64_t block,
                      double tolerance_deg) {
  for (int k = 0; k < truth.sources; ++k) {
    const double error =
        result.angle_deg[block * result.width + k] - truth.angle_deg[block * truth.sources + k];
    if (!(std::abs(error) <= tolerance_deg)) return true;
  }
  return false;
}

inline double compute_metric(const Case& test, const Array& array, const Simulation& truth,
                             const Result& result) {
  if (test.metric == Metric::rmse_over_bound) {
    return compute_rmse_deg(truth, result) / crb(array, test.scene).rms_deg;
  }
  double wrong = 0;
  for (std::int64_t block = 0; block < truth.blocks; ++block) {
    wrong += test.metric == Metric::missed ? is_missed(truth, result, block, test.tolerance_deg)
                                           : result.count[block] != truth.sources;
  }
  return wrong / static_cast<double>(truth.blocks);
}

}  // namespace sparsedoa::bench
