#pragma once

#include <string_view>

#include "ptx/syntax.h"
#include "support/result.h"

namespace warpsan::ptx {

// A library's module has hundreds of kernels, of which a run launches few.
enum class Kernels : u8 { kAtOnce, kWhenNeeded };

// Stops at the first error, which carries its line and column. Any opcode and modifier is accepted here.
Result<Module> parse(std::string_view text, Kernels kernels = Kernels::kAtOnce);

// Reads a kernel's body unless that has been done. Its text must still be where it was.
Result<void> read_body(Module& module, Function& kernel);

// Such a call may reach any function whose address some kernel takes, so then all kernels have to be read.
bool has_indirect_calls(std::string_view text);

}  // namespace warpsan::ptx
