// A study file, up to the list of its points.
#include "host/sweep/points.hpp"
#include "sparsedoa/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  // Weights have their own target, and this one must not open arbitrary paths.
  if (text.contains("weights") || text.contains("\\u00")) return 0;
  try {
    expand_points(sparsedoa::Study::from_json(text));
  } catch (const sparsedoa::InputError&) {
    return 0;  // The expected result for invalid input.
  }
  return 0;
}
