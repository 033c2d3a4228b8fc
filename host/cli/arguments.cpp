#include <charconv>
#include <cmath>
#include <stdexcept>

#include "host/cli/command.hpp"
#include "host/support/numbers.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::cli {

Arguments::Arguments(Values values, std::string command_line)
    : values_(std::move(values)), command_line_(std::move(command_line)) {}

const std::vector<std::string>& Arguments::get_tokens(std::string_view name) const {
  const auto entry = values_.find(name);
  if (entry == values_.end()) throw std::logic_error("undeclared option " + std::string(name));
  return entry->second;
}

const std::string& Arguments::get_required(std::string_view name) const {
  require(has_option(name), "{} is required; see --help", name);
  return get_tokens(name).front();
}

std::optional<std::string> Arguments::get_text(std::string_view name) const {
  if (!has_option(name)) return std::nullopt;
  return get_required(name);
}

std::optional<double> Arguments::get_number(std::string_view name) const {
  if (!has_option(name)) return std::nullopt;
  return parse_number(get_required(name), name);
}

std::optional<int> Arguments::get_integer(std::string_view name) const {
  if (!has_option(name)) return std::nullopt;
  return parse_integer(get_required(name), name);
}

std::optional<std::int64_t> Arguments::get_count(std::string_view name) const {
  if (!has_option(name)) return std::nullopt;
  const std::string& token = get_required(name);
  // Plain digits are read exactly, since a double would round a 64-bit integer.
  std::int64_t exact = -1;
  const char* end = token.data() + token.size();
  if (std::from_chars(token.data(), end, exact).ptr == end && exact >= 0) return exact;
  const double value = parse_number(token, name);
  require(value >= 0 && value < 0x1p63 && value == std::round(value),
          "{}: '{}' is not an integer from 0 to 2^63 - 1", name, token);
  return static_cast<std::int64_t>(value);
}

}  // namespace sparsedoa::cli
