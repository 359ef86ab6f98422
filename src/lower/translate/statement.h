// One PTX instruction, whose modifiers are taken one by one so that none can be ignored by accident.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "isa/computation.h"
#include "lower/failure.h"
#include "ptx/syntax.h"

namespace warpsan::lower {

class Statement {
 public:
  explicit Statement(const ptx::Instruction& written)
      : instruction(written), modifiers_(written.modifiers.begin(), written.modifiers.end()) {}

  const ptx::Instruction& instruction;

  bool is(std::string_view opcode) const { return instruction.opcode == opcode; }
  // "ld.global.u32"
  std::string spelling() const { return isa::text_of({instruction.opcode, instruction.modifiers}); }
  [[noreturn]] void fail_form() const { fail_unsupported("unsupported instruction `{}`", spelling()); }

  bool take(std::string_view modifier) { return std::erase(modifiers_, modifier) > 0; }
  // The one of these that is present, or an empty string.
  std::string_view take_any(std::initializer_list<std::string_view> choices);
  void take_prefixed(std::string_view prefix);

  template <typename T>
  std::optional<T> take(std::initializer_list<std::pair<std::string_view, T>> choices) {
    for (const auto& [modifier, meaning] : choices) {
      if (take(modifier)) return meaning;
    }
    return std::nullopt;
  }

  template <typename T>
  T require(std::initializer_list<std::pair<std::string_view, T>> choices) {
    const std::optional<T> meaning = take(choices);
    if (!meaning) fail_form();
    return *meaning;
  }

  std::string_view take_type_name();
  isa::OperandType take_type();
  u32 take_vector_length() { return take<u32>({{"v2", 2}, {"v4", 4}, {"v8", 8}}).value_or(1); }

  // Fails if a modifier is left, or the number of operands is not this.
  void finish(size_t operands) const;
  size_t operand_count() const { return instruction.operands.size(); }
  const ptx::Operand& operand(size_t index) const { return instruction.operands.at(index); }

 private:
  std::vector<std::string_view> modifiers_;
};

inline constexpr isa::OperandType kPredicate{.bits = 1};
inline constexpr isa::OperandType kWord{.bits = 32};
inline constexpr isa::OperandType kDoubleWord{.bits = 64};

}  // namespace warpsan::lower
