#pragma once

#include <span>

#include "host/io/sigmf_metadata.hpp"

namespace sparsedoa::io {

/// A recording, with what its dataset and its collection add.
struct SigmfTrack {
  std::string name;
  SigmfRecording recording;
  std::int64_t sample_count = 0;
  ElementGeometry collection_geometry{};
};

/// Sets the segments, warnings and array metadata of `opened`, whose channel groups are `tracks`. A
/// segment is a range of `core:global_index` that every track holds without a gap, a retune or a
/// change of phase. `channels` is as in `BlockingOptions`.
void align_tracks(std::span<const SigmfTrack> tracks, std::span<const int> channels,
                  OpenedInput& opened);

}  // namespace sparsedoa::io
