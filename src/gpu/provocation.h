// `--provoke`: reruns a launch on the GPU with delays before the accesses of its races.
#pragma once

#include "gpu/cpu_replay.h"
#include "gpu/reporter.h"

namespace warpsan::gpu {

// Memory is as it was before the launch. Afterwards it holds a changed result, if one could be had again, and
// else that of a run with no delays. Gives the outcome of the last run.
Outcome provoke(const ScreenedLaunch& screened, RunOptions options, const ReplayResult& replayed,
                Shadow& shadow, Reporter& reporter);

}  // namespace warpsan::gpu
