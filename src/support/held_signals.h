// Keeps the program's signal handlers from running in the middle of a CUDA call.
//
// A handler may call `exit`, which then needs the simulator in a state that it can report from. So a thread
// blocks the asynchronous signals while it is in a call, and admits them where that holds: when the call
// pauses or returns, and between the slices of a kernel that has been running for a while.
#pragma once

#include <csignal>

namespace warpsan {

// Whether the signal is one that an instruction or a call of the thread itself raises.
bool is_synchronous_signal(int signal);

// Threads that start meanwhile keep the signals blocked for good.
class HeldSignals {
 public:
  HeldSignals();
  ~HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  // For code that may run for long. It is cheap, and does nothing on a thread that holds none.
  static void admit_if_overdue();

 private:
  friend class AdmittedSignals;

  sigset_t program_mask_{};
  HeldSignals* outer_;
  long next_look_ms_ = 0;
  long busy_since_ms_ = -1;  // of the thread's processor time
};

// Lifts this thread's HeldSignals, if it has one.
class AdmittedSignals {
 public:
  AdmittedSignals();
  ~AdmittedSignals();
  AdmittedSignals(const AdmittedSignals&) = delete;
  AdmittedSignals& operator=(const AdmittedSignals&) = delete;

  // Whether this thread is within one, as a handler that it has admitted is.
  static bool are_admitted();

 private:
  HeldSignals* held_;
};

}  // namespace warpsan
