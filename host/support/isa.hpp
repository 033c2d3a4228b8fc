// Run-time detection of the CPU's instruction sets.
#pragma once

#include "kernels/cpu/isa.hpp"

namespace sparsedoa {

/// Whether the library has kernels for `isa` and this processor can execute them.
bool is_isa_available(kernels::Isa isa);

/// The widest instruction set for which `is_isa_available` is true.
kernels::Isa detect_widest_isa();

}  // namespace sparsedoa
