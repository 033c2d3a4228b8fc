// Lane types that carry derivatives, so that the network's own code is differentiated.
// `Dual` is forward mode, for one input and many outputs; `Traced` is reverse mode.
#pragma once

#include <stdexcept>

#include "kernels/math/lane.hpp"

namespace sparsedoa::kernels {

/// A value, and a `Link` that records its dependence on the inputs. A default link is a constant's.
template <class V, class Link>
struct Differentiable {
  using D = Differentiable;

  V value;
  Link link;

  Differentiable() = default;
  SPARSEDOA_INLINE Differentiable(V value, Link link) : value(value), link(link) {}
  template <Scalar T>
  SPARSEDOA_INLINE Differentiable(T constant) : value(static_cast<Real<V>>(constant)), link{} {}

  /// A function of a and b, given its value and its two partial derivatives.
  SPARSEDOA_INLINE static D apply_chain_rule(V value, D a, V partial_a, D b = 0,
                                             V partial_b = V(0)) {
    return {value, Link::apply_chain_rule(a.link, partial_a, b.link, partial_b)};
  }

  SPARSEDOA_INLINE friend D operator-(D a) { return apply_chain_rule(-a.value, a, V(-1)); }
  SPARSEDOA_INLINE friend D operator+(D a, D b) {
    return apply_chain_rule(a.value + b.value, a, V(1), b, V(1));
  }
  SPARSEDOA_INLINE friend D operator-(D a, D b) {
    return apply_chain_rule(a.value - b.value, a, V(1), b, V(-1));
  }
  SPARSEDOA_INLINE friend D operator*(D a, D b) {
    return apply_chain_rule(a.value * b.value, a, b.value, b, a.value);
  }
  SPARSEDOA_INLINE friend D operator/(D a, D b) {
    const V reciprocal = V(1) / b.value;
    const V quotient = a.value * reciprocal;
    return apply_chain_rule(quotient, a, reciprocal, b, -quotient * reciprocal);
  }
  SPARSEDOA_INLINE D& operator+=(D b) { return *this = *this + b; }
  SPARSEDOA_INLINE D& operator-=(D b) { return *this = *this - b; }
  SPARSEDOA_INLINE D& operator*=(D b) { return *this = *this * b; }

  SPARSEDOA_INLINE friend Mask<V> operator<(D a, D b) { return a.value < b.value; }
  SPARSEDOA_INLINE friend Mask<V> operator>(D a, D b) { return a.value > b.value; }
  SPARSEDOA_INLINE friend D select(Mask<V> mask, D a, D b) {
    return apply_chain_rule(select(mask, a.value, b.value), a, select(mask, V(1), V(0)), b,
                            select(mask, V(0), V(1)));
  }
  SPARSEDOA_INLINE friend D min(D a, D b) { return select(b < a, b, a); }
  SPARSEDOA_INLINE friend D max(D a, D b) { return select(a < b, b, a); }
  SPARSEDOA_INLINE friend D fabs(D a) { return max(a, -a); }

  SPARSEDOA_INLINE friend D log(D a) { return apply_chain_rule(log(a.value), a, V(1) / a.value); }
  SPARSEDOA_INLINE friend D exp(D a) {
    const V value = exp(a.value);
    return apply_chain_rule(value, a, value);
  }
  SPARSEDOA_INLINE friend D sqrt(D a) {
    const V root = sqrt(a.value);
    return apply_chain_rule(root, a, V(0.5) / root);
  }
};

/// The derivative with respect to one input.
template <class V>
struct Tangent {
  V derivative = V(0);

  SPARSEDOA_INLINE static Tangent apply_chain_rule(Tangent a, V partial_a, Tangent b, V partial_b) {
    return {a.derivative * partial_a + b.derivative * partial_b};
  }
};

template <class V>
using Dual = Differentiable<V, Tangent<V>>;

/// The record of a short computation without branches. It has a fixed size and is all inline, so
/// that the compiler can resolve it and leave only the arithmetic of the backward pass.
template <class V>
class Tape {
 public:
  struct Entry {
    Tape* tape = nullptr;
    int index = 0;

    SPARSEDOA_INLINE static Entry apply_chain_rule(Entry a, V partial_a, Entry b, V partial_b) {
      Tape* const tape = a.tape != nullptr ? a.tape : b.tape;
      return tape != nullptr ? tape->record_node({partial_a, partial_b, V(0), a.index, b.index})
                             : Entry{};
    }
  };
  using Traced = Differentiable<V, Entry>;

  SPARSEDOA_INLINE Traced add_input(V value) {
    return {value, record_node({V(0), V(0), V(0), 0, 0})};
  }

  /// The loss's derivative with respect to `x`: set it for the outputs, and read it after
  /// `propagate_adjoints`.
  SPARSEDOA_INLINE V& get_adjoint(Traced x) { return nodes_[x.link.index].adjoint; }

  SPARSEDOA_INLINE void propagate_adjoints() {
#pragma GCC unroll 256
    for (int i = size_ - 1; i > 0; --i) {
      const Node& node = nodes_[i];
      if (node.a != 0) nodes_[node.a].adjoint += node.adjoint * node.partial_a;
      if (node.b != 0) nodes_[node.b].adjoint += node.adjoint * node.partial_b;
    }
  }

 private:
  struct Node {
    V partial_a;
    V partial_b;
    V adjoint;
    int a;
    int b;
  };
  static constexpr int kCapacity = 256;

  SPARSEDOA_INLINE Entry record_node(Node node) {
    if (size_ == kCapacity) throw std::logic_error("the tape exceeds kCapacity nodes");
    nodes_[size_] = node;
    return {this, size_++};
  }

  Node nodes_[kCapacity];
  int size_ = 1;  // entry 0 represents every constant
};

}  // namespace sparsedoa::kernels
