#pragma once

#include <string_view>
#include <utility>

#include "host/support/format.hpp"
#include "sparsedoa/error.hpp"

namespace sparsedoa {

[[noreturn]] void vthrow_input_error(std::string_view message, std::format_args args);

template <class... Args>
[[noreturn]] void throw_input_error(std::format_string<Args...> message, Args&&... args) {
  vthrow_input_error(message.get(), std::make_format_args(args...));
}

/// Throws `InputError` if `condition` is false. State the valid range, so that NaN fails it.
template <class... Args>
void require(bool condition, std::format_string<Args...> message, Args&&... args) {
  if (!condition) throw_input_error(message, std::forward<Args>(args)...);
}

}  // namespace sparsedoa
