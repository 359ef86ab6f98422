// One instruction: its guard, opcode, modifiers and operands.
#pragma once

#include "ptx/scopes.h"
#include "ptx/syntax.h"
#include "ptx/tokens.h"

namespace warpsan::ptx {

class InstructionParser {
 public:
  InstructionParser(Tokens& tokens, Scopes& scopes) : tokens_(tokens), scopes_(scopes) {}

  // `first` is the `@` or the opcode, which the caller took to tell an instruction from a label.
  Instruction parse(const Token& first);

 private:
  Operand parse_guard();
  Operand parse_operand();
  Operand parse_term();
  Operand parse_named();
  Operand parse_address();
  Operand parse_group(Operand::Kind kind, std::string_view close);

  Tokens& tokens_;
  Scopes& scopes_;
  bool in_call_ = false;  // parentheses then hold a list, not an expression
};

}  // namespace warpsan::ptx
