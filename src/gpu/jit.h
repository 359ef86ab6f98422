// Compiles PTX with the driver, and keeps the machine code on disk.
#pragma once

#include <string>

#include "gpu/resources.h"

namespace warpsan::gpu {

inline constexpr u32 kMostRegisters = 255;

// For the present context, whose device has this architecture.
Owned<CUmodule> load_ptx(const std::string& ptx, u32 architecture, u32 most_registers);

}  // namespace warpsan::gpu
