// What the user chose for a run. The `warpsan` command hands it to each checked process.
#pragma once

#include "support/integers.h"
#include "support/vector_target.h"

namespace warpsan {

enum class Model : u8 {
  kIts,       // independent thread scheduling, from Volta on
  kLockstep,  // the reconvergence stack of older GPUs
};

struct Settings {
  Model model = Model::kIts;
  bool strict = false;
  u64 seed = 0;
  // Warp-instructions that a launch may run without any thread ending.
  u64 max_steps = 2'000'000'000;
  VectorTarget vector_target = best_vector_target();
};

}  // namespace warpsan
