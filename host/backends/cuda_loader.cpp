#include <dlfcn.h>

#include <string>

#include "host/backends/cuda_module.hpp"
#include "host/support/require.hpp"

namespace sparsedoa {
namespace {

struct LoadResult {
  const CudaModule* module = nullptr;
  std::string failure;
  bool has_driver = true;
};

LoadResult open_module() {
  constexpr const char* kEntry = "sparsedoa_cuda_module";
  void* entry = dlsym(RTLD_DEFAULT, kEntry);  // a program may link a module of its own
  if (entry == nullptr) {
    if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
      return {nullptr, "no NVIDIA driver is installed (libcuda.so.1 was not found)", false};
    }
    // Found through the run path. The module stays loaded, as its objects may outlive main.
    void* const module = dlopen("libsparsedoa_cuda.so", RTLD_NOW);
    entry = module != nullptr ? dlsym(module, kEntry) : nullptr;
  }
  if (entry == nullptr) {
    return {nullptr, std::format("the CUDA module, which is built only where the CUDA Toolkit is "
                                 "installed, did not load: {}",
                                 dlerror())};
  }
  return {reinterpret_cast<decltype(&sparsedoa_cuda_module)>(entry)(), ""};
}

const LoadResult& get_loaded_module() {
  static const LoadResult loaded = open_module();
  return loaded;
}

}  // namespace

bool has_cuda_driver() {
  return get_loaded_module().has_driver;
}

const CudaModule& load_cuda_module() {
  const LoadResult& loaded = get_loaded_module();
  require(loaded.module != nullptr, "no GPU can be used: {}", loaded.failure);
  return *loaded.module;
}

}  // namespace sparsedoa
