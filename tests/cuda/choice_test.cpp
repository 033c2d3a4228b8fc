// Device selection, on a machine with or without a GPU, and with or without the module.
#include <gtest/gtest.h>

#include <cstdlib>

#include "host/backends/device.hpp"
#include "sparsedoa/sparsedoa.hpp"
#include "tests/engine/input_error.hpp"

namespace sparsedoa {
namespace {

DeviceInfo get_first_gpu() {
  for (const DeviceInfo& device : devices()) {
    if (device.name.starts_with("cuda")) return device;
  }
  return {};
}

std::string get_error_message(const std::string& device) {
  try {
    const Estimator estimator(Array::minimum_hole(4), {.device = device});
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(DeviceNames, AutoStartsOnTheCpu) {
  EXPECT_EQ(Estimator(Array::minimum_hole(4)).get_gpu_index(), std::nullopt);
}

TEST(DeviceNames, AnUnavailableGpuGivesTheReason) {
  const DeviceInfo gpu = get_first_gpu();
  ASSERT_FALSE(gpu.detail.empty());
  EXPECT_NE(get_error_message("cuda:999"), "");
  if (gpu.usable) return;
  EXPECT_NE(get_error_message("cuda").find(gpu.detail), std::string::npos);
  if (const char* reason = std::getenv("EXPECTED_REASON")) {
    EXPECT_NE(gpu.detail.find(reason), std::string::npos) << gpu.detail;
  }
}

TEST(DeviceNames, ANameHasAnOptionalIndexAndPath) {
  const auto parse_name = [](std::string_view name) {
    const DeviceId device = DeviceId::parse(name);
    return std::pair(device.gpu_index.value_or(0), device.path);
  };
  EXPECT_EQ(parse_name("cuda"), std::pair(0, GpuPath::automatic));
  EXPECT_EQ(parse_name("cuda:3"), std::pair(3, GpuPath::automatic));
  EXPECT_EQ(parse_name("cuda:cusolver"), std::pair(0, GpuPath::cusolver));
  EXPECT_EQ(parse_name("cuda:2:fused"), std::pair(2, GpuPath::fused));
  for (const char* name : {"cuda:", "cuda:-1", "cuda:0:", "cuda:0:fast", "cuda::fused"}) {
    test::expect_input_error([&] { DeviceId::parse(name); }, "GPU index");
  }
  test::expect_input_error([] { DeviceId::parse("cuda0"); }, "unknown device 'cuda0'");
}

}  // namespace
}  // namespace sparsedoa
