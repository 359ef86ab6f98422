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

SourceLocation host_site(const HostStack& stack, std::string label);

}  // namespace warpsan::source
