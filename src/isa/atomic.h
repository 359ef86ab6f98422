// The arithmetic of `atom` and `red`.
#pragma once

#include <string_view>

#include "isa/computation.h"

namespace warpsan::isa {

// The new contents of memory, from the old and the operands (`c` is for cas alone), in the low bits.
using AtomicUpdate = u64(u64 old, u64 b, u64 c);

struct AtomicArithmetic {
  AtomicUpdate* global = nullptr;
  AtomicUpdate* shared = nullptr;  // differs where only one of the spaces flushes subnormals
  OperandType type;
  Spread spread = Spread::kWhole;  // kBitwise for and, or, xor and exch
};

// "add.u32" and so on.
std::vector<std::string> atomic_forms();

// `operation` is "add", "cas" and so on; `type` is "u32", "f16x2" and so on.
Result<AtomicArithmetic> decode_atomic(std::string_view operation, std::string_view type);

}  // namespace warpsan::isa
