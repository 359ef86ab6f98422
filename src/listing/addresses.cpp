#include "listing/addresses.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "source/names.h"

namespace warpsan::listing {
namespace {

using OperandKind = ptx::Operand::Kind;

bool has_modifier(const ptx::Instruction& instruction, std::string_view modifier) {
  return std::ranges::count(instruction.modifiers, modifier) != 0;
}

std::string_view name_of(lower::Space space) {
  constexpr std::array<std::string_view, 6> kNames{"generic", "global", "shared", "local", "const", "param"};
  return kNames[static_cast<size_t>(space)];
}

lower::Space space_of(const ptx::Variable& variable) {
  if (variable.space == ptx::Space::kShared) return lower::Space::kShared;
  if (variable.space == ptx::Space::kLocal) return lower::Space::kLocal;
  return variable.space == ptx::Space::kConst ? lower::Space::kConst : lower::Space::kGlobal;
}

}  // namespace

AddressNames::AddressNames(const ptx::Module& module, const ptx::Function& function)
    : module_(module), function_(function), registers_(function.registers.size()) {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    const auto write = [&](const ptx::Operand& operand, Base base) {
      if (operand.kind != OperandKind::kRegister) return;
      Base& known = registers_[operand.index];
      const Base widened = either(known, base);
      has_changed |= std::exchange(known, widened) != widened;
    };
    for (const ptx::Instruction& instruction : function.instructions) {
      if (instruction.operands.empty() || instruction.operands[0].kind == OperandKind::kAddress) continue;
      write(instruction.operands[0], result_of(instruction));
      for (const ptx::Operand& part : instruction.operands[0].elements) write(part, {Base::Kind::kNone});
    }
  }
}

AddressNames::Base AddressNames::either(Base a, Base b) {
  if (a.kind == Base::Kind::kUnseen || a == b) return b;
  return b.kind == Base::Kind::kUnseen ? a : Base{Base::Kind::kSeveral};
}

AddressNames::Base AddressNames::sum(Base a, Base b) {
  if (a.kind == Base::Kind::kUnseen || b.kind == Base::Kind::kUnseen) return {};
  if (a.kind == Base::Kind::kNone) return b;
  return b.kind == Base::Kind::kNone ? a : Base{Base::Kind::kSeveral};
}

AddressNames::Base AddressNames::base_of(const ptx::Operand& operand) const {
  if (operand.kind == OperandKind::kRegister) return registers_[operand.index];
  if (operand.kind == OperandKind::kAddress) return base_of(operand.elements[0]);
  const ptx::Variable* variable = nullptr;
  if (operand.kind == OperandKind::kVariable) variable = &function_.variables[operand.index];
  if (operand.kind == OperandKind::kName) {
    const auto found = std::ranges::find(module_.variables, operand.name, &ptx::Variable::name);
    if (found != module_.variables.end()) variable = &*found;
  }
  if (variable == nullptr || variable->space == ptx::Space::kParam) return {Base::Kind::kNone};
  return {Base::Kind::kKnown, variable};
}

AddressNames::Base AddressNames::result_of(const ptx::Instruction& instruction) const {
  const std::string& opcode = instruction.opcode;
  const std::vector<ptx::Operand>& operands = instruction.operands;
  if (operands.size() < 2) return {Base::Kind::kNone};
  if (opcode == "ld" && function_.is_kernel && !operands[1].elements.empty()) {
    const ptx::Operand& from = operands[1].elements[0];
    const bool is_wide = has_modifier(instruction, "u64") || has_modifier(instruction, "b64");
    const auto is_argument = [&](const ptx::Operand& parameter) { return parameter.index == from.index; };
    if (is_wide && from.kind == OperandKind::kVariable &&
        std::ranges::any_of(function_.parameters, is_argument))
      return {Base::Kind::kKnown, &function_.variables[from.index]};
  }
  if (opcode == "mov" || opcode == "cvt" || opcode == "cvta" || opcode == "mapa") return base_of(operands[1]);
  if (opcode == "add" && operands.size() == 3) return sum(base_of(operands[1]), base_of(operands[2]));
  if (opcode == "sub" && operands.size() == 3) {
    const Base less = base_of(operands[2]);
    return less.kind > Base::Kind::kNone ? Base{Base::Kind::kSeveral} : sum(base_of(operands[1]), less);
  }
  if (opcode == "mad" && operands.size() == 4) return base_of(operands[3]);
  if (opcode == "selp" && operands.size() == 4) return either(base_of(operands[1]), base_of(operands[2]));
  return {Base::Kind::kNone};
}

std::string AddressNames::memory_of(const ptx::Instruction& instruction, lower::Space space) const {
  const auto address = std::ranges::find(instruction.operands, OperandKind::kAddress, &ptx::Operand::kind);
  const ptx::Variable* variable =
      address == instruction.operands.end() ? nullptr : base_of(*address).variable;
  const bool is_generic = space == lower::Space::kGeneric;
  // A loaded pointer plus a 64-bit argument looks like that argument, but not if it leads to another space.
  if (variable == nullptr || (!is_generic && space != space_of(*variable)))
    return is_generic ? "a generic address" : fmt::format("{} memory", name_of(space));
  if (variable->space != ptx::Space::kParam)
    return fmt::format("{} `{}`", name_of(space_of(*variable)), source::variable_name(variable->name));
  const auto index = static_cast<u32>(variable - function_.variables.data());
  const auto parameter = std::ranges::find(function_.parameters, index, &ptx::Operand::index);
  return fmt::format("global memory from argument {}", parameter - function_.parameters.begin() + 1);
}

}  // namespace warpsan::listing
