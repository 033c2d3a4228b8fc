#include "host/mpi/session.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "host/backends/device.hpp"
#include "host/support/numbers.hpp"
#include "host/support/parallel.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::mpi {
namespace {

std::optional<int> read_environment_integer(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::optional(parse_integer(text, name)) : std::nullopt;
}

/// The rank count according to the launcher: 1 without a launcher, and empty if only MPI knows it.
std::optional<int> detect_rank_count() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const std::optional<int> rank_count = read_environment_integer(name)) return rank_count;
  }
  // PMIx, as in `srun --mpi=pmix`, exports the rank but not the size.
  if (std::getenv("PMIX_RANK") == nullptr) return 1;
  return read_environment_integer("SLURM_STEP_NUM_TASKS");
}

Module load_module() {
  // Found through the run path. MPI's plug-ins need its symbols.
  void* handle = dlopen("libsparsedoa_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  if (handle == nullptr) {
    throw_input_error("to distribute a sweep over ranks, build sparsedoa with MPI installed: {}",
                      dlerror());
  }
  Module module{};
  reinterpret_cast<decltype(&sparsedoa_mpi_start)>(dlsym(handle, "sparsedoa_mpi_start"))(&module);
  return module;
}

}  // namespace

MpiSession::MpiSession(SweepOptions& options) {
  const std::optional<int> rank_count = detect_rank_count();
  if (rank_count && *rank_count <= 1) return;
  module_ = load_module();
  require(module_.size == rank_count.value_or(module_.size),
          "{} ranks were started, but MPI reports {}: use the launcher of the MPI that built "
          "sparsedoa",
          rank_count.value_or(0), module_.size);
  options.ranks = {module_.rank, module_.size, [sum = module_.sum](std::span<double> values) {
                     sum(values.data(), static_cast<int>(values.size()));
                   }};

  if (options.threads == 0) {
    const int cores_per_rank = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) / module_.local_size;
    options.threads = std::clamp(cores_per_rank, 1, resolve_thread_count(0));
  }
  const DeviceId device = DeviceId::parse(options.device);
  if (device.kind == DeviceKind::cpu || device.gpu_index) return;
  const std::vector<DeviceId> gpus = list_usable_gpus();
  if (gpus.empty()) return;
  DeviceId gpu = gpus[module_.local_rank % gpus.size()];
  gpu.path = device.path;
  options.device = gpu.to_string();
}

void MpiSession::finalize_mpi() const {
  if (module_.finalize != nullptr) module_.finalize();
}

}  // namespace sparsedoa::mpi
