#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sparsedoa/sweep.hpp"

namespace sparsedoa {

/// One line of JSON, which `parse_row` restores exactly.
std::string format_row(const SweepRow& row);
/// Throws `InputError` for any other text.
SweepRow parse_row(std::string_view line);

/// For a terminal: the non-empty columns, aligned, with the notes below.
std::string format_table(std::span<const SweepRow> rows);

}  // namespace sparsedoa
