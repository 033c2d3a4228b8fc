#pragma once

#include <stop_token>
#include <string>

#include "sparsedoa/error.hpp"
#include "sparsedoa/result.hpp"
#include "sparsedoa/snapshots.hpp"

namespace sparsedoa {

/// One method on one kind of hardware, planned for one `Problem`.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  /// As `Estimator::estimate`, on arguments that `Problem::validate_call` has passed. It calls
  /// `throw_if_cancelled` between units of work.
  virtual void estimate(const Snapshots& input, const ResultView& output, void* stream,
                        const std::stop_token& stop_token) = 0;
};

inline void throw_if_cancelled(const std::stop_token& stop_token) {
  if (stop_token.stop_requested()) throw CancelledError();
}

}  // namespace sparsedoa
