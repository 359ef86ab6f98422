// The screen's memory in one context, and the runs of instrumented kernels that fill it.
//
// Invariant: it describes one launch, the latest, which is why each launch is waited for. It has the old
// bytes of every granule that the launch's checked instructions wrote, so those writes can be taken back.
#pragma once

#include <chrono>
#include <vector>

#include "gpu/kernel.h"
#include "gpu/launch.h"

namespace warpsan::gpu {

struct Outcome {
  enum class End : u8 {
    kFinished,
    kRefused,  // it never started
    kBlocked,  // it has not started, behind other work
    kFailed,
    kFrozen,  // it is still there, in a wait that no instruction can leave
  };

  End end = End::kFinished;
  CUresult result = CUDA_SUCCESS;
  screen::Evidence evidence;
  std::vector<u32> marks;  // in order

  bool suspects(u32 suspicions) const { return (evidence.suspicions & suspicions) != 0; }
  bool has_hung() const { return end == End::kFrozen || suspects(screen::kStuck); }
};

// How an instrumented kernel is to run.
struct RunOptions {
  u32 stuck_seconds = 0;
  bool allows_strays = false;
  // For `--provoke`.
  bool is_rerun = false;
  u32 delay_seed = 0;  // 0 for no delays
  std::vector<u32> delayed_sites;
};

// How long other work may keep a launch from starting. It may be waiting for the host, which waits for us.
inline constexpr std::chrono::seconds kLongestQueue(60);

// Says whether the stream's work ended within that time.
bool drain(CUstream stream);

class Shadow {
 public:
  Shadow(const DeviceFacts& device, const Allocations& allocations);

  Outcome run(const Launch& launch, const Kernel& kernel, const LaunchPlan& plan, const RunOptions& options);
  // Grows when an instrumented kernel is launched or its writes are restored, and falls when they are taken
  // back.
  u64 runs_in_effect() const { return runs_in_effect_; }

  // These take back what the latest run wrote, and restore it, unless that has been done.
  void undo();
  void redo();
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
  void provide_shadow_slots(const module::LaunchShape& shape, const Kernel& kernel, const LaunchPlan& plan,
                            CUstream stream);
  void list_allocations(CUstream stream);
  void next_epoch(CUstream stream);
  void wait(CUstream stream, u32 stuck_seconds, Outcome& outcome);
  void collect(const Kernel& kernel, Outcome& outcome);
  void run_on_pages(CUfunction function, u64 further_argument);

  DeviceFacts device_;
  const Allocations& allocations_;
  Owned<CUstream> stream_;  // for our own work, which goes on beside a frozen kernel
  Owned<CUmodule> helpers_;
  CUfunction swap_versions_;
  Owned<u32*> alarm_;
  DeviceBuffer evidence_;
  DeviceBuffer heap_;
  DeviceBuffer ranges_;
  u64 listed_version_ = 0;
  DeviceBuffer pages_;
  u64 slots_asked_for_ = 0;
  DeviceBuffer shadow_slots_;
  DeviceBuffer shared_cells_;
  screen::Screen screen_;
  u64 runs_in_effect_ = 0;
  bool is_undone_ = false;
};

}  // namespace warpsan::gpu
