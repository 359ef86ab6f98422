// NVIDIA's driver, which is opened only when the program first calls it.
#pragma once

// Our own definitions of its entry points are exported.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <string>

#include "report/diagnostic.h"

namespace warpsan::gpu {

// The C library's, which hooks/lookup.cpp takes the place of.
using SymbolLookup = void*(void*, const char*);
SymbolLookup* system_dlsym();

// If the driver or the entry point is missing, this gives a function that fails.
void* find_in_driver(const char* name);

// Thrown when a launch cannot be screened or judged.
struct Obstacle {
  report::Gap gap;
};

// For the exception that is being handled.
report::Gap gap_for_exception();
report::Gap lack_of_device_memory();

// Null if the thread has none.
CUcontext present_context();

std::string name_of(CUresult result);
// Throws an Obstacle unless the call succeeded.
void require(CUresult result, const char* call);

}  // namespace warpsan::gpu

#define WARPSAN_QUOTED(name) #name
// The driver's own form of an entry point, under the name that its header gives it.
#define WARPSAN_REAL(name)                                                                  \
  ([] {                                                                                     \
    static void* const warpsan_real = ::warpsan::gpu::find_in_driver(WARPSAN_QUOTED(name)); \
    return reinterpret_cast<decltype(&(name))>(warpsan_real);                               \
  }())
#define WARPSAN_REQUIRE(name, ...) ::warpsan::gpu::require(WARPSAN_REAL(name)(__VA_ARGS__), #name)
