// Converts between a checkpoint and a saved launch, which is its form in a file.
#pragma once

#include <list>

#include "module/module.h"
#include "module/saved/saved_launch.h"
#include "run/checkpoint.h"

namespace warpsan::run {

// `memory` is that of the device which the checkpoint was taken from. It supplies the freed objects, which
// reports may name. Throws std::bad_alloc.
module::SavedLaunch save_checkpoint(const Checkpoint& checkpoint, const machine::GlobalMemory& memory);

// For a launch that is to run under these settings. Its module goes into `modules`.
tl::expected<std::unique_ptr<Checkpoint>, report::Gap> load_checkpoint(const module::SavedLaunch& saved,
                                                                       const Settings& settings,
                                                                       std::list<module::Module>& modules);

}  // namespace warpsan::run
