// The methods that the network is compared with. They run in float64 on the CPU.
#pragma once

#include <memory>
#include <optional>

#include "host/backends/backend.hpp"
#include "host/plan/problem.hpp"

namespace sparsedoa {

/// Plans `problem.method`, or throws `InputError` if it does not support the array or the options.
/// An iterative method stops after `max_iteration_count` iterations, if it has not converged.
std::unique_ptr<Backend> make_baseline(const Problem& problem,
                                       std::optional<int> max_iteration_count = {});

}  // namespace sparsedoa
