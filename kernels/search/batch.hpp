#pragma once

#include "kernels/covariance/records.hpp"
#include "kernels/covariance/samples.hpp"
#include "kernels/search/candidate.hpp"

namespace sparsedoa::kernels {

/// The data that the search reads, and where it writes the results.
struct Batch {
  ChannelPlan channels;
  Snapshots input;
  Records records;
  ResultView output;

  /// The packed covariances of `count` blocks, whose indices are `get_block(i)`.
  template <class V, class Getter>
  SPARSEDOA_INLINE LanePointers<V, const float> get_covariances(int count, Getter get_block) const {
    return {count,
            [&](int i) -> const float& { return *records.get_covariance(get_block(i)).data; }};
  }
};

}  // namespace sparsedoa::kernels
