#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <string>

namespace sparsedoa {

/// The shortest text that parses back to `value`, with an exponent only outside [1e-4, 1e16).
/// Output files and random stream indices depend on this rule; `std::format` would give "1e+05".
inline std::string format_number(double value) {
  const double magnitude = std::abs(value);
  const bool is_fixed = magnitude == 0 || (magnitude >= 1e-4 && magnitude < 1e16);
  const auto notation = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, notation).ptr};
}

}  // namespace sparsedoa
