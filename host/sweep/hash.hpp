#pragma once

#include <cstdint>
#include <string_view>

namespace sparsedoa {

/// Unlike `std::hash`, it has the same value on every platform.
inline std::uint64_t compute_fnv1a_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

}  // namespace sparsedoa
