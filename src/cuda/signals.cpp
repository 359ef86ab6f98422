#include "cuda/signals.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>

namespace warpsan::cuda {
namespace {

std::atomic<bool>* interruption_flag = nullptr;
std::atomic<int> calls_in_progress = 0;
std::atomic<int> deferred_signal = 0;

void defer(int signal) {
  deferred_signal = signal;
  if (calls_in_progress == 0) return raise_deferred_signal();
  *interruption_flag = true;
}

}  // namespace

void defer_signals(std::atomic<bool>& interruption) {
  interruption_flag = &interruption;
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_DFL) std::signal(signal, defer);
  }
  pthread_atfork(nullptr, nullptr, [] { calls_in_progress = 0; });
}

void raise_deferred_signal() {
  if (const int signal = deferred_signal; signal != 0) {
    std::signal(signal, SIG_DFL);
    kill(getpid(), signal);
  }
}

CallInProgress::CallInProgress() { ++calls_in_progress; }

CallInProgress::~CallInProgress() {
  --calls_in_progress;
  raise_deferred_signal();
}

}  // namespace warpsan::cuda
