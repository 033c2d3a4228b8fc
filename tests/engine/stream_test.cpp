#include "sparsedoa/stream.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "sparsedoa/simulate.hpp"
#include "tests/engine/input_error.hpp"

namespace sparsedoa {
namespace {

constexpr std::int64_t kRecordingLength = 1000;
constexpr std::int64_t kBlockLength = 60;

const Array kArray = Array::minimum_hole(4);
const Options kOptions{.sources = 2, .device = "cpu"};

Simulation simulate_recording() {
  return simulate(kArray, {.angles_deg = {-20, 31}, .snapshots = kRecordingLength}, 1, 1);
}

Snapshots slice_snapshots(const Simulation& recording, std::int64_t first, std::int64_t count) {
  Snapshots chunk = recording.view();
  chunk.data = recording.samples.data() + first;
  chunk.snapshots = count;
  return chunk;
}

TEST(StreamEstimator, MatchesOneCallForAnyChunkLengthAndHop) {
  const Simulation recording = simulate_recording();
  for (const std::int64_t hop : {25, 60, 170}) {
    Snapshots blocks = slice_snapshots(recording, 0, kBlockLength);
    blocks.blocks = (kRecordingLength - kBlockLength) / hop + 1;
    blocks.block_stride = hop;
    const Result expected = Estimator(kArray, kOptions).estimate(blocks);
    for (const std::int64_t chunk_length : {1, 47, 999}) {
      StreamEstimator stream(kArray, {.snapshots = kBlockLength, .hop = hop}, kOptions);
      std::vector<float> angles;
      for (std::int64_t first = 0; first < kRecordingLength; first += chunk_length) {
        const std::int64_t count = std::min(chunk_length, kRecordingLength - first);
        angles.append_range(stream.estimate(slice_snapshots(recording, first, count)).angle_deg);
      }
      EXPECT_EQ(angles, expected.angle_deg) << "hop " << hop << ", chunks of " << chunk_length;
    }
  }
}

TEST(StreamEstimator, AppliesANewCalibration) {
  const Simulation recording = simulate_recording();
  // A phase ramp along the array shifts every source's sine by 0.1.
  std::vector<std::complex<double>> gains;
  for (const double position : kArray.positions()) {
    gains.push_back(std::polar(2.0, 0.1 * std::numbers::pi * position));
  }
  Options calibrated_options = kOptions;
  calibrated_options.calibration = gains;
  const Snapshots block = slice_snapshots(recording, 0, kBlockLength);
  const Result expected = Estimator(kArray, calibrated_options).estimate(block);

  StreamEstimator stream(kArray, {.snapshots = kBlockLength}, kOptions);
  EXPECT_GT(std::abs(stream.estimate(block).angle_deg.at(0) - expected.angle_deg[0]), 5);
  stream.set_calibration(gains);
  const Result result = stream.estimate(block);
  EXPECT_NEAR(result.angle_deg.at(0), expected.angle_deg[0], 1e-3);
  EXPECT_NEAR(result.power.at(1) / expected.power[1], 1, 1e-3);
}

TEST(StreamEstimator, RejectsInvalidArguments) {
  const Simulation recording = simulate_recording();
  test::expect_input_error([] { const StreamEstimator stream(kArray, {}); }, "snapshots");
  test::expect_input_error(
      [] { const StreamEstimator stream(kArray, {60}, {.method = "music", .refine = false}); },
      "has no effect");
  StreamEstimator stream(Array::uniform(3), {.snapshots = kBlockLength});
  test::expect_input_error([&] { stream.estimate(recording.view()); }, "4 channels");
}

}  // namespace
}  // namespace sparsedoa
