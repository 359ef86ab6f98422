// Lets a thread that has faulted execute that one instruction on a copy of its operand.
//
// The instruction is relocated to a page of ours, with one after it that faults again. So the program's page
// stays protected for its other threads, and a debugger's own single steps are left alone.
#pragma once

#include "host/faults.h"
#include "host/instruction.h"
#include "support/zeroed.h"

namespace warpsan::host {

// For one thread at a time.
class SingleStep {
 public:
  SingleStep();

  // The step takes place when the signal handler returns, with other signals blocked. Returns the room for
  // the operand, which the caller fills.
  u8* begin(const Instruction& instruction, ucontext_t& context);
  bool ends_with(const Fault& fault) const { return fault.code() == end_; }
  // Sends the thread back to its own code, and returns the operand.
  const u8* finish(ucontext_t& context);

 private:
  Zeroed<u8> pages_;  // one for the code, and one for the operand
  u8* operand_ = nullptr;
  std::atomic<u64> end_ = ~u64{0};
  u64 next_instruction_ = 0;
  u64 blocked_signals_ = 0;
};

}  // namespace warpsan::host
