#include "cuda/signals.h"

#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <csignal>
#include <cstdlib>

#include "support/held_signals.h"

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

void interrupt_launches() {
  if (interruption_flag != nullptr) *interruption_flag = true;
}

bool has_signal_handlers() {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    if (is_synchronous_signal(signal) || sigaction(signal, nullptr, &action) != 0) continue;
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN && action.sa_handler != defer)
      return true;
  }
  return false;
}

bool is_exiting_from_signal_handler() {
  struct Walk {
    bool has_passed_exit = false;
    bool has_found_handler = false;
  } walk;
  const auto visit = [](_Unwind_Context* frame, void* state) {
    auto& [has_passed_exit, has_found_handler] = *static_cast<Walk*>(state);
    int was_interrupted = 0;
    _Unwind_GetIPInfo(frame, &was_interrupted);
    has_found_handler = has_passed_exit && was_interrupted != 0;
    has_passed_exit |= _Unwind_GetRegionStart(frame) == reinterpret_cast<_Unwind_Ptr>(&std::exit);
    return has_found_handler ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &walk);
  return walk.has_found_handler;
}

CallInProgress::CallInProgress() { ++calls_in_progress; }

CallInProgress::~CallInProgress() {
  --calls_in_progress;
  raise_deferred_signal();
}

}  // namespace warpsan::cuda
