// Decides when a host function that no CUDA call waits for has been held back long enough.
//
// The program may be waiting for it by means of its own: a flag that it polls, or a timed wait. That cannot
// be told from other work, so the function runs once the host has slept, computed or made calls for a while.
// The simulator's own time does not count, and time in which the host has no processor counts little. A
// program that keeps using up the allowance gets a shorter one.
//
// A function that runs too early can hide a race, since the host then knows what came before it. One that
// runs too late costs only time.
#pragma once

#include <chrono>
#include <set>

#include "cuda/host_threads.h"

namespace warpsan::cuda {

class HostFunctionTimer {
 public:
  void count_call();
  // For the thread that watches, after each of its pauses.
  void count_pause(ThreadActivity host);
  // For an access that has been trapped. A host that moves on to another page is working, and not waiting.
  void count_access(u64 page);
  bool has_expired() const { return spent_ >= allowance_; }

  void restart();
  void restart_shorter();

 private:
  using Duration = std::chrono::nanoseconds;

  static constexpr Duration kFirstAllowance = std::chrono::milliseconds(500);

  Duration allowance_ = kFirstAllowance;
  Duration spent_{};
  Duration processor_time_{};  // of the other threads, at the last pause
  bool has_simulated_ = true;  // since then, so that their time was not all the program's
  std::set<u64> pages_;        // that have been counted since the last restart
};

}  // namespace warpsan::cuda
