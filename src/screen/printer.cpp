#include "screen/printer.h"

#include <fmt/format.h>

#include <algorithm>

namespace warpsan::screen {
namespace {

using Kind = ptx::Operand::Kind;

std::string with_offset(const std::string& base, u64 offset) {
  return offset == 0 ? base : fmt::format("{}+{}", base, static_cast<s64>(offset));
}

std::string_view directive_for(ptx::Space space) {
  if (space == ptx::Space::kParam) return ".param";
  return space == ptx::Space::kShared ? ".shared" : ".local";
}

std::string variable_declaration(const ptx::Variable& variable, const std::string& name) {
  const std::string_view space = directive_for(variable.space);
  if (!variable.is_array && variable.alignment == variable.size)
    return fmt::format("{} .b{} {}", space, 8 * variable.size, name);
  const std::string size = variable.size == 0 ? "" : std::to_string(variable.size);
  return fmt::format("{} .align {} .b8 {}[{}]", space, variable.alignment, name, size);
}

}  // namespace

std::string Printer::name_of(const ptx::Function& function) const {
  if (function.is_kernel) return kKernelSymbol;
  return function.has_body ? fmt::format("function_{}", survey_.function_indices.at(function.name))
                           : function.name;
}

std::string Printer::name_of_shared(const ptx::Variable& variable) const {
  return fmt::format("shared_{}", std::ranges::find(survey_.shared, &variable) - survey_.shared.begin());
}

std::string Printer::name_of_variable(u32 index) const {
  const ptx::Variable& variable = function_.variables[index];
  return variable.space == ptx::Space::kShared ? name_of_shared(variable) : fmt::format("variable_{}", index);
}

std::string Printer::declaration(const ptx::Operand& declared) const {
  if (declared.kind == Kind::kVariable)
    return variable_declaration(function_.variables[declared.index], name_of_variable(declared.index));
  const ptx::Register& each = function_.registers[declared.index];
  return fmt::format(".reg {}{} %r{}", each.vector_length > 1 ? fmt::format(".v{} ", each.vector_length) : "",
                     each.bits == 1 ? ".pred" : fmt::format(".b{}", each.bits), declared.index);
}

std::string Printer::signature(std::string_view more) const {
  const auto declare_all = [&](const std::vector<ptx::Operand>& list) {
    std::vector<std::string> declarations(list.size());
    std::ranges::transform(list, declarations.begin(), [&](const auto& each) { return declaration(each); });
    return declarations;
  };
  std::vector<std::string> parameters = declare_all(function_.parameters);
  if (!more.empty()) parameters.emplace_back(more);
  std::string start = function_.has_body ? ".func" : ".extern .func";
  if (function_.is_kernel) start = ".visible .entry";
  if (!function_.results.empty())
    start += fmt::format(" ({})", fmt::join(declare_all(function_.results), ", "));
  return fmt::format("{} {}({})", start, name_of(function_), fmt::join(parameters, ", "));
}

void Printer::declare_registers_and_variables() {
  const auto declare = [&](Kind kind, u32 index) {
    const auto is_it = [&](const ptx::Operand& each) { return each.kind == kind && each.index == index; };
    if (std::ranges::none_of(function_.parameters, is_it) && std::ranges::none_of(function_.results, is_it))
      line("{};", declaration({.kind = kind, .index = index}));
  };
  for (u32 index = 0; index < function_.registers.size(); ++index) declare(Kind::kRegister, index);
  for (u32 index = 0; index < function_.variables.size(); ++index) {
    if (function_.variables[index].space != ptx::Space::kShared) declare(Kind::kVariable, index);
  }
}

void Printer::declare_shared(const ptx::Variable& variable) {
  line("{}{};", variable.size == 0 ? ".extern " : "",
       variable_declaration(variable, name_of_shared(variable)));
}

void Printer::place_label(u32 index) {
  const std::vector<u32>& targets = function_.labels[index].targets;
  if (targets.empty()) return line("$L{}:", index);
  line("$L{}: .branchtargets $L{};", index, fmt::join(targets, ", $L"));
}

std::string Printer::named(const ptx::Operand& operand) {
  if (const ptx::Variable* shared = survey_.shared_variable(function_, operand))
    return with_offset(name_of_shared(*shared), operand.value);
  const auto found = survey_.variable_indices.find(operand.name);
  if (found == survey_.variable_indices.end()) return with_offset(operand.name, operand.value);
  std::string holder = fmt::format("%variable{}", fetched_addresses_++);
  line(".reg .b64 {0}; ld.const.u64 {0}, [{1}+{2}];", holder, kVariablesSymbol, sizeof(u64) * found->second);
  if (operand.value != 0) line("add.s64 {0}, {0}, {1};", holder, static_cast<s64>(operand.value));
  return holder;
}

std::string Printer::address(const ptx::Operand& operand) {
  std::string text = with_offset(this->operand(operand.elements[0]), operand.value);
  for (size_t index = 1; index < operand.elements.size(); ++index)
    text += ", " + this->operand(operand.elements[index]);
  return fmt::format("[{}]", text);
}

std::string Printer::operand(const ptx::Operand& operand) {
  switch (operand.kind) {
    case Kind::kRegister: {
      const std::string_view sign = function_.registers[operand.index].bits == 1 ? "!" : "-";
      return fmt::format("{}%r{}{}{}", operand.negated ? sign : "", operand.index,
                         operand.name.empty() ? "" : ".", operand.name);
    }
    case Kind::kVariable:
      return with_offset(name_of_variable(operand.index), operand.value);
    case Kind::kLabel:
      return fmt::format("$L{}", operand.index);
    case Kind::kName:
      return (operand.negated ? "!" : "") + named(operand);
    case Kind::kInteger:
      return std::to_string(static_cast<s64>(operand.value));
    case Kind::kFloat32:
      return fmt::format("0f{:08X}", operand.value);
    case Kind::kFloat64:
      return fmt::format("0d{:016X}", operand.value);
    case Kind::kSink:
      return "_";
    case Kind::kAddress:
      return address(operand);
    case Kind::kVector:
      return fmt::format("{{{}}}", operands(operand.elements));
    case Kind::kList:
      return fmt::format("({})", operands(operand.elements));
    case Kind::kPair:
      break;
  }
  return this->operand(operand.elements[0]) + "|" + this->operand(operand.elements[1]);
}

std::string Printer::operands(const std::vector<ptx::Operand>& list) {
  std::string text;
  for (const ptx::Operand& each : list) text += (text.empty() ? "" : ", ") + operand(each);
  return text;
}

std::string Printer::instruction(const ptx::Instruction& instruction) {
  std::string text = instruction.opcode;
  for (const std::string& modifier : instruction.modifiers)
    text += modifier == "const" && instruction.opcode != "isspacep" ? ".global" : "." + modifier;
  return fmt::format("{} {};", text, operands(instruction.operands));
}

}  // namespace warpsan::screen
