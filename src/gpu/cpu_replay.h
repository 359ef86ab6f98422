// Replays a launch of the GPU on the CPU machine, which gives the verdict on it. The checkpoint is the
// device's memory as it is now, at the GPU's own addresses.
//
// Invariant: the launch has not run on the GPU, or its writes have been taken back.
//
// The GPU does not say which bytes are unwritten, so all count as defined and a replay misses uninitialised
// reads of global memory. It has no host, no other stream and no heap; Screening makes a gap of a finding
// that might be due to that.
#pragma once

#include <set>

#include "gpu/shadow.h"

namespace warpsan::run {
class Replay;
}  // namespace warpsan::run

namespace warpsan::gpu {

struct ReplayResult {
  enum class End : u8 { kFinished, kStuck, kTrapped, kAbandoned, kOutOfTime, kNotReplayed };

  End end = End::kFinished;
  std::vector<report::Finding> findings;
  std::vector<report::Gap> gaps;
  // Of a stuck launch.
  bool polls_host_memory = false;
  bool polls_global_memory = false;

  bool has(report::Kind kind) const;
  bool has_error(std::optional<report::Kind> kind = std::nullopt) const;
};

struct ScreenedLaunch {
  const Launch& launch;
  const Kernel& kernel;
  const LaunchPlan& plan;
};

class CpuReplay {
 public:
  // The sink gets progress and saved launches only.
  CpuReplay(const ScreenedLaunch& screened, const Settings& settings, const DeviceFacts& device,
            Allocations& allocations, Shadow& shadow, report::Sink& sink);

  // `outcome` is that of a run whose writes have been taken back, or null if there has been none.
  ReplayResult replay(const Outcome* outcome);

 private:
  using Objects = std::set<const Object*>;

  Objects objects_concerned(bool has_run);
  ReplayResult result_of(const run::Replay& replay, bool is_late) const;
  ReplayResult run_once(const Objects& objects, const std::vector<u64>& blocks);
  ReplayResult run_with_enough_memory(const std::vector<u64>& blocks, const Outcome* outcome);
  void rebuild(const Objects& objects, machine::GlobalMemory& memory);
  void translate_tensor_maps(std::span<u8> bytes, Objects* targets) const;

  ScreenedLaunch screened_;
  Settings settings_;
  Allocations& allocations_;
  Shadow& shadow_;
  report::Sink& sink_;
  module::LaunchRequest request_;
  order::HostStack host_stack_;
  Objects objects_;
};

}  // namespace warpsan::gpu
