// Where in the host program a CUDA call was made.
#pragma once

#include <string>

#include "order/operation.h"
#include "report/diagnostic.h"

namespace warpsan::engine {

// Records return addresses only; debug information is read when the result is called. The frames of this
// library and of the C library's start-up code are left out.
order::HostStack capture_host_stack();

source::SourceLocation host_site(const order::HostStack& stack, std::string label);

}  // namespace warpsan::engine
