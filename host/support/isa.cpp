#include "host/support/isa.hpp"

#include <initializer_list>
#include <stdexcept>

namespace sparsedoa {

using kernels::Isa;

bool is_isa_available(Isa isa) {
#ifdef SPARSEDOA_ONLY_ISA
  if (isa != Isa::SPARSEDOA_ONLY_ISA) return false;
#endif
#ifdef __x86_64__
  if (isa == Isa::avx512) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl");
  }
  if (isa == Isa::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
  return isa == Isa::portable;
}

Isa detect_widest_isa() {
  for (const Isa isa : {Isa::avx512, Isa::avx2, Isa::portable}) {
    if (is_isa_available(isa)) return isa;
  }
  throw std::runtime_error(
      "the library was built with SPARSEDOA_DEMO_ONLY for an instruction set that this "
      "processor lacks");
}

}  // namespace sparsedoa
