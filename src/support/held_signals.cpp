#include "support/held_signals.h"

#include <pthread.h>

#include <ctime>
#include <utility>

namespace warpsan {
namespace {

// Processor time, so that a busy machine does not change how far a launch gets before a handler runs.
constexpr long kLongestHoldMs = 1000;
constexpr long kMsBetweenLooks = 50;

thread_local HeldSignals* innermost_hold = nullptr;
thread_local int admissions = 0;

long milliseconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

void hold(sigset_t* mask_before) {
  static const sigset_t held = [] {
    sigset_t signals;
    sigfillset(&signals);
    for (int signal = 1; signal < NSIG; ++signal) {
      if (is_synchronous_signal(signal)) sigdelset(&signals, signal);
    }
    // Job control and profilers should not have to wait.
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGPROF}) sigdelset(&signals, signal);
    return signals;
  }();
  pthread_sigmask(SIG_BLOCK, &held, mask_before);
}

}  // namespace

bool is_synchronous_signal(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGTRAP ||
         signal == SIGSYS || signal == SIGABRT || signal == SIGPIPE || signal == SIGXFSZ;
}

HeldSignals::HeldSignals() : outer_(innermost_hold) {
  hold(&program_mask_);
  innermost_hold = this;
}

HeldSignals::~HeldSignals() {
  innermost_hold = outer_;
  pthread_sigmask(SIG_SETMASK, &program_mask_, nullptr);
}

void HeldSignals::admit_if_overdue() {
  HeldSignals* const held = innermost_hold;
  if (held == nullptr) return;
  const long now = milliseconds_on(CLOCK_MONOTONIC_COARSE);
  if (now < held->next_look_ms_) return;
  const bool is_first_look = held->next_look_ms_ == 0;
  held->next_look_ms_ = now + kMsBetweenLooks;
  if (is_first_look) return;  // most calls end before the next, and so are spared a system call

  const long busy = milliseconds_on(CLOCK_THREAD_CPUTIME_ID);
  if (held->busy_since_ms_ < 0) held->busy_since_ms_ = busy;
  if (busy - held->busy_since_ms_ < kLongestHoldMs) return;
  const AdmittedSignals for_a_moment;
}

AdmittedSignals::AdmittedSignals() : held_(std::exchange(innermost_hold, nullptr)) {
  ++admissions;
  if (held_ != nullptr) pthread_sigmask(SIG_SETMASK, &held_->program_mask_, nullptr);
}

AdmittedSignals::~AdmittedSignals() {
  if (held_ != nullptr) hold(nullptr);
  --admissions;
  innermost_hold = held_;
}

bool AdmittedSignals::are_admitted() { return admissions > 0; }

}  // namespace warpsan
