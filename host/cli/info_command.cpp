#include <print>

#include "host/cli/commands.hpp"
#include "host/support/format.hpp"
#include "sparsedoa/estimator.hpp"

namespace sparsedoa::cli {
namespace {

void run_info(const Arguments& /*arguments*/) {
  std::print("sparsedoa {}\n\nDevices:\n", version());
  for (const DeviceInfo& device : devices()) {
    std::print("  {:<14}{:<13}{}\n", device.name, device.usable ? "usable" : "not usable",
               device.detail);
  }
  std::print("\nMethods:\n ");
  for (const std::string& method : methods()) std::print(" {}", method);
  std::print("\n");
}

}  // namespace

Command make_info_command() {
  return {"info",
          "Show the version, the methods, and the devices that this machine can use",
          {},
          "",
          run_info};
}

}  // namespace sparsedoa::cli
