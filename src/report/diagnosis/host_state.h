// What the host program is doing while the device can get no further.
#pragma once

#include <string>
#include <vector>

#include "source/host_stack.h"
#include "support/integers.h"

namespace warpsan::report {

struct HostState {
  struct Call {
    std::string name;  // empty for the end of the process
    source::HostStack stack;
    bool is_query = false;  // the host keeps making it, and is not blocked in it
  };

  struct Thread {
    int id = 0;
    std::string name;
    bool is_main = false;
  };

  // Who could still end the wait.
  struct Wakers {
    bool threads = false;
    bool signal_handler = false;
    bool other_process = false;

    bool any() const { return threads || signal_handler || other_process; }
  };

  std::vector<Call> calls;
  bool is_outside_calls = false;  // so warpsan ends the process
  // These are set only where the device waits, or has waited, for the host's time limit.
  Wakers wakers;
  std::vector<Thread> live_threads;
  u32 seconds = 0;
};

}  // namespace warpsan::report
