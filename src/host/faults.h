// Catches SIGSEGV ahead of the program, which keeps its own handler for every fault that is not ours.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <functional>

#include "support/integers.h"

namespace warpsan::host {

struct Fault {
  u64 address = 0;
  bool writes = false;
  bool is_protection = false;  // the page is mapped, but forbids the access
  ucontext_t& context;

  u64 code() const { return context.uc_mcontext.gregs[REG_RIP]; }
};

// Returns false if the fault is the program's own.
using FaultHandler = bool(const Fault& fault);

// Once in a process.
void catch_faults(FaultHandler* handler);

// What the program's calls of `sigaction` do. Linux kills a thread that faults with SIGSEGV blocked, so the
// signal is left out of every mask.
int change_action(int signal, const struct sigaction* action, struct sigaction* old);

// For a handler that needs more room than the program's signal stack may have. One thread at a time.
void run_on_large_stack(const std::function<void()>& body);

}  // namespace warpsan::host
