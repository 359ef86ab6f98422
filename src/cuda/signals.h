// The program's signals. A launch says where its warps are before SIGINT or SIGTERM ends the process.
#pragma once

#include <atomic>

namespace warpsan::cuda {

// Takes over those of the two signals that the program has left at their defaults. One that comes during a
// CUDA call then sets the flag, and is raised again when the call returns. At any other time it acts at once.
void defer_signals(std::atomic<bool>& interruption);
// For a wait that no launch's end will bring back.
void raise_deferred_signal();
// Stops the launch that is running, and all later ones, as those signals do.
void interrupt_launches();

// Whether the program handles a signal that can come while all its threads wait.
bool has_signal_handlers();
// Whether this thread is inside a call of `exit` that a signal handler has made. It walks the stack.
bool is_exiting_from_signal_handler();

class CallInProgress {
 public:
  CallInProgress();
  ~CallInProgress();
  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;
};

}  // namespace warpsan::cuda
