// The GPUs that warpsan can model.
#pragma once

#include <array>
#include <optional>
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
    {100, "B200", 148, 180, 2048, 32, 228},
    {120, "RTX 5090", 170, 32, 1536, 24, 100},
});

inline constexpr u32 kUsualDevice = 90;

// What code was compiled for. PTX ISA, ".target".
struct CodeTarget {
  u32 architecture = 0;
  char suffix = 0;  // 'a' for that architecture alone, 'f' for the rest of its family too

  bool runs_on(u32 device) const {
    if (suffix == 'a') return device == architecture;
    return device >= architecture && (suffix != 'f' || device / 10 == architecture / 10);
  }
};

// The usual device if it suits, or else the oldest that does.
template <typename Test>
std::optional<u32> first_device_that(const Test& suits) {
  if (suits(kUsualDevice)) return kUsualDevice;
  for (const KnownDevice& device : kKnownDevices) {
    if (suits(device.architecture)) return device.architecture;
  }
  return std::nullopt;
}

inline std::optional<u32> device_for(CodeTarget target) {
  return first_device_that([&](u32 device) { return target.runs_on(device); });
}

}  // namespace warpsan
