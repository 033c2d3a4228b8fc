#pragma once

#include <stop_token>

namespace sparsedoa::cli {

/// After this call, Ctrl-C, SIGTERM, SIGHUP or a closed pipe removes temporary output files, and
/// then terminates the process as it otherwise would.
void install_signal_handlers();

/// For a command with state to save: the next signal only requests a stop on the returned token,
/// and is raised again by `raise_deferred_signal`. A second signal terminates immediately. Do not
/// register a `std::stop_callback` on the token, since it would run in the signal handler.
std::stop_token defer_next_signal();
void raise_deferred_signal();

}  // namespace sparsedoa::cli
