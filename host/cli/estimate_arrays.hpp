#pragma once

#include <optional>
#include <vector>

#include "host/cli/command.hpp"
#include "host/io/input.hpp"
#include "sparsedoa/array.hpp"

namespace sparsedoa::cli {

/// An array for each of `opened.arrays`, from `provided_array` (--array) or else from the metadata.
/// It may add a warning to `opened`.
std::vector<Array> resolve_arrays(const Arguments& arguments,
                                  const std::optional<Array>& provided_array,
                                  io::OpenedInput& opened);

}  // namespace sparsedoa::cli
