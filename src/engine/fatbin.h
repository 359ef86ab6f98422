// Takes the PTX out of the container in which nvcc embeds device code.
#pragma once

#include <span>
#include <string>

#include "support/integers.h"
#include "support/result.h"

namespace warpsan::engine {

struct EmbeddedPtx {
  std::string text;
  u32 architecture = 0;
  std::string source;  // the file that it was compiled from; empty without line information
};

// The bytes of the fatbin behind the wrapper that a program registers.
Result<std::span<const u8>> unwrap_fatbin(const void* wrapper);

// The newest PTX that a device of this architecture can run.
Result<EmbeddedPtx> extract_ptx(std::span<const u8> fatbin, u32 architecture);

}  // namespace warpsan::engine
