#include "host/io/calibration.hpp"

#include <cstdint>

#include "sparsedoa/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    sparsedoa::io::parse_calibration({reinterpret_cast<const char*>(data), size});
  } catch (const sparsedoa::InputError&) {
    return 0;  // The expected result for invalid input.
  }
  return 0;
}
