// Training examples, each a function of the seed and its index alone.
#pragma once

#include <cstdint>
#include <vector>

#include "sparsedoa/train.hpp"

namespace sparsedoa::training {

struct TrueSource {
  double u;
  double power;      ///< Relative to the mean sensor's.
  double deviation;  ///< Of u: approximately the bound.
};

struct Example {
  std::vector<float> covariance;  ///< As a `PackedHermitian`, by position, scaled to trace N.
  double snapshots;
  std::vector<TrueSource> sources;  ///< By ascending u.
};

class ExampleSource {
 public:
  /// Throws `InputError` for an invalid range.
  ExampleSource(const Array& array, const TrainingScenes& scenes, std::uint64_t seed);

  Example draw_example(std::int64_t example_index) const;

 private:
  Array array_;  // by position
  TrainingScenes scenes_;
  std::uint64_t seed_;
  Range sources_;
  Range sines_;
  double cell_;
  double spread_;  // the sum of the squared distances of the sensors from their centre
};

}  // namespace sparsedoa::training
