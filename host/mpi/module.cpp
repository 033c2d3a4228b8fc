#include "host/mpi/module.hpp"

#include <mpi.h>

namespace sparsedoa::mpi {

// MPI's default handler ends the whole job on any error, so no call needs a check.
extern "C" void sparsedoa_mpi_start(Module* module) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &module->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &module->size);

  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &module->local_rank);
  MPI_Comm_size(node, &module->local_size);
  MPI_Comm_free(&node);

  module->sum = [](double* values, int count) {
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  };
  module->finalize = [] { MPI_Finalize(); };
}

}  // namespace sparsedoa::mpi
