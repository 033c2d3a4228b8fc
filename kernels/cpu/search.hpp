// The two tiers of the likelihood search on one CPU thread. Scratch is aligned to 64 bytes.
#pragma once

#include <cstddef>
#include <span>
#include <stop_token>

#include "kernels/cpu/isa.hpp"
#include "kernels/search/batch.hpp"

namespace sparsedoa::kernels {

template <Isa>
std::size_t get_first_fit_scratch_bytes(const SearchPlan& plan);

/// Reports the blocks whose first fit is conclusive. Returns the others' indices, in `pending`,
/// which has an element for each block.
template <Isa>
std::span<int> run_first_fit(const SearchPlan& plan, const Batch& batch, int* pending,
                             void* scratch, const std::stop_token& stop_token);

template <Isa>
std::size_t get_search_scratch_bytes(const SearchPlan& plan);

/// Searches and reports the `pending` blocks. Like the first fit, it returns early on a stop
/// request.
template <Isa>
void run_search(const SearchPlan& plan, const Batch& batch, std::span<const int> pending,
                void* scratch, const std::stop_token& stop_token);

}  // namespace sparsedoa::kernels
