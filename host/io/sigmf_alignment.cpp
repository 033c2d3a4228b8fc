#include "host/io/sigmf_alignment.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

/// A smaller relative change of frequency moves a source at 60° by under 0.01°.
constexpr double kFrequencyTolerance = 1e-4;
constexpr std::size_t kMaxArrayCount = 4096;

/// The samples of one capture that the dataset holds.
struct CaptureRange {
  const SigmfCapture* capture;
  std::int64_t global_start;
  std::int64_t global_end;
  std::int64_t first_column;
};
using CaptureRanges = std::vector<CaptureRange>;

CaptureRanges list_capture_ranges(const SigmfTrack& track) {
  const std::vector<SigmfCapture>& captures = track.recording.captures;
  CaptureRanges ranges;
  for (std::size_t i = 0; i < captures.size(); ++i) {
    // Samples before the first capture are read as part of it.
    const std::int64_t first = i == 0 ? 0 : captures[i].sample_start;
    const std::int64_t end =
        std::min(track.sample_count,
                 i + 1 < captures.size() ? captures[i + 1].sample_start : kUnboundedLength);
    const std::int64_t shift = captures[i].global_index - captures[i].sample_start;
    if (first < end) ranges.push_back({&captures[i], first + shift, end + shift, first});
  }
  return ranges;
}

/// If a sample counter restarts, samples can be matched only if it does so identically everywhere.
void require_unique_indices(std::span<const CaptureRanges> ranges) {
  const auto overlaps = [](const CaptureRange& a, const CaptureRange& b) {
    return b.global_start < a.global_end;
  };
  const auto has_restart = [&](const CaptureRanges& list) {
    return std::ranges::adjacent_find(list, overlaps) != list.end();
  };
  const auto get_start = [](const CaptureRange& range) {
    return std::pair(range.global_start, range.first_column);
  };
  const auto is_like_first = [&](const CaptureRanges& list) {
    return std::ranges::equal(list, ranges.front(), {}, get_start, get_start);
  };
  require(std::ranges::none_of(ranges, has_restart) || std::ranges::all_of(ranges, is_like_first),
          "core:global_index repeats, and differs between the recordings, so their samples cannot "
          "be matched");
}

bool is_same_frequency(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::abs(*a - *b) <= kFrequencyTolerance * *a : a == b;
}

std::optional<ElementPosition> find_position(const SigmfTrack& track, const SigmfCapture& capture,
                                             std::size_t channel, std::size_t element) {
  // A capture lists either the channels of its recording, or the whole array.
  if (capture.geometry && std::ssize(*capture.geometry) == track.recording.channel_count) {
    return (*capture.geometry)[channel];
  }
  const ElementGeometry& geometry =
      capture.geometry ? *capture.geometry : track.collection_geometry;
  return element < geometry.size() ? geometry[element] : std::nullopt;
}

template <class T>
std::vector<T> select_sensors(std::vector<T> by_channel, std::span<const int> channels) {
  if (channels.empty()) return by_channel;
  return channels | std::views::transform([&](int channel) { return by_channel[channel]; }) |
         std::ranges::to<std::vector>();
}

/// Sets the correction of `segment`, and returns its array. `current` has a range for each track.
ArrayMetadata describe_segment(std::span<const SigmfTrack> tracks,
                               std::span<const CaptureRange> current, std::span<const int> channels,
                               Segment& segment) {
  ArrayMetadata array;
  std::vector<std::complex<double>> correction;
  for (const auto& [track, range] : std::views::zip(tracks, current)) {
    const SigmfCapture& capture = *range.capture;
    if (!array.frequency_hz) array.frequency_hz = capture.frequency_hz;
    require(!capture.frequency_hz || is_same_frequency(array.frequency_hz, capture.frequency_hz),
            "{} is tuned to {} Hz while another channel is at {} Hz, so they are not coherent",
            track.name, capture.frequency_hz.value_or(0), array.frequency_hz.value_or(0));
    const std::size_t first_element = track.recording.channel_index.value_or(correction.size());
    for (std::int64_t channel = 0; channel < track.recording.channel_count; ++channel) {
      array.sensor_positions.push_back(
          find_position(track, capture, channel, first_element + channel));
      correction.push_back(std::polar(1.0, -capture.phase_offset_deg / 180 * std::numbers::pi));
    }
  }
  array.sensor_positions = select_sensors(std::move(array.sensor_positions), channels);
  correction = select_sensors(std::move(correction), channels);
  // A phase that is common to all sensors does not affect an estimate.
  if (std::ranges::count(correction, correction.front()) < std::ssize(correction)) {
    segment.correction = std::move(correction);
  }
  return array;
}

