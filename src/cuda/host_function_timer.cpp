#include "cuda/host_function_timer.h"

#include <algorithm>
#include <ctime>

#include "cuda/call_lock.h"

namespace warpsan::cuda {
namespace {

constexpr int kCallsPerAllowance = 2000;
// A host that sleeps is likelier to be waiting than one that computes.
constexpr int kWeightOfSleep = 10;
constexpr int kGreatestShortening = 64;
// Many threads may be busy at once, as our own workers are for a moment after a launch.
constexpr std::chrono::milliseconds kMostPerPause(5);
// On a busy machine, a host that spins with `sched_yield` gets next to no processor time.
constexpr std::chrono::microseconds kLeastPerPause(50);

std::chrono::nanoseconds time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void HostFunctionTimer::count_call() {
  spent_ += kFirstAllowance / kCallsPerAllowance;
  has_simulated_ = true;
}

void HostFunctionTimer::count_pause(ThreadActivity host) {
  const Duration before = processor_time_;
  processor_time_ = time_on(CLOCK_PROCESS_CPUTIME_ID) - time_on(CLOCK_THREAD_CPUTIME_ID);
  if (host != ThreadActivity::kRunning) {
    spent_ += kWeightOfSleep * CallLock::kPause;
  } else if (!has_simulated_) {
    spent_ += std::clamp<Duration>(processor_time_ - before, kLeastPerPause, kMostPerPause);
  }
  has_simulated_ = false;
}

void HostFunctionTimer::count_access(u64 page) {
  if (pages_.insert(page).second) spent_ = {};
}

void HostFunctionTimer::restart() {
  pages_.clear();
  spent_ = {};
  has_simulated_ = true;
}

void HostFunctionTimer::restart_shorter() {
  allowance_ = std::max(allowance_ / 2, kFirstAllowance / kGreatestShortening);
  restart();
}

}  // namespace warpsan::cuda
