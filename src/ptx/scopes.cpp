#include "ptx/scopes.h"

#include <fmt/core.h>

namespace warpsan::ptx {
namespace {

using Kind = Operand::Kind;

[[noreturn]] void fail_redeclared(const Token& name) {
  fail(name, fmt::format("{} is already declared in this scope", describe(name)));
}

}  // namespace

Scopes::Symbol* Scopes::Scope::find(std::string_view name) {
  if (const auto found = symbols.find(name); found != symbols.end()) return &found->second;
  if (ranges.empty()) return nullptr;

  // A prefix may itself end in digits, so every split of the trailing number is tried.
  constexpr u64 kLargestWeight = 1'000'000'000;
  u64 number = 0;
  u64 weight = 1;
  for (std::size_t split = name.size() - 1; split > 0 && weight <= kLargestWeight; --split, weight *= 10) {
    const char digit = name[split];
    if (digit < '0' || digit > '9') break;
    number += weight * static_cast<u64>(digit - '0');
    if (digit == '0' && weight > 1) continue;
    const auto range = ranges.find(name.substr(0, split));
    if (range != ranges.end() && number < range->second.count) {
      return &symbols.emplace(name, range->second.member).first->second;
    }
  }
  return nullptr;
}

void Scopes::close() {
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();

  for (const OperandUse use : scope.operand_uses) {
    Operand& operand = function_.instructions[use.instruction].operands[use.operand];
    const auto found = scope.symbols.find(operand.name);
    if (found == scope.symbols.end()) {
      if (!scopes_.empty()) scopes_.back().operand_uses.push_back(use);
    } else if (found->second.kind == Kind::kLabel) {
      operand = {.kind = Kind::kLabel, .index = found->second.index};
    }
  }
  for (const TargetUse& use : scope.target_uses) {
    const auto found = scope.symbols.find(use.name.text);
    if (found != scope.symbols.end() && found->second.kind == Kind::kLabel) {
      function_.labels[use.list].targets[use.slot] = found->second.index;
    } else if (scopes_.empty()) {
      fail(use.name, fmt::format("there is no label {}", describe(use.name)));
    } else {
      scopes_.back().target_uses.push_back(use);
    }
  }
}

void Scopes::declare(const Token& name, const Symbol& symbol) {
  if (scopes_.back().find(name.text)) fail_redeclared(name);
  scopes_.back().symbols.emplace(name.text, symbol);
}

void Scopes::declare_register(const Token& name, u32 bits, u32 vector_length) {
  declare(name, {.bits = bits, .vector_length = vector_length});
}

void Scopes::declare_registers(const Token& prefix, u32 count, u32 bits, u32 vector_length) {
  const Range range{count, {.bits = bits, .vector_length = vector_length}};
  if (!scopes_.back().ranges.emplace(prefix.text, range).second) fail_redeclared(prefix);
}

void Scopes::declare_variable(const Token& name, Variable variable) {
  declare(name, {.kind = Kind::kVariable, .index = static_cast<u32>(function_.variables.size())});
  function_.variables.push_back(std::move(variable));
}

u32 Scopes::declare_label(const Token& name) {
  const auto index = static_cast<u32>(function_.labels.size());
  declare(name, {.kind = Kind::kLabel, .index = index});
  function_.labels.push_back({std::string(name.text), static_cast<u32>(function_.instructions.size())});
  return index;
}

void Scopes::declare_call_signature(const Token& name) { declare(name, {.kind = Kind::kName}); }

std::optional<Operand> Scopes::find(std::string_view name) {
  for (std::size_t depth = scopes_.size(); depth-- > 0;) {
    Symbol* symbol = scopes_[depth].find(name);
    if (!symbol) continue;
    // Even a known label has to wait: an inner scope may still declare one of the same name.
    if (symbol->kind == Kind::kLabel || symbol->kind == Kind::kName) break;
    if (symbol->index == kNone) {
      symbol->index = static_cast<u32>(function_.registers.size());
      function_.registers.push_back({std::string(name), symbol->bits, symbol->vector_length});
    }
    return Operand{.kind = symbol->kind, .index = symbol->index};
  }
  return std::nullopt;
}

void Scopes::note_label_uses() {
  const auto instruction = static_cast<u32>(function_.instructions.size() - 1);
  const std::vector<Operand>& operands = function_.instructions.back().operands;
  for (u32 i = 0; i < operands.size(); ++i) {
    if (operands[i].kind == Kind::kName && operands[i].value == 0 && !operands[i].negated) {
      scopes_.back().operand_uses.push_back({instruction, i});
    }
  }
}

void Scopes::add_branch_target(u32 list, const Token& name) {
  std::vector<u32>& targets = function_.labels[list].targets;
  scopes_.back().target_uses.push_back({name, list, static_cast<u32>(targets.size())});
  targets.push_back(kNone);
}

}  // namespace warpsan::ptx
