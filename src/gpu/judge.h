// Runs a launch of the GPU on the CPU machine, from the device's memory as it is now and at its addresses.
#pragma once

#include <set>

#include "gpu/shadow.h"

namespace warpsan::gpu {

struct Judgement {
  enum class End : u8 { kFinished, kStuck, kTrapped, kAbandoned, kOutOfTime, kNotHeard };

  End end = End::kFinished;
  std::vector<report::Finding> findings;
  std::vector<report::Gap> gaps;
  // Of a stuck launch.
  bool polls_host_memory = false;
  bool polls_global_memory = false;

  bool has(report::Kind kind) const;
  bool has_error(std::optional<report::Kind> kind = std::nullopt) const;
};

class Judge {
 public:
  struct Case {
    const Launch& launch;
    const Kernel& kernel;
    const Fit& fit;
  };

  // The sink gets saved launches only.
  Judge(const Case& matter, const Settings& settings, const DeviceFacts& device, Allocations& allocations,
        Shadow& shadow, report::Sink& sink);

  // `outcome` is that of a run whose writes have been taken back, or null if there has been none.
  Judgement hear(const Outcome* outcome);

 private:
  using Objects = std::set<const Object*>;

  Objects objects_concerned(bool has_run);
  Judgement run(const Objects& objects, const std::vector<u64>& blocks);
  Judgement run_with_enough_memory(const std::vector<u64>& blocks, const Outcome* outcome);
  void rebuild(const Objects& objects, machine::GlobalMemory& memory);
  void translate_tensor_maps(std::span<u8> bytes, Objects* targets) const;

  Case case_;
  Settings settings_;
  Allocations& allocations_;
  Shadow& shadow_;
  report::Sink& sink_;
  module::LaunchRequest request_;
  order::HostStack host_stack_;
  Objects objects_;
};

}  // namespace warpsan::gpu
