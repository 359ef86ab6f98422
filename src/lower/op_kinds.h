// Groups of operation codes.
#pragma once

#include "lower/program.h"

namespace warpsan::lower {

constexpr bool writes_memory(Code code) { return code == Code::kStore || code == Code::kAtomic; }
// Whether the operation's `detail` indexes Program::accesses.
constexpr bool accesses_memory(Code code) {
  return code == Code::kLoad || code == Code::kCheckLoad || code == Code::kHoldLoad || writes_memory(code);
}

}  // namespace warpsan::lower
