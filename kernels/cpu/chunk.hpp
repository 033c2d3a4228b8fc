// The pipeline on one thread, for a chunk of as many blocks as there are records for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>

#include "kernels/cpu/isa.hpp"
#include "kernels/policy/pipeline.hpp"
#include "kernels/search/batch.hpp"

namespace sparsedoa::kernels {

struct Chunk {
  Batch batch;
  std::span<int> pending;  ///< An element for each block, and after the first fit those that go on.
  void* scratch;           ///< `get_scratch_bytes`, aligned to 64.
};

enum class Stage : std::uint8_t { covariance, network, first_fit, search };
inline constexpr Stage kStages[] = {Stage::covariance, Stage::network, Stage::first_fit,
                                    Stage::search};

/// One instruction set's build of the stages.
struct ChunkKernels {
  std::size_t (*get_scratch_bytes)(const Pipeline&);
  /// After a stop request it may return with the stage incomplete.
  void (*run_stage)(Stage, const Pipeline&, Chunk&, const std::stop_token&);
};

template <Isa>
ChunkKernels get_chunk_kernels();

}  // namespace sparsedoa::kernels
