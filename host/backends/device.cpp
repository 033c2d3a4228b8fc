#include "host/backends/device.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "host/support/numbers.hpp"
#include "host/support/require.hpp"
#include "sparsedoa/estimator.hpp"

namespace sparsedoa {
namespace {

using kernels::Isa;

constexpr std::array kIsas = {Isa::avx512, Isa::avx2, Isa::portable};

/// cuda[:N][:path]
DeviceId parse_gpu(std::string_view name) {
  DeviceId device{.kind = DeviceKind::cuda};
  const std::size_t colon = name.rfind(':');
  const auto* path =
      std::find(kGpuPathNames.begin() + 1, kGpuPathNames.end(), name.substr(colon + 1));
  if (path != kGpuPathNames.end()) {
    device.path = static_cast<GpuPath>(path - kGpuPathNames.begin());
    name = name.substr(0, colon);
  }
  if (name == "cuda") return device;
  const std::string_view index = name.substr(name.find(':') + 1);
  device.gpu_index = parse_integer(index, "the GPU index");
  require(device.gpu_index >= 0, "the GPU index must be at least 0, not {}", index);
  return device;
}

}  // namespace

std::string get_device_name(Isa isa) {
  return isa == Isa::avx512 ? "cpu:avx512" : isa == Isa::avx2 ? "cpu:avx2" : "cpu:portable";
}

DeviceId DeviceId::parse(std::string_view name) {
  if (name == "auto") return {.kind = DeviceKind::automatic};
  if (name == "cpu") return {};
  if (name == "cuda" || name.starts_with("cuda:")) return parse_gpu(name);
  for (const Isa isa : kIsas) {
    if (name != get_device_name(isa)) continue;
    require(is_isa_available(isa), "this processor cannot run {}", name);
    return {.isa = isa};
  }
  throw_input_error("unknown device '{}': use auto, cpu, cuda or cuda:N", name);
}

std::string DeviceId::to_string() const {
  if (kind == DeviceKind::automatic) return "auto";
  if (kind == DeviceKind::cpu) return get_device_name(isa);
  std::string name = gpu_index ? std::format("cuda:{}", *gpu_index) : "cuda";
  if (path == GpuPath::automatic) return name;
  return std::format("{}:{}", name, kGpuPathNames.at(std::to_underlying(path)));
}

std::vector<DeviceId> list_usable_gpus() {
  std::vector<DeviceId> gpus;
  try {
    for (const auto [index, info] : std::views::enumerate(load_cuda_module().list_devices())) {
      if (!info.usable) continue;
      gpus.push_back({.kind = DeviceKind::cuda, .gpu_index = static_cast<int>(index)});
    }
  } catch (const std::exception&) {
    return {};  // `devices()` and `resolve_device` report the reason
  }
  return gpus;
}

DeviceSelection resolve_device(const DeviceId& device) {
  if (device.kind != DeviceKind::automatic) return {device};
  try {
    load_cuda_module().start_device(0);
    return {{.kind = DeviceKind::cuda, .gpu_index = 0}};
  } catch (const std::exception& error) {
    return {{}, describe_fallback(error)};
  }
}

std::string describe_fallback(const std::exception& error) {
  return has_cuda_driver() ? error.what() : "";
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> list;
  for (const Isa isa : kIsas) {
    const bool usable = is_isa_available(isa);
    const int lane_count = isa == Isa::avx512 ? 16 : isa == Isa::avx2 ? 8 : 4;
    list.push_back({get_device_name(isa), usable,
                    usable ? std::format("{} blocks in each vector", lane_count)
                           : "this processor lacks the instructions"});
  }
  try {
    list.append_range(load_cuda_module().list_devices());
  } catch (const std::exception& error) {
    list.push_back({"cuda", false, error.what()});
  }
  return list;
}

}  // namespace sparsedoa
