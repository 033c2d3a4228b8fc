#pragma once

#include <complex>
#include <optional>
#include <span>
#include <vector>

#include "host/blocks/tensor.hpp"
#include "sparsedoa/snapshots.hpp"

namespace sparsedoa::io {

/// The samples of `view` without a copy, if the engine can read their format.
std::optional<Snapshots> view_in_place(const SampleView& view);

/// Doubles stay double. For every other type, single precision is well below a receiver's noise.
Precision select_precision(const ScalarType& scalar);

/// Converted samples, of either precision.
using SampleBuffer = std::vector<std::complex<double>>;

/// Copies views that differ only in their sensors to `buffer`, as one contiguous batch. Half the
/// range is subtracted from unsigned integers.
Snapshots convert_samples(std::span<const SampleView> views, SampleBuffer& buffer);

// These modify a batch that `convert_samples` wrote to `buffer`.

/// Subtracts `offset` from I and from Q.
void subtract_offset(const Snapshots& batch, SampleBuffer& buffer, float offset);
/// Multiplies the samples of each sensor by its factor.
void scale_sensors(const Snapshots& batch, SampleBuffer& buffer,
                   std::span<const std::complex<double>> factors);
/// Moves the listed columns of each row to its start.
void select_columns(const Snapshots& batch, SampleBuffer& buffer, std::span<const int> columns);

}  // namespace sparsedoa::io
