// Constant expressions, by the PTX ISA's "Constant Expression Evaluation": C's operators over .s64, .u64
// and .f64.
#pragma once

#include "ptx/tokens.h"

namespace warpsan::ptx {

struct Constant {
  enum class Type : u8 { kSigned, kUnsigned, kFloat32, kFloat64 };

  Type type = Type::kSigned;
  u64 bits = 0;

  bool is_integer() const { return type == Type::kSigned || type == Type::kUnsigned; }
  double to_double() const;
};

Constant parse_constant(Tokens& tokens);
u64 parse_integer(Tokens& tokens);
// The `+4`, `-4` or `+-4` after a name; 0 if there is none.
u64 parse_offset(Tokens& tokens);

}  // namespace warpsan::ptx
