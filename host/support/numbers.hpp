// Parsing of numbers in option values.
#pragma once

#include <string_view>
#include <vector>

namespace sparsedoa {

/// Parses one finite number, or throws `InputError` prefixed with `context`.
double parse_number(std::string_view text, std::string_view context);
int parse_integer(std::string_view text, std::string_view context);
/// Parses finite numbers separated by commas or spaces, optionally in brackets.
std::vector<double> parse_numbers(std::string_view text, std::string_view context);

}  // namespace sparsedoa
