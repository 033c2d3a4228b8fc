#include "sparsedoa/grid.hpp"

#include <cmath>
#include <numbers>

#include "host/geometry/geometry.hpp"
#include "host/support/numbers.hpp"
#include "host/support/require.hpp"
#include "sparsedoa/limits.hpp"

namespace sparsedoa {
namespace {

void validate_point_count(double points) {
  require(points >= 4 && points <= limits::kGridPoints, "a grid needs 4 to {} points, not {}",
          limits::kGridPoints, points);
}

}  // namespace

Grid Grid::parse(std::string_view text) {
  constexpr std::string_view kContext = "grid (a count such as 96, or a step such as 1deg)";
  if (!text.ends_with("deg")) {
    const int points = parse_integer(text, kContext);
    validate_point_count(points);
    return {Scale::sine, points};
  }
  const double step_count = 180 / parse_number(text.substr(0, text.size() - 3), kContext);
  validate_point_count(step_count + 1);
  require(std::abs(std::remainder(step_count, 1)) < 1e-6, "the grid step {} does not divide 180°",
          text);
  return {Scale::degrees, static_cast<int>(std::lround(step_count)) + 1};
}

std::string Grid::to_string() const {
  return scale == Scale::sine ? std::format("{}", points)
                              : std::format("{}deg", 180.0 / (points - 1));
}

std::vector<double> Grid::sines(const Array& array) const {
  validate_point_count(points);
  const double max_abs_sine = get_unambiguous_sine(array);
  std::vector<double> sines;
  for (int l = 0; l < points; ++l) {
    const double center_offset = 2 * l + 1 - points;
    const double u = scale == Scale::sine
                         ? max_abs_sine * center_offset / points
                         : std::sin(std::numbers::pi / 2 * center_offset / (points - 1));
    if (std::abs(u) <= max_abs_sine + 1e-9) sines.push_back(u);
  }
  require(sines.size() >= 4, "the grid {} has under 4 points in the array's unambiguous range",
          to_string());
  return sines;
}

}  // namespace sparsedoa
