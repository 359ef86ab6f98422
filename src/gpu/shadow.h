// The screen's memory in one context, and the runs of twins that fill it.
//
// It describes one launch at a time, the latest. That is why each launch is waited for.
#pragma once

#include <optional>
#include <vector>

#include "gpu/kernel.h"
#include "gpu/launch.h"

namespace warpsan::gpu {

struct Outcome {
  enum class End : u8 {
    kFinished,
    kRefused,  // it never started
    kFailed,
    kFrozen,  // it is still there, in a wait that no instruction can leave
  };

  End end = End::kFinished;
  CUresult result = CUDA_SUCCESS;
  screen::Evidence evidence;
  std::vector<u32> marks;  // in order

  bool suspects(u32 suspicions) const { return (evidence.suspicions & suspicions) != 0; }
};

// A further run of a launch, for `--provoke`.
struct Rerun {
  u32 seed = 0;  // 0 for no delays
  std::vector<u32> sites;
};

class Shadow {
 public:
  Shadow(const DeviceFacts& device, const Allocations& allocations, u32 stuck_seconds);

  // From now on, an address outside all allocations is taken on trust.
  void allow_strays() { screen_.allows_strays = 1; }
  bool allows_strays() const { return screen_.allows_strays != 0; }

  Outcome run(const Launch& launch, const Kernel& kernel, const Fit& fit, const Rerun* rerun = nullptr);

  // Takes back what the latest run wrote; or, the next time, restores it.
  void swap_versions();
  // Equal for runs that changed the same words to the same values.
  u64 digest_changes();
  std::vector<screen::Range> touched_pages();
  void download(void* bytes, u64 address, u64 size);

  bool holds(u64 address) const;
  // Gives the context a sticky error, as a kernel that had to be stopped would.
  void fail(CUstream stream);
  // For when the program needs the memory. Says whether there was any.
  bool release_memory();

 private:
  void provide_pages(const screen::Traits& traits, CUstream stream);
  void provide_seats(const engine::LaunchShape& shape, const Kernel& kernel, const Fit& fit, CUstream stream);
  void list_allocations(CUstream stream);
  void next_epoch(CUstream stream);
  void wait(CUstream stream, Outcome& outcome);
  void collect(const Kernel& kernel, Outcome& outcome);
  void run_on_pages(CUfunction function, u64 further_argument);

  DeviceFacts device_;
  const Allocations& allocations_;
  u32 stuck_seconds_;
  Owned<CUstream> stream_;  // for our own work, which goes on beside a frozen kernel
  Owned<CUmodule> helpers_;
  CUfunction swap_versions_;
  Owned<u32*> alarm_;
  DeviceBuffer evidence_;
  DeviceBuffer ranges_;
  u64 listed_version_ = 0;
  DeviceBuffer pages_;
  u64 slots_asked_for_ = 0;
  DeviceBuffer seats_;
  DeviceBuffer shared_cells_;
  screen::Screen screen_;
};

}  // namespace warpsan::gpu
