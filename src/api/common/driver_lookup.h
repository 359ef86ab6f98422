// Finds a driver call by name, for `cuGetProcAddress` and `cudaGetDriverEntryPoint`.
#pragma once

#include <string>

namespace warpsan::api {

// The form that a program built for this CUDA version expects; null if there is none.
void* find_driver_call(const std::string& name, int version, bool is_per_thread);
// Whether anything has looked up how to launch a kernel, as each of NVIDIA's runtimes does when it starts.
bool has_looked_up_launching();

}  // namespace warpsan::api
