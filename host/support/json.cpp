#include "host/support/json.hpp"

#include "host/support/require.hpp"
#include "host/support/text_file.hpp"

namespace sparsedoa {
namespace {

constexpr int kMaxJsonDepth = 32;

// The parser's own callback could count the depth, but it takes quadratic time on long arrays.
bool is_within_depth_limit(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size() && depth <= kMaxJsonDepth; ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '[' || c == '{')) ++depth;
    if (!in_string && (c == ']' || c == '}')) --depth;
  }
  return depth <= kMaxJsonDepth;
}

}  // namespace

nlohmann::json parse_json_object(std::string_view text, std::string_view context) {
  require(text.size() <= kMaxTextBytes, "{}: longer than the limit of {} MiB", context,
          kMaxTextBytes >> 20);
  require(is_within_depth_limit(text), "{}: nested deeper than the limit of {} levels", context,
          kMaxJsonDepth);
  nlohmann::json parsed;
  try {
    parsed = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    throw_input_error("{}: not valid JSON: {}", context,
                      message.substr(message.find(' ') + 1, 200));
  }
  require(parsed.is_object(), "{}: expected a JSON object, not {}", context, parsed.type_name());
  return parsed;
}

}  // namespace sparsedoa
