// The artifacts of integer samples that would be estimated as sources. Both functions read a batch
// that `convert_samples` wrote.
#pragma once

#include "host/blocks/channel_moments.hpp"
#include "host/blocks/tensor.hpp"

namespace sparsedoa::io {

/// Finds the integer code of zero. An error of half a step is the same on every channel, and so
/// appears as a source at broadside. RTL-SDR receivers center 8 bits on 127.5 and others on 128;
/// truncation lowers either by a half; and 12 bits in a 16-bit word are centered on 2048.
class ZeroLevelDetector {
 public:
  /// Analyzes `batch` unless the level is already final. Returns the offset to subtract from it.
  float update_offset(const Snapshots& batch, const ScalarType& scalar);

 private:
  void select_offset(const ScalarType& scalar, std::int64_t sensor_count);

  ChannelMoments moments_;
  float offset_ = 0;
  bool is_final_ = false;
};

/// The fraction of one block's I and Q values that are clipped: those at the limits of an
/// analog-to-digital converter, or at any other level that is far too frequent to be a peak.
float measure_clipped_fraction(const Snapshots& block, const ScalarType& scalar);

}  // namespace sparsedoa::io
