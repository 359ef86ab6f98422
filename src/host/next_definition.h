// For a function of the C library that warpsan defines too: the definition that ours hides.
#pragma once

#include <dlfcn.h>

#define WARPSAN_NEXT(name)                                                                  \
  ([] {                                                                                     \
    static const auto kNext = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name)); \
    return kNext;                                                                           \
  }())
