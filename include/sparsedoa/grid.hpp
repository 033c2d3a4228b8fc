#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sparsedoa/array.hpp"

namespace [[gnu::visibility("default")]] sparsedoa {

/// Directions on which a spectrum is computed. A grid is symmetric about broadside and spans the
/// array's unambiguous range.
struct Grid {
  enum class Scale : std::uint8_t {
    sine,    ///< The centres of equal cells in sin θ.
    degrees  ///< Equal steps in θ, both ends included.
  };
  Scale scale = Scale::sine;
  int points = 0;

  /// "96" is 96 points in sin θ; "0.5deg" is steps of half a degree from −90° to 90°.
  static Grid parse(std::string_view text);
  std::string to_string() const;

  /// sin θ of each point, ascending.
  std::vector<double> sines(const Array& array) const;

  bool operator==(const Grid&) const = default;
};

}  // namespace sparsedoa
