// Kinds of scenes in which a block must be right, or must not be `ok`.
#include <gtest/gtest.h>

#include <complex>

#include "bench/survey.hpp"

namespace sparsedoa::bench {
namespace {

using Sample = std::complex<float>;
constexpr int kBlockCount = 400;
const std::optional<int> kCounted;

/// Simulated blocks that a test can modify before it estimates them.
class Experiment {
 public:
  Experiment(Array array, const Scene& scene, int block_count = kBlockCount)
      : truth(simulate(array, scene, block_count, 31)), array_(std::move(array)) {}

  Sample& get_sample(std::int64_t block, std::int64_t sensor, std::int64_t t) {
    return truth.samples[(block * truth.sensors + sensor) * truth.snapshots + t];
  }

  /// Calls `modify(block, sensor, t, sample)` for every sample, in memory order.
  Experiment& modify_samples(auto modify) {
    for (std::int64_t index = 0; index < std::ssize(truth.samples); ++index) {
      const std::int64_t row = index / truth.snapshots;
      modify(row / truth.sensors, row % truth.sensors, index % truth.snapshots,
             truth.samples[index]);
    }
    return *this;
  }

  /// Independent noise of the same shape as the samples.
  Experiment make_noise(double snr_db) const {
    Experiment noise(array_, {.snapshots = 1}, 1);
    noise.truth =
        simulate(array_, {.snr_db = snr_db, .snapshots = truth.snapshots}, truth.blocks, 32);
    return noise;
  }

  /// Repeats each block's first snapshot, as static targets do, and adds noise.
  Experiment& make_static(double snr_db) {
    Experiment noise = make_noise(snr_db);
    modify_samples([&](auto block, auto sensor, auto, Sample& sample) {
      sample = get_sample(block, sensor, 0);
    });
    return modify_samples([&](auto block, auto sensor, auto t, Sample& sample) {
      sample += noise.get_sample(block, sensor, t);
    });
  }

  const Experiment& estimate(std::optional<int> source_count, Options options = {}) {
    options.sources = source_count;
    result = Estimator(array_, options).estimate(truth.view());
    return *this;
  }

  double get_fraction(auto predicate) const {
    double count = 0;
    for (std::int64_t block = 0; block < truth.blocks; ++block) count += predicate(block) ? 1 : 0;
    return count / static_cast<double>(truth.blocks);
  }
  double get_status_fraction(Status status) const {
    return get_fraction([&](auto block) { return result.status[block] == status; });
  }
  double get_false_ok_fraction() const {
    return get_fraction([&](auto block) { return is_false_ok(truth, result, block); });
  }

  void expect_right_or_flagged(double min_ok_fraction, double max_false_ok_fraction = 0.01) const {
    EXPECT_LE(get_false_ok_fraction(), max_false_ok_fraction);
    EXPECT_GE(get_status_fraction(Status::ok), min_ok_fraction);
  }

  Simulation truth;
  Result result;

