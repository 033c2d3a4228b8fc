#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "host/backends/device.hpp"
#include "kernels/trials/model.hpp"
#include "kernels/trials/score.hpp"
#include "sparsedoa/snapshots.hpp"

namespace sparsedoa {

/// Where trials are drawn and scored, beside the estimator that runs on them: one CPU thread, or
/// one GPU and its default stream. Only the sums of a batch ever leave it.
class TrialDevice {
 public:
  TrialDevice() = default;
  TrialDevice(const TrialDevice&) = delete;
  TrialDevice& operator=(const TrialDevice&) = delete;
  virtual ~TrialDevice() = default;

  virtual Memory get_memory_space() const = 0;
  /// Memory that lasts as long as this object, holding a copy of `contents` unless that is null.
  virtual void* allocate_buffer(std::size_t byte_count, const void* contents) = 0;

  /// `draw_trials` for `trial_count` trials from trial `first` on, into slots from 0 on.
  virtual void draw_batch(const kernels::SceneModel& scene, std::int64_t first,
                          std::int64_t trial_count, const kernels::TrialBuffers& output) = 0;
  /// Adds `score_trial` of `trial_count` trials to the host's `sums`, in an order that is always
  /// the same.
  virtual void score_batch(const kernels::ScoredBatch& batch, std::int64_t trial_count,
                           double* sums) = 0;
  /// Waits for the work so far, and reads a clock.
  virtual double read_clock_seconds() = 0;
};

/// `device` is not "auto": see `resolve_device`.
std::unique_ptr<TrialDevice> make_trial_device(const DeviceId& device);

}  // namespace sparsedoa
