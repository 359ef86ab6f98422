// The names in scope while a function is read. Registers and variables are declared before their use, but a
// label may be used anywhere within its braces, so uses of unknown names wait until a scope closes.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace warpsan::ptx {

class Scopes {
 public:
  explicit Scopes(Function& function) : function_(function) {}

  void open() { scopes_.emplace_back(); }
  void close();

  void declare_register(const Token& name, u32 bits, u32 vector_length);
  // `prefix<count>`: the cost does not depend on the count.
  void declare_registers(const Token& prefix, u32 count, u32 bits, u32 vector_length);
  void declare_variable(const Token& name, Variable variable);
  // Labels the next instruction, and returns an index into Function::labels.
  u32 declare_label(const Token& name);
  // A call prototype or a list of call targets, whose uses stay kName.
  void declare_call_signature(const Token& name);

  // The register or variable of this name.
  std::optional<Operand> find(std::string_view name);
  // Notes the operands of the function's last instruction that may turn out to be labels.
  void note_label_uses();
  void add_branch_target(u32 list, const Token& name);

 private:
  struct Symbol {
    Operand::Kind kind = Operand::Kind::kRegister;
    u32 index = kNone;  // a register gets its index at its first use
    u32 bits = 0;
    u32 vector_length = 1;
  };

  struct Range {
    u32 count = 0;
    Symbol member;
  };

  struct OperandUse {
    u32 instruction = 0;
    u32 operand = 0;
  };

  struct TargetUse {
    Token name;
    u32 list = 0;
    u32 slot = 0;
  };

  struct Scope {
    std::unordered_map<std::string_view, Symbol> symbols;
    std::unordered_map<std::string_view, Range> ranges;
    std::vector<OperandUse> operand_uses;
    std::vector<TargetUse> target_uses;

    Symbol* find(std::string_view name);
  };

  void declare(const Token& name, const Symbol& symbol);

  Function& function_;
  std::vector<Scope> scopes_;
};

}  // namespace warpsan::ptx
