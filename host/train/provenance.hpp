#pragma once

#include "sparsedoa/train.hpp"

namespace sparsedoa::training {

/// The JSON object stored with trained weights: the command, the seed and the validation metrics.
std::string format_provenance(const Array& array, const TrainOptions& options,
                              const std::vector<Validation>& history, const Validation& best,
                              Training::End end);

}  // namespace sparsedoa::training
