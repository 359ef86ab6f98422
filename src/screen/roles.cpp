#include "screen/roles.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace warpsan::screen {
namespace {

using Kind = ptx::Operand::Kind;
using Words = std::initializer_list<std::string_view>;

bool is_any(std::string_view word, Words words) { return std::ranges::count(words, word) > 0; }

bool has_any(const ptx::Instruction& instruction, Words modifiers) {
  return std::ranges::any_of(instruction.modifiers,
                             [&](const std::string& each) { return is_any(each, modifiers); });
}

const ptx::Operand* address_in(const ptx::Instruction& instruction) {
  const auto found = std::ranges::find(instruction.operands, Kind::kAddress, &ptx::Operand::kind);
  return found == instruction.operands.end() ? nullptr : &*found;
}

// The bytes in a type such as `f32` or `bf16x2`; 0 for any other modifier.
u32 bytes_in_type(std::string_view modifier) {
  const size_t digits = modifier.find_first_of("0123456789");
  if (digits == std::string_view::npos || !is_any(modifier.substr(0, digits), {"b", "u", "s", "f", "bf"}))
    return 0;
  u32 bits = 0;
  std::from_chars(modifier.data() + digits, modifier.data() + modifier.size(), bits);
  return bits / 8 * (modifier.ends_with("x2") ? 2 : 1);
}

u32 bytes_accessed(const ptx::Instruction& instruction) {
  u32 bytes = 0;
  u32 elements = 1;
  for (const std::string& modifier : instruction.modifiers) {
    bytes = std::max(bytes, bytes_in_type(modifier));
    if (is_any(modifier, {"v2", "v4", "v8"})) elements = modifier[1] - '0';
  }
  return bytes * elements;
}

Role role_of_access(const ptx::Instruction& instruction) {
  if (has_any(instruction, {"param", "param::entry", "param::func"})) return Role::kNone;
  if (has_modifier(instruction, "shared::cluster")) return Role::kUndecided;
  const bool is_plain = !has_any(instruction, {"async", "bulk"}) && address_in(instruction) != nullptr &&
                        bytes_accessed(instruction) != 0;
  if (!is_plain) return Role::kUnseenWrite;
  return has_modifier(instruction, "local") ? Role::kLocalAccess : Role::kAccess;
}

Role role_of_barrier(const ptx::Instruction& instruction) {
  if (has_modifier(instruction, "warp"))
    return instruction.operands.empty() ? Role::kNone : Role::kWarpBarrier;
  const bool reduces = has_modifier(instruction, "red");
  if (has_any(instruction, {"cluster", "arrive"}) || instruction.operands.size() != (reduces ? 3 : 1))
    return Role::kUndecided;
  const ptx::Operand& id = instruction.operands[reduces ? 1 : 0];
  return id.kind == Kind::kInteger && id.value == 0 ? Role::kBarrier : Role::kUndecided;
}

// Of an instruction that has an address, and that the screen does not follow.
bool may_write_global(const ptx::Instruction& instruction) {
  if (is_any(instruction.opcode, {"ldmatrix", "stmatrix", "mbarrier", "fence"})) return false;
  if (has_any(instruction, {"load", "prefetch", "mbarrier"})) return false;
  // A copy names the space of its destination first.
  const auto space = std::ranges::find_if(instruction.modifiers, [](const std::string& modifier) {
    return modifier == "global" || modifier.starts_with("shared");
  });
  return space == instruction.modifiers.end() || *space == "global";
}

}  // namespace

bool has_modifier(const ptx::Instruction& instruction, std::string_view modifier) {
  return has_any(instruction, {modifier});
}

Role role_of(const ptx::Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  if (is_any(opcode, {"ld", "ldu", "st", "atom", "red"})) return role_of_access(instruction);
  if (is_any(opcode, {"bar", "barrier"})) return role_of_barrier(instruction);
  if (is_any(opcode, {"shfl", "vote", "match", "redux", "elect"}))
    return has_modifier(instruction, "sync") && !instruction.operands.empty() ? Role::kCollective
                                                                              : Role::kNone;
  if (opcode == "call") return Role::kCall;
  if (opcode == "ret") return Role::kReturn;
  if (opcode == "exit") return Role::kExit;
  if (opcode == "trap") return Role::kTrap;
  if (is_any(opcode, {"tex", "tld4", "txq", "suq"})) return Role::kTexture;
  if (is_any(opcode, {"mapa", "wgmma", "tcgen05"})) return Role::kUndecided;
  if (is_any(opcode, {"prefetch", "prefetchu", "applypriority", "createpolicy"})) return Role::kNone;
  if (address_in(instruction) == nullptr) return Role::kNone;
  return may_write_global(instruction) ? Role::kUnseenWrite : Role::kUndecided;
}

// Volatile accesses count as plain ones, since the rulebook has races between them.
Access access_of(const ptx::Instruction& instruction) {
  Access access{.address = address_in(instruction),
                .log_bytes = static_cast<u32>(std::countr_zero(bytes_accessed(instruction))),
                .is_block_scoped = has_any(instruction, {"cta", "cluster"}),
                .is_read_only = has_modifier(instruction, "nc") || instruction.opcode == "ldu"};
  if (has_any(instruction, {"global", "const"})) access.space = Access::Space::kGlobal;
  if (has_any(instruction, {"shared", "shared::cta"})) access.space = Access::Space::kShared;
  if (instruction.opcode == "st") access.use = kWrite;
  if (is_any(instruction.opcode, {"atom", "red"}) || has_any(instruction, {"relaxed", "acquire", "release"}))
    access.use = kAtomic;
  access.is_strong = access.use == kAtomic || has_modifier(instruction, "volatile");
  return access;
}

Call call_of(const ptx::Instruction& instruction) {
  Call call;
  bool has_target = false;
  for (const ptx::Operand& operand : instruction.operands) {
    if (operand.kind == Kind::kList) {
      (has_target ? call.arguments : call.results) = &operand;
    } else if (!has_target) {
      has_target = true;
      if (operand.kind == Kind::kName) call.callee = operand.name;
    }
  }
  return call;
}

}  // namespace warpsan::screen
