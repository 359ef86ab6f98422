// The instructions that write indeterminate values by their own nature, and not because an operand is
// undefined.
#pragma once

#include "lower/program.h"

namespace warpsan::lower {

enum class Indeterminate : u8 { kNeither, kDiscarded, kRefusedCancellation };

// For the operation that stored some undefined bits.
inline Indeterminate indeterminate_from(const Program* program, Pc pc) {
  if (program == nullptr) return Indeterminate::kNeither;
  const std::string_view opcode = program->origins[pc].instruction->opcode;
  if (opcode == "discard") return Indeterminate::kDiscarded;
  return opcode == "clusterlaunchcontrol" ? Indeterminate::kRefusedCancellation : Indeterminate::kNeither;
}

}  // namespace warpsan::lower
