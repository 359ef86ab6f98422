// Where in the host program a CUDA call was made.
#pragma once

#include <functional>
#include <string>

#include "source/location.h"

namespace warpsan::source {

// Captured cheaply at a call, and turned into names and lines only for a report. May be empty.
using HostStack = std::function<Stack()>;

// Records return addresses only; debug information is read when the result is called. The frames of this
// library and of the C library's start-up code are left out.
HostStack capture_host_stack();

struct CodeSite {
  u64 id = 0;  // equal for equal stacks, and never 0
  HostStack stack;
};

// In a signal handler, give the address of the instruction that was interrupted, and the stack begins there.
CodeSite capture_code_site(u64 interrupted = 0);

SourceLocation host_site(const HostStack& stack, std::string label);

}  // namespace warpsan::source
