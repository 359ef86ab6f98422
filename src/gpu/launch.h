// A launch as the program asked for it, in whichever way.
#pragma once

#include <functional>
#include <span>

#include "gpu/real_driver.h"
#include "module/function.h"

namespace warpsan::gpu {

struct Launch {
  CUlaunchConfig config{};
  CUfunction function = nullptr;
  void** arguments = nullptr;
  void** extra = nullptr;
  bool is_in_graph = false;
  std::function<CUresult()> run_unchecked;

  CUstream stream() const { return config.hStream; }

  module::LaunchShape shape() const {
    module::LaunchShape shape{.grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                              .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                              .dynamic_shared_bytes = config.sharedMemBytes};
    for (const auto& [id, padding, value] : std::span(config.attrs, config.numAttrs)) {
      if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) shape.cooperative = value.cooperative != 0;
      if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value.clusterDim.x != 0)
        shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    }
    return shape;
  }
};

}  // namespace warpsan::gpu
