// How the blocks of a kernel can synchronise through global memory, as far as its instructions show.
#pragma once

#include "lower/program.h"

namespace warpsan::lower {

// An instruction counts if it may touch global memory, even if it never runs.
struct SyncTraits {
  explicit SyncTraits(const Program& program);

  bool has_strong_loads = false;
  bool has_strong_writes = false;  // stores or atomics
  bool releases = false;           // at the device's scope, by a fence or an access
};

}  // namespace warpsan::lower
