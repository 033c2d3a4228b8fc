// The values of `Options::device`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/backends/cuda_module.hpp"
#include "host/support/isa.hpp"

namespace sparsedoa {

std::string get_device_name(kernels::Isa isa);

enum class DeviceKind : std::uint8_t { automatic, cpu, cuda };

struct DeviceId {
  /// Throws `InputError` for an unknown name, or an instruction set that this CPU lacks.
  static DeviceId parse(std::string_view name);
  /// The inverse of `parse`.
  std::string to_string() const;

  DeviceKind kind = DeviceKind::cpu;
  kernels::Isa isa = detect_widest_isa();
  std::optional<int> gpu_index{};  ///< Empty unless the name has one; the default GPU is 0.
  GpuPath path = GpuPath::automatic;
};

/// The GPUs that `devices()` lists as usable. It creates no CUDA context.
std::vector<DeviceId> list_usable_gpus();

struct DeviceSelection {
  DeviceId device;
  std::string fallback_reason{};  ///< As `Estimator::get_fallback_reason`.
};

/// For a long job that creates its input on the device: replaces "auto" by the first GPU if it
/// starts, and otherwise by the CPU. Any other `device` is returned unchanged.
DeviceSelection resolve_device(const DeviceId& device);

/// The fallback reason for a GPU that failed to start with `error`. It is empty on a machine
/// without an NVIDIA driver, where the CPU is the expected device.
std::string describe_fallback(const std::exception& error);

}  // namespace sparsedoa
