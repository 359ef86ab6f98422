// Takes a launch off one device, and puts it on another.
#pragma once

#include <list>

#include "engine/module.h"
#include "engine/saved/saved_launch.h"
#include "machine/state.h"

namespace warpsan::engine {

// Most launches are never saved, so this copies only what a launch can change.
class LaunchSnapshot {
 public:
  // Just before the launch starts. Throws std::bad_alloc, as does the next.
  LaunchSnapshot(machine::Device& device, const order::Operation& operation, const LaunchRequest& request);

  const SavedLaunch& whole();

 private:
  const machine::GlobalMemory& memory_;
  const Module& module_;
  u64 first_new_address_;
  SavedLaunch launch_;
};

// The device is new, and has the settings that the launch is to run under. The module goes into `modules`.
tl::expected<LaunchRequest, report::Gap> restore_launch(const SavedLaunch& launch, machine::Device& device,
                                                        std::list<Module>& modules);

}  // namespace warpsan::engine
