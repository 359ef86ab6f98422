// What a kernel takes, and a launch of it that the device has accepted.
#pragma once

#include <optional>
#include <vector>

#include "support/dim3.h"

namespace warpsan::module {

class Kernel;

struct KernelSignature {
  struct Parameter {
    u32 offset = 0;
    u32 size = 0;
  };

  std::vector<Parameter> parameters;
  u32 parameter_bytes = 0;
  u32 static_shared_bytes = 0;
  u32 local_bytes = 0;
  u32 ptx_target = 0;
  std::optional<u32> max_threads;
  std::optional<u32> required_threads;
  std::optional<Dim3> required_cluster;
  std::optional<u32> max_cluster_blocks;
  bool needs_cluster = false;
};

struct LaunchRequest {
  const Kernel* kernel = nullptr;
  Dim3 grid;
  Dim3 block;
  u32 dynamic_shared_bytes = 0;
  bool cooperative = false;
  std::vector<u8> parameters;  // laid out as the signature says
  std::optional<Dim3> cluster;
  std::vector<u64> chosen_blocks;  // none for all
};

}  // namespace warpsan::module
