#include "host/support/require.hpp"

namespace sparsedoa {

void vthrow_input_error(std::string_view message, std::format_args args) {
  throw InputError(std::vformat(message, args));
}

}  // namespace sparsedoa
