#pragma once

#include <memory>

#include "host/backends/backend.hpp"
#include "host/plan/problem.hpp"
#include "kernels/cpu/isa.hpp"

namespace sparsedoa {

/// The network and the search, with one block in each SIMD lane.
std::unique_ptr<Backend> make_cpu_backend(const Problem& problem, kernels::Isa isa);

}  // namespace sparsedoa
