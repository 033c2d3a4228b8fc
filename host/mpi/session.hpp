#pragma once

#include "host/mpi/module.hpp"
#include "sparsedoa/sweep.hpp"

namespace sparsedoa::mpi {

/// The processes that a launcher started together, or this process alone.
class MpiSession {
 public:
  /// Sets `options.ranks`, and distributes this node's GPUs and cores over its ranks unless
  /// `options` specifies them.
  explicit MpiSession(SweepOptions& options);

  /// For a rank that succeeded. If a rank exits without this call, the launcher terminates the
  /// others, which would otherwise wait for it.
  void finalize_mpi() const;

 private:
  Module module_{};
};

}  // namespace sparsedoa::mpi