 private:
  Array array_;
};

TEST(Status, SourcesOfUnequalPower) {
  const Scene three{.angles_deg = {-47, -3, 9}, .snr_db = 27, .power_db = {0, -25, -9}};
  const Scene five{
      .random = {.sources = 5}, .snr_db = 28, .snapshots = 100, .power_db = {-5, 0, -16, -2, -9}};
  for (const char* method : {"auto", "net", "search"}) {
    SCOPED_TRACE(method);
    Experiment(make_paper_array(), three)
        .estimate(3, {.method = method})
        .expect_right_or_flagged(0.97);
    Experiment(make_paper_array(), five)
        .estimate(5, {.method = method})
        .expect_right_or_flagged(0.9);
    Experiment(make_paper_array(), five)
        .estimate(kCounted, {.method = method})
        .expect_right_or_flagged(0.9, 0.02);
  }
}

TEST(Status, PartlyCorrelatedSourcesReachTheirBound) {
  for (const double correlation : {0.4, 0.7, 0.95}) {
    const Scene scene{.angles_deg = {-3, 3}, .snapshots = 100, .correlation = correlation};
    Experiment experiment(Array::uniform(9), scene);
    experiment.estimate(2).expect_right_or_flagged(0.97);
    EXPECT_LT(compute_rmse_deg(experiment.truth, experiment.result) /
                  crb(Array::uniform(9), scene, BoundKind::stochastic).rms_deg,
              1.12)
        << correlation;
  }
}

TEST(Status, ColoredNoiseAddsNoSource) {
  for (const Sample correlation : {Sample(0.06F), Sample(0.15F, -0.2F), Sample(0.4F)}) {
    SCOPED_TRACE(correlation);
    Experiment experiment(Array::uniform(10),
                          {.angles_deg = {-25, 14}, .snr_db = 100, .snapshots = 500}, 200);
    Experiment noise = experiment.make_noise(10);
    noise.modify_samples([&](auto block, auto sensor, auto t, Sample& sample) {
      if (sensor > 0)
        sample = correlation * noise.get_sample(block, sensor - 1, t) +
                 std::sqrt(1 - std::norm(correlation)) * sample;
    });
    experiment.modify_samples([&](auto block, auto sensor, auto t, Sample& sample) {
      sample += noise.get_sample(block, sensor, t);
    });
    experiment.estimate(kCounted).expect_right_or_flagged(0.95, 0.015);
  }
}

TEST(Status, AMovingSourceDoesNotDisplaceAWeakerOne) {
  Experiment experiment(make_paper_array(), {.angles_deg = {-15}, .snr_db = 100});
  Experiment weaker(make_paper_array(), {.angles_deg = {24}, .power_db = {-7}});
  experiment.modify_samples([&](auto block, auto sensor, auto t, Sample& sample) {
    const double drift = 0.04 * (static_cast<double>(t) / 59 - 0.5);  // in sine
    sample = sample * Sample(std::polar(1.0, -std::numbers::pi *
                                                 make_paper_array().positions()[sensor] * drift)) +
             weaker.get_sample(kBlockCount - 1 - block, sensor, t);
  });
  const Result& result = experiment.estimate(2).result;
  EXPECT_GT(experiment.get_fraction([&](auto block) {
    return std::abs(result.angle_deg[2 * block] + 15) < 0.5 &&
           std::abs(result.angle_deg[2 * block + 1] - 24) < 0.5;
  }),
            0.99);
}

TEST(Status, ChannelOffsetsAddNoSource) {
  Experiment experiment(Array::minimum_hole(7), {.angles_deg = {-33, 6}, .snapshots = 1000}, 200);
  Experiment offsets = experiment.make_noise(28);
  experiment.modify_samples([&](auto block, auto sensor, auto, Sample& sample) {
    sample += offsets.get_sample(block, sensor, 0);
  });
  experiment.estimate(kCounted).expect_right_or_flagged(0.8, 0.02);
}

TEST(Status, StaticTargetsAreNotOffsets) {
  const Scene scene{.random = {.sources = 2, .min_separation = 0.25},
                    .snr_db = 100,
                    .snapshots = 64,
                    .unit_modulus = true};
  Experiment(Array::uniform(8), scene)
      .make_static(5)
      .estimate(kCounted)
      .expect_right_or_flagged(0.95, 0.015);
}

TEST(Status, AStaticPairWithSmallArrayErrors) {
  const Scene scene{.angles_deg = {4, 10},
                    .snr_db = 100,
                    .snapshots = 64,
                    .unit_modulus = true,
                    .gain_error_db = 0.2,
                    .phase_error_deg = 2};
  Experiment(Array::uniform(8), scene)
      .make_static(20)
      .estimate(kCounted)
      .expect_right_or_flagged(0.8, 0.04);
}

TEST(Status, NoiseAloneWithFewSnapshots) {
  for (const char* name : {"ula4", "mha5", "ula12"}) {
    for (const int snapshot_count : {2, 3, 5}) {
      SCOPED_TRACE(testing::Message() << name << ", T = " << snapshot_count);
      Experiment(Array::parse(name), {.snapshots = snapshot_count}, 1000)
          .estimate(kCounted)
          .expect_right_or_flagged(0.97);
    }
  }
}

TEST(Status, OneSnapshotIsTestedWithoutKnowingTheNoise) {
  const Array array = Array::uniform(10);
  const Scene one{.random = {.sources = 1}, .snapshots = 1, .unit_modulus = true};
  Experiment(array, one).estimate(1).expect_right_or_flagged(0.98);
  EXPECT_GT(Experiment(array, one).estimate(2).get_status_fraction(Status::doubtful), 0.98);
  EXPECT_GT(Experiment(array, {.snapshots = 1}).estimate(1).get_status_fraction(Status::doubtful),
            0.98);
}

TEST(Status, OneCleanSourceIsNotSplit) {
  for (const double angle : {-41.3, 0.0, 9.25}) {
    Experiment(make_paper_array(), {.angles_deg = {angle}, .snapshots = 1000}, 200)
        .estimate(kCounted)
        .expect_right_or_flagged(0.98, 0.015);
  }
}

TEST(Status, FitsThatTheDataCannotSeparateAreFlagged) {
  Experiment(Array({0, 1, 16, 17}), {.random = {.sources = 3}})
      .estimate(kCounted)
      .expect_right_or_flagged(0, 0.02);
  Experiment(make_paper_array(), {.random = {.sources = 8}})
      .estimate(8)
      .expect_right_or_flagged(0.7);
  Experiment(make_paper_array(), {.random = {.sources = 4}, .correlation = 1}, 100)
      .estimate(4)
      .expect_right_or_flagged(0);
  Experiment(Array::uniform(6), {.angles_deg = {20}, .phase_error_deg = 180})
      .estimate(1)
      .expect_right_or_flagged(0, 0.02);
}

TEST(Status, AVisibleAliasIsAmbiguous) {
  const Array array = Array::uniform(8, 0.6);
  EXPECT_EQ(
      Experiment(array, {.angles_deg = {62}}).estimate(1).get_status_fraction(Status::ambiguous),
      1);
  Experiment(array, {.angles_deg = {20}}).estimate(1).expect_right_or_flagged(0.99);
  Experiment(array, {.angles_deg = {62}})
      .estimate(1, {.sector = Sector{0, 80}})
      .expect_right_or_flagged(0.99);
}

TEST(Status, AnErrorWiderThanTheBeamIsNeverOk) {
  EXPECT_EQ(Experiment(Array({0, 0.01}), {.angles_deg = {30}, .snr_db = 0})
                .estimate(1)
                .get_status_fraction(Status::ok),
            0);
}

TEST(Status, ADuplicatedChannelAddsNoSource) {
  Experiment experiment(Array({0, 1, 4, 4, 9, 11}), {.angles_deg = {-18, 27}, .snr_db = 10});
  experiment.modify_samples([&](auto block, auto sensor, auto t, Sample& sample) {
    if (sensor == 3) sample = experiment.get_sample(block, 2, t);
  });
  experiment.estimate(kCounted).expect_right_or_flagged(0.98);
}

}  // namespace
}  // namespace sparsedoa::bench
