#include "host/cli/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "host/io/output_file.hpp"

namespace sparsedoa::cli {
namespace {

std::atomic<bool> is_deferring = false;
std::atomic<int> deferred_signal = 0;
std::stop_source stop_source;

void handle_signal(int signal) {
  if (is_deferring.exchange(false)) {
    deferred_signal = signal;
    stop_source.request_stop();  // Only atomic operations, as it has no callbacks.
    return;
  }
  io::remove_temporary_outputs();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void install_signal_handlers() {
  // SIGBUS occurs when another program truncates a mapped input.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGQUIT, SIGBUS}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_handler = handle_signal;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then fails the write, as a full disk does.
}

std::stop_token defer_next_signal() {
  is_deferring = true;
  return stop_source.get_token();
}

void raise_deferred_signal() {
  is_deferring = false;
  if (deferred_signal != 0) handle_signal(deferred_signal);
}

}  // namespace sparsedoa::cli
