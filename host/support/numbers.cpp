#include "host/support/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "host/support/require.hpp"

namespace sparsedoa {
namespace {

std::string_view trim_text(std::string_view text, std::string_view characters = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

}  // namespace

double parse_number(std::string_view text, std::string_view context) {
  std::string_view digits = trim_text(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  require(error == std::errc{} && end == digits.data() + digits.size() && std::isfinite(value),
          "{}: '{}' is not a finite number", context, text);
  return value;
}

int parse_integer(std::string_view text, std::string_view context) {
  const double value = parse_number(text, context);
  require(value == std::round(value), "{}: '{}' is not an integer", context, text);
  require(std::abs(value) <= 1e9, "{}: '{}' is too large; the maximum magnitude is 1e9", context,
          text);
  return static_cast<int>(value);
}

std::vector<double> parse_numbers(std::string_view text, std::string_view context) {
  std::vector<double> values;
  for (text = trim_text(text, " \t\r\n[](){}"); !text.empty();) {
    const std::size_t end = std::min(text.find_first_of(", \t\r\n"), text.size());
    values.push_back(parse_number(text.substr(0, end), context));
    text = trim_text(text.substr(end));
    if (text.starts_with(',')) text = trim_text(text.substr(1));
  }
  return values;
}

}  // namespace sparsedoa
