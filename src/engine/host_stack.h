// Where in the host program a CUDA call was made.
#pragma once

#include <string>

#include "check/operation.h"
#include "diag/diagnostic.h"

namespace warpsan::engine {

// Records return addresses only; debug information is read when the result is called. The frames of this
// library and of the C library's start-up code are left out.
check::HostStack capture_host_stack();

diag::Site host_site(const check::HostStack& stack, std::string label);

}  // namespace warpsan::engine
