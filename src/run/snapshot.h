// Takes a launch off one device, and puts it on another.
#pragma once

#include <list>

#include "machine/state.h"
#include "module/module.h"
#include "module/saved/saved_launch.h"
#include "order/operation.h"

namespace warpsan::run {

// Most launches are never saved, so this copies only what a launch can change.
class LaunchSnapshot {
 public:
  // Just before the launch starts. Throws std::bad_alloc, as does the next.
  LaunchSnapshot(machine::Device& device, const order::Operation& operation,
                 const module::LaunchRequest& request);

  const module::SavedLaunch& whole();

 private:
  const machine::GlobalMemory& memory_;
  const module::Module& module_;
  u64 first_new_address_;
  module::SavedLaunch launch_;
};

// The device is new, and has the settings that the launch is to run under. The module goes into `modules`.
tl::expected<module::LaunchRequest, report::Gap> restore_launch(const module::SavedLaunch& launch,
                                                                machine::Device& device,
                                                                std::list<module::Module>& modules);

}  // namespace warpsan::run
