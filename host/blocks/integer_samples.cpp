#include "host/blocks/integer_samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace sparsedoa::io {
namespace {

/// Half the range of an 8-bit converter, the smallest that is recognized.
constexpr double kMinHalfRange = 128;

double get_half_range(const ScalarType& scalar) {
  return std::ldexp(1.0, 8 * scalar.byte_count - 1);
}

/// The I and Q values of one sensor of a converted block.
std::span<const float> get_row(const Snapshots& block, std::int64_t sensor) {
  return {static_cast<const float*>(block.data) + 2 * sensor * block.sensor_stride,
          static_cast<std::size_t>(2 * block.snapshots)};
}

/// Whether every value equals the first, as in padding before a receiver starts.
bool is_constant(const Snapshots& block) {
  const float first_value = get_row(block, 0).front();
  for (std::int64_t sensor = 0; sensor < block.sensors; ++sensor) {
    if (std::ranges::count(get_row(block, sensor), first_value) < 2 * block.snapshots) return false;
  }
  return true;
}

/// The largest magnitude below `limit`, or a negative value if there is none.
float find_max_magnitude(const Snapshots& block, float limit = INFINITY) {
  // Non-negative floats are ordered as their bits are, and an integer maximum vectorizes.
  const auto limit_bits = std::bit_cast<std::int32_t>(limit);
  auto max_bits = std::bit_cast<std::int32_t>(-1.0F);
  for (std::int64_t sensor = 0; sensor < block.sensors; ++sensor) {
    for (const float value : get_row(block, sensor)) {
      const auto bits = std::bit_cast<std::int32_t>(std::abs(value));
      max_bits = std::max(max_bits, bits < limit_bits ? bits : std::bit_cast<std::int32_t>(-1.0F));
    }
  }
  return std::bit_cast<float>(max_bits);
}

std::int64_t count_magnitude(const Snapshots& block, float magnitude) {
  std::int32_t count = 0;  // A batch has under 2³¹ values, and a narrow count vectorizes.
  for (std::int64_t sensor = 0; sensor < block.sensors; ++sensor) {
    for (const float value : get_row(block, sensor)) count += std::abs(value) == magnitude ? 1 : 0;
  }
  return count;
}

/// The values at a clipping level that is no converter's limit, or 0. Without clipping, the peak is
/// less frequent than the levels below it, or up to 3 times as frequent for a noiseless tone.
std::int64_t count_at_flat_peak(const Snapshots& block, float peak) {
  constexpr std::int64_t kMinFrequencyRatio = 4;
  const std::int64_t peak_count = count_magnitude(block, peak);
  if (peak_count <= kMinFrequencyRatio) return 0;
  // The level of the other sign may be one step lower.
  const float inner_level = find_max_magnitude(block, peak - 1);
  const bool is_flat =
      inner_level >= 0 && peak_count > kMinFrequencyRatio * count_magnitude(block, inner_level);
  return is_flat ? peak_count + count_magnitude(block, peak - 1) : 0;
}

/// The half range of the converter whose limit is `magnitude`, or 0 if there is none.
double find_converter_half_range(double magnitude) {
  // A limit is 2ⁿ or one step below it. Left-justified, that step is at most 2ⁿ / 128.
  constexpr double kMaxRelativeStep = 1 / kMinHalfRange;
  const double half_range = std::exp2(std::ceil(std::log2(magnitude)));
  const bool is_limit =
      half_range >= kMinHalfRange && magnitude >= half_range * (1 - kMaxRelativeStep);
  return is_limit ? half_range : 0;
}

/// The values at the limits of a converter, or 0 if they are few enough to be the signal's peaks.
std::int64_t count_at_converter_limits(const Snapshots& block, float peak,
                                       const ScalarType& scalar) {
  constexpr std::int64_t kMinCount = 2;  // Scaling to full range puts one value at the limit.
  // A weak signal in a wider type has few levels, and reaches such a limit more often by chance.
  constexpr double kMaxCoarseHalfRange = 256;
  constexpr std::int64_t kMinCoarseCount = 4;

  const double half_range = find_converter_half_range(peak);
  if (half_range == 0) return 0;
  std::int64_t count = 0;
  for (const float sign : {1.0F, -1.0F}) {
    float extreme = 0;
    std::int64_t extreme_count = 0;
    for (std::int64_t sensor = 0; sensor < block.sensors; ++sensor) {
      for (const float value : get_row(block, sensor)) {
        if (sign * value < extreme) continue;
        extreme_count = sign * value > extreme ? 1 : extreme_count + 1;
        extreme = sign * value;
      }
    }
    // A single value that is only near the limit is no evidence.
    const bool is_evidence = extreme_count > 1 || extreme >= half_range - 1;
    if (is_evidence && find_converter_half_range(extreme) == half_range) count += extreme_count;
  }
  const bool is_coarse = half_range <= kMaxCoarseHalfRange && half_range < get_half_range(scalar);
  return count >= (is_coarse ? kMinCoarseCount : kMinCount) ? count : 0;
}

}  // namespace

