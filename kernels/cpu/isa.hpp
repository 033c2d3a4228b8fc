// The instruction sets that the CPU kernels are built for.
//
// A file listed with sparsedoa_simd_sources() is compiled once for each. It defines a function
// template over `Isa` and instantiates it for its own `kIsa`; `dispatch_isa` picks one at run time.
// Only symbols with an `Isa` template argument are visible to the rest of the library.
#pragma once

#include <type_traits>

namespace sparsedoa::kernels {

enum class Isa { portable, avx2, avx512 };

/// Calls `f` with `isa` as a compile-time constant: `[](auto isa) { return run<isa()>(); }`.
template <class F>
decltype(auto) dispatch_isa([[maybe_unused]] Isa isa, F f) {
#ifdef SPARSEDOA_ONLY_ISA
  return f(std::integral_constant<Isa, Isa::SPARSEDOA_ONLY_ISA>{});
#else
#ifdef __x86_64__
  if (isa == Isa::avx512) return f(std::integral_constant<Isa, Isa::avx512>{});
  if (isa == Isa::avx2) return f(std::integral_constant<Isa, Isa::avx2>{});
#endif
  return f(std::integral_constant<Isa, Isa::portable>{});
#endif
}

}  // namespace sparsedoa::kernels
