// The way from what a program says about its pools to the device.
#pragma once

#include <functional>

#include "run/pools.h"

namespace warpsan::api {

// `call` is the function that the program called. The body may not run: see cuda::Process::annotate.
void declare(const char* call, const std::function<void(run::Pools&, const run::Declaration&)>& body);

inline u64 address_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }

}  // namespace warpsan::api
