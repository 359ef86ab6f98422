// The loops of a function, as its branches show them.
#pragma once

#include <vector>

#include "ptx/syntax.h"

namespace warpsan::screen {

// For each label, whether control may come back to it.
std::vector<bool> find_loop_heads(const ptx::Function& function);

// Whether it may wait, in a loop of its own or of a caller, for another block to change memory.
bool may_poll(const ptx::Function& function);

}  // namespace warpsan::screen
