// The GPUs that warpsan can model.
#pragma once

#include <array>
#include <string_view>

#include "support/integers.h"

namespace warpsan {

// CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
struct KnownDevice {
  u32 architecture;
  std::string_view name;
  u32 multiprocessors;
  u32 gigabytes;
  // For each multiprocessor.
  u32 threads;
  u32 blocks;
  u32 shared_kilobytes;
};

inline constexpr auto kKnownDevices = std::to_array<KnownDevice>({
    {75, "T4", 40, 16, 1024, 16, 64},
    {80, "A100", 108, 40, 2048, 32, 164},
    {86, "A10", 72, 24, 1536, 16, 100},
    {89, "L4", 58, 24, 1536, 24, 100},
    {90, "H100", 132, 80, 2048, 32, 228},
});

}  // namespace warpsan
