#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "sparsedoa/error.hpp"

namespace sparsedoa::test {

/// Fails the test unless `call` throws an `InputError` whose message contains `cause`.
inline void expect_input_error(const std::function<void()>& call, std::string_view cause) {
  try {
    call();
    ADD_FAILURE() << "no exception was thrown; expected: " << cause;
  } catch (const InputError& error) {
    EXPECT_TRUE(std::string_view(error.what()).contains(cause))
        << error.what() << "; expected: " << cause;
  }
}

}  // namespace sparsedoa::test
