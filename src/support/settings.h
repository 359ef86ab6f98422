// What the user chose for a run. The `warpsan` command hands it to each checked process.
#pragma once

#include <string>
#include <vector>

#include "support/integers.h"
#include "support/vector_target.h"

namespace warpsan {

enum class Model : u8 {
  kIts,       // independent thread scheduling, from Volta on
  kLockstep,  // the reconvergence stack of older GPUs
};

inline constexpr u32 kMostMultiprocessors = 1024;
inline constexpr u64 kMostDeviceMemory = u64{1} << 43;
inline constexpr u32 kMostSeconds = 1'000'000;
inline constexpr u64 kMostSchedules = 1'000'000'000;

// Which launches are checked. See launch_filter.h.
struct Selection {
  std::vector<std::string> kernels;  // any one will do; none means all
  std::vector<std::string> excluded_kernels;
  u64 skip = 0;   // of the launches that those leave
  u64 count = 0;  // 0 for no limit

  bool operator==(const Selection&) const = default;
};

// `--gpu`.
struct GpuSettings {
  bool is_on = false;
  bool provokes = false;
  u32 stuck_seconds = 4;   // for which a launch may get nowhere
  u32 judge_seconds = 60;  // for each suspect
};

struct Settings {
  Model model = Model::kIts;
  bool is_model_chosen = false;  // else it follows each kernel's PTX
  u32 architecture = 90;         // one of kKnownDevices
  u32 multiprocessors = 0;       // for these two, 0 keeps that device's own
  u64 memory_bytes = 0;
  bool strict = false;
  bool has_checks = true;
  bool saves_launch = false;
  Selection selection;
  GpuSettings gpu;
  u64 seed = 0;
  u64 schedules = 0;            // further ones for each launch
  bool auto_schedules = false;  // in place of those, a few within a budget
  u32 shard = 1;                // of `shards`, counted from 1
  u32 shards = 1;
  std::string replay;            // a token, or empty
  bool walks_at_random = false;  // in every schedule, for comparison with the usual strategy
  // Warp-instructions that a launch may run without any thread ending.
  u64 max_steps = 2'000'000'000;
  // For which a stuck kernel waits for host code that might still free it.
  u32 host_timeout_seconds = 60;
  u32 jobs = 1;               // host threads
  bool shares_cores = false;  // it uses fewer while other checked processes are running kernels
  // A launch with fewer blocks gains too little from running them side by side.
  u32 fewest_parallel_blocks = 8;
  VectorTarget vector_target = best_vector_target();

  bool explores() const { return auto_schedules || schedules != 0 || !replay.empty(); }
  // Even a new GPU runs PTX for a target before Volta as that would.
  bool runs_in_lockstep(u32 ptx_target) const {
    return model == Model::kLockstep || (!is_model_chosen && ptx_target < 70);
  }
};

}  // namespace warpsan
