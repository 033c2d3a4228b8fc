// The kernels of a Monte Carlo sweep. Each `launch_` function enqueues work on `stream` and
// returns.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/launch_config.hpp"
#include "kernels/trials/model.hpp"
#include "kernels/trials/score.hpp"

namespace sparsedoa::kernels {

/// Returns the floats of global memory that one warp needs: 0 if it works in shared memory.
std::size_t get_draw_workspace_size(const SceneModel& scene);
/// Draws `trial_count` trials from `first_trial` on, with `workspace.count` warps.
void launch_draw(const SceneModel& scene, std::int64_t first_trial, std::int64_t trial_count,
                 const TrialBuffers& output, WorkspacePool workspace, cudaStream_t stream);

/// Returns the doubles that `launch_score` needs.
std::size_t get_score_buffer_size(const ScoredBatch& batch);
/// Writes the batch's `TrialSums` to the start of `buffer`. The order of the additions depends only
/// on `trial_count`.
void launch_score(const ScoredBatch& batch, std::int64_t trial_count, double* buffer,
                  cudaStream_t stream);

}  // namespace sparsedoa::kernels
