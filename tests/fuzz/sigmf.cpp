// A collection, or recordings separated by null bytes, whose segments must lie in their datasets.
#include <cstdlib>
#include <ranges>

#include "host/io/sigmf_alignment.hpp"
#include "sparsedoa/error.hpp"

namespace {

using namespace sparsedoa;

void align_recordings(std::string_view text) {
  constexpr std::int64_t kSampleCount = 1000;
  std::vector<io::SigmfTrack> tracks;
  for (const auto part : text | std::views::split('\0')) {
    tracks.push_back({"track", io::parse_sigmf_recording(std::string_view(part)), kSampleCount});
  }
  if (tracks.empty()) return;
  io::OpenedInput opened;
  io::align_tracks(tracks, {}, opened);
  for (const io::Segment& segment : opened.input.segments) {
    for (const std::int64_t first : segment.first_columns) {
      if (first < 0 || segment.length < 1 || first + segment.length > kSampleCount) std::abort();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try {
    if (text.contains("\"collection\"")) {
      io::parse_sigmf_collection(text);
    } else {
      align_recordings(text);
    }
  } catch (const InputError&) {
    return 0;  // The expected result for invalid input.
  }
  return 0;
}