float ZeroLevelDetector::update_offset(const Snapshots& batch, const ScalarType& scalar) {
  constexpr std::int64_t kUpdateInterval = 4096;  // snapshots
  const bool is_unsigned = scalar.kind == ScalarType::Kind::unsigned_integer;
  if (scalar.byte_count > (is_unsigned ? 2 : 1)) return 0;

  std::int64_t added_count = 0;
  for (std::int64_t block = 0; block < batch.blocks && !is_final_; ++block) {
    for (std::int64_t first = 0; first < batch.snapshots && !is_final_; first += kUpdateInterval) {
      Snapshots chunk = batch.slice(block, 1);
      chunk.data = static_cast<const std::complex<float>*>(chunk.data) + first;
      chunk.snapshots = std::min(kUpdateInterval, batch.snapshots - first);
      if (is_constant(chunk)) continue;
      moments_.add_chunk(chunk);
      added_count += chunk.snapshots;
      if (added_count < kUpdateInterval) continue;
      select_offset(scalar, batch.sensors);
      added_count = 0;
    }
  }
  if (added_count > 0) select_offset(scalar, batch.sensors);
  return offset_;
}

void ZeroLevelDetector::select_offset(const ScalarType& scalar, std::int64_t sensor_count) {
  constexpr double kQuantizationVariance = 1.0 / 6;   // Of I and Q together.
  constexpr std::int64_t kMinSnapshotsPerSensor = 4;  // For a usable inverse covariance.
  constexpr double kSignificance = 4;                 // Standard errors.
  constexpr double kFinalStandardError = 0.01;        // Steps; candidates are 0.5 apart.
  constexpr std::int64_t kMaxProductCount = 1 << 26;  // Bounds the time of the analysis.
  constexpr double kMaxRelativeLevelError = 0.125;

  const std::int64_t snapshot_count = moments_.get_snapshot_count();
  if (snapshot_count < kMinSnapshotsPerSensor * sensor_count) return;
  const auto [value, standard_error] = moments_.estimate_common_offset(kQuantizationVariance);
  is_final_ = standard_error < kFinalStandardError ||
              snapshot_count * sensor_count * sensor_count > kMaxProductCount;

  // The midpoint of a converter with fewer bits than the stored type.
  const double half_range = get_half_range(scalar);
  const double level = half_range + value;
  const double midpoint = std::exp2(std::round(std::log2(level)));
  const bool is_narrower = midpoint >= kMinHalfRange && midpoint < half_range &&
                           std::abs(level - midpoint) < kMaxRelativeLevelError * midpoint;
  const double coarse_offset = is_narrower ? midpoint - half_range : 0;

  // Any mean other than −0.5 or −1 is not due to the encoding, and may be a static target.
  const double residual = value - coarse_offset;
  const double fine_offset = std::round(2 * residual) / 2;
  const bool is_encoding = fine_offset >= -1 && residual < -kSignificance * standard_error;
  offset_ = static_cast<float>(coarse_offset + (is_encoding ? fine_offset : 0));
}

float measure_clipped_fraction(const Snapshots& block, const ScalarType& scalar) {
  constexpr double kMinFraction = 1e-5;
  const float peak = find_max_magnitude(block);
  const std::int64_t clipped_count =
      std::max(count_at_converter_limits(block, peak, scalar), count_at_flat_peak(block, peak));
  const double fraction =
      static_cast<double>(clipped_count) / (2 * block.sensors * block.snapshots);
  return fraction >= kMinFraction ? static_cast<float>(fraction) : 0;
}

}  // namespace sparsedoa::io
