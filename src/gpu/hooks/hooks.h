// The driver's entry points that a screened program calls through us. Each calls the driver's own.
#pragma once

#include "gpu/session.h"

// For the forms that the driver's header declares only under other settings.
#define WARPSAN_HOOK extern "C" [[gnu::visibility("default")]] CUresult

namespace warpsan::gpu {

// Runs `note` on the session if the call succeeded.
template <typename Note>
CUresult after(CUresult result, const Note& note) {
  if (result == CUDA_SUCCESS) note(*Session::Access());
  return result;
}

}  // namespace warpsan::gpu
