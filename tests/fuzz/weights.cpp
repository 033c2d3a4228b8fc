// Weights that are accepted must survive a round trip through JSON.
#include "sparsedoa/weights.hpp"

#include <cstdint>
#include <cstdlib>

#include "sparsedoa/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using sparsedoa::Weights;
  std::string written;
  try {
    written = Weights::from_json({reinterpret_cast<const char*>(data), size}).to_json();
  } catch (const sparsedoa::InputError&) {
    return 0;
  }
  if (Weights::from_json(written).to_json() != written) std::abort();
  return 0;
}
