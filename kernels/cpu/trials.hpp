#pragma once

#include <cstdint>

#include "kernels/cpu/isa.hpp"
#include "kernels/trials/model.hpp"

namespace sparsedoa::kernels {

/// Draws `trial_count` trials from `first_trial` on, to `output` from `output_index` on.
template <Isa isa>
void draw_on_cpu(const SceneModel& scene, std::int64_t first_trial, std::int64_t trial_count,
                 const TrialBuffers& output, std::int64_t output_index);

}  // namespace sparsedoa::kernels
