#pragma once

#include <stdexcept>

namespace [[gnu::visibility("default")]] sparsedoa {

/// A wrong call or wrong input; the message names the cause. Failures that are not the caller's
/// fault, such as a full disk or a GPU error, are `std::runtime_error`.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A call ended early because a stop was requested on its `std::stop_token`.
class CancelledError : public std::runtime_error {
 public:
  CancelledError() : std::runtime_error("the call was cancelled by its stop token") {}
};

}  // namespace sparsedoa