std::size_t find_or_add_array(ArrayMetadata array, std::vector<ArrayMetadata>& arrays) {
  const auto match = std::ranges::find_if(arrays, [&](const ArrayMetadata& other) {
    return is_same_frequency(other.frequency_hz, array.frequency_hz) &&
           other.sensor_positions == array.sensor_positions;
  });
  if (match != arrays.end()) return match - arrays.begin();
  require(arrays.size() < kMaxArrayCount, "the recording has over {} frequencies or geometries",
          kMaxArrayCount);
  arrays.push_back(std::move(array));
  return arrays.size() - 1;
}

bool is_continuation(const Segment& previous, const Segment& next) {
  const auto is_adjacent = [&](std::int64_t a, std::int64_t b) { return a + previous.length == b; };
  return previous.array_index == next.array_index && previous.correction == next.correction &&
         std::ranges::equal(previous.first_columns, next.first_columns, is_adjacent);
}

void add_warnings(std::span<const SigmfTrack> tracks, std::int64_t calibration_count,
                  Input& input) {
  std::int64_t unmatched_count =
      std::ranges::max_element(tracks, {}, &SigmfTrack::sample_count)->sample_count -
      calibration_count;
  for (const Segment& segment : input.segments) unmatched_count -= segment.length;
  if (unmatched_count > 0) {
    input.warnings.push_back(std::format(
        "up to {} samples per channel were ignored, since not every channel recorded them",
        unmatched_count));
  }
  if (calibration_count > 0) {
    input.warnings.push_back(std::format(
        "{} samples per channel were ignored, since they are spatial:calibration captures",
        calibration_count));
  }
  if (input.segments.size() > 1) {
    input.warnings.push_back(
        std::format("the recording has {} segments between gaps, retunes or changes of phase; no "
                    "block spans two of them",
                    input.segments.size()));
  }
}

}  // namespace

void align_tracks(std::span<const SigmfTrack> tracks, std::span<const int> channels,
                  OpenedInput& opened) {
  const auto ranges =
      tracks | std::views::transform(list_capture_ranges) | std::ranges::to<std::vector>();
  require(std::ranges::none_of(ranges, &CaptureRanges::empty), "the input holds no snapshots");
  require_unique_indices(ranges);
  const auto is_calibration = [](const CaptureRange& range) {
    return range.capture->is_calibration;
  };
  // A recording of nothing but a calibration signal is estimated like any other.
  const bool skips_calibration = std::ranges::none_of(
      ranges, [&](const CaptureRanges& list) { return std::ranges::all_of(list, is_calibration); });

  std::vector<Segment>& segments = opened.input.segments;
  opened.arrays.clear();
  std::vector<std::size_t> indices(tracks.size());
  std::int64_t previous_end = 0;
  std::int64_t calibration_count = 0;
  for (bool has_more = true; has_more;) {
    CaptureRanges current;
    for (std::size_t i = 0; i < tracks.size(); ++i) current.push_back(ranges[i][indices[i]]);
    const std::int64_t start =
        std::ranges::max(current, {}, &CaptureRange::global_start).global_start;
    const std::int64_t end = std::ranges::min(current, {}, &CaptureRange::global_end).global_end;
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      if (current[i].global_end == end && ++indices[i] == ranges[i].size()) has_more = false;
    }
    if (start >= end) continue;
    if (skips_calibration && std::ranges::any_of(current, is_calibration)) {
      calibration_count += end - start;
      continue;
    }

    Segment segment{end - start};
    for (const CaptureRange& range : current) {
      segment.first_columns.push_back(range.first_column + (start - range.global_start));
    }
    segment.array_index =
        find_or_add_array(describe_segment(tracks, current, channels, segment), opened.arrays);
    if (!segments.empty() && start == previous_end && is_continuation(segments.back(), segment)) {
      segments.back().length += segment.length;
    } else {
      segments.push_back(std::move(segment));
    }
    previous_end = end;
  }
  require(!segments.empty(),
          "by core:global_index and core:offset, the recordings have no instant in common");
  add_warnings(tracks, calibration_count, opened.input);
}

}  // namespace sparsedoa::io
