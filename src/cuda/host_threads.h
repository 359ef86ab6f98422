// The threads of the host program, and who else can write its memory, as /proc shows them.
//
// A thread is *idle* if it sleeps with no deadline and only another thread or a signal can wake it: it is
// joining a thread, say, or waiting in a pool. Any other is *live*, also one that waits for input. What
// cannot be read counts as live, so a doubt delays a verdict and never makes one.
#pragma once

#include <sys/types.h>

#include <set>
#include <span>
#include <vector>

#include "report/diagnosis/host_state.h"

namespace warpsan::cuda {

pid_t current_thread();

enum class ThreadActivity : u8 {
  kIdle,
  kSleeping,  // but it may wake by itself
  kRunning,
};

// That of the busiest thread that is not among these. If it is kIdle, all were idle at one instant.
ThreadActivity activity_of_threads(const std::set<pid_t>& except);
std::vector<report::HostState::Thread> live_threads(const std::set<pid_t>& except);

// Whether any of the addresses lies in a mapping that other processes may have too.
bool is_shared_between_processes(std::span<const void* const> addresses);

}  // namespace warpsan::cuda
