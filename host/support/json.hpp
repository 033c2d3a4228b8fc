#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace sparsedoa {

/// Parses a JSON object. Throws `InputError`, prefixed with `context`, for any other text. The size
/// and depth limits are checked before parsing.
nlohmann::json parse_json_object(std::string_view text, std::string_view context);

}  // namespace sparsedoa
