// The instructions that are translated here, rather than found in the tables of `isa`.
#pragma once

#include <string_view>
#include <vector>

namespace warpsan::lower {

struct Opcode {
  std::string_view name;
  bool is_hint = false;  // accepted, with no effect
};

std::vector<Opcode> other_opcodes();

}  // namespace warpsan::lower
