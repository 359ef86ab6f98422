#include "screen/loops.h"

#include <algorithm>

#include "screen/roles.h"

namespace warpsan::screen {
namespace {

using Kind = ptx::Operand::Kind;

// The labels at or before the instruction that it may go to.
std::vector<u32> labels_behind(const ptx::Function& function, size_t position) {
  std::vector<u32> labels;
  for (const ptx::Operand& operand : function.instructions[position].operands) {
    if (operand.kind != Kind::kLabel) continue;
    const std::vector<u32>& targets = function.labels[operand.index].targets;
    if (targets.empty()) labels.push_back(operand.index);
    labels.insert(labels.end(), targets.begin(), targets.end());
  }
  std::erase_if(labels, [&](u32 label) { return function.labels[label].instruction > position; });
  return labels;
}

void count_mentions(const std::vector<ptx::Operand>& operands, std::vector<u32>& mentions) {
  for (const ptx::Operand& operand : operands) {
    if (operand.kind == Kind::kRegister) ++mentions[operand.index];
    count_mentions(operand.elements, mentions);
  }
}

// A plain load sees a change only with the help of a fence, or of a hint to pass the cache by.
bool may_see_change(const ptx::Instruction& instruction, const std::vector<u32>& mentions) {
  if (instruction.opcode == "membar" || instruction.opcode == "fence") return true;
  if (role_of(instruction) != Role::kAccess) return false;
  const Access access = access_of(instruction);
  const ptx::Operand& result = instruction.operands[0];
  const bool is_used =
      result.kind == Kind::kVector || (result.kind == Kind::kRegister && mentions[result.index] > 1);
  const bool is_fresh =
      access.is_strong || has_modifier(instruction, "cv") || has_modifier(instruction, "cg");
  return is_used && is_fresh && access.space != Access::Space::kShared;
}

}  // namespace

std::vector<bool> find_loop_heads(const ptx::Function& function) {
  std::vector<bool> heads(function.labels.size());
  for (size_t position = 0; position < function.instructions.size(); ++position) {
    for (const u32 label : labels_behind(function, position)) heads[label] = true;
  }
  return heads;
}

bool may_poll(const ptx::Function& function) {
  std::vector<u32> mentions(function.registers.size());
  for (const ptx::Instruction& instruction : function.instructions)
    count_mentions(instruction.operands, mentions);

  // An instruction of a loop lies between a branch back and its label.
  size_t earliest_head = function.is_kernel ? function.instructions.size() : 0;
  for (size_t position = function.instructions.size(); position-- > 0;) {
    for (const u32 label : labels_behind(function, position))
      earliest_head = std::min<size_t>(earliest_head, function.labels[label].instruction);
    if (earliest_head <= position && may_see_change(function.instructions[position], mentions)) return true;
  }
  return false;
}

}  // namespace warpsan::screen
