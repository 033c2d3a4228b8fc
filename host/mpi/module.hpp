// The interface of libsparsedoa_mpi.so. Only that module links MPI, and is loaded only under a
// launcher.
#pragma once

namespace sparsedoa::mpi {

struct Module {
  int rank;
  int size;
  int local_rank;  ///< Among the ranks of this node.
  int local_size;
  void (*sum)(double* values, int count);
  void (*finalize)();
};

/// Initializes MPI.
extern "C" [[gnu::visibility("default")]] void sparsedoa_mpi_start(Module* module);

}  // namespace sparsedoa::mpi
