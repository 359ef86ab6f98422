#include "host/instruction.h"

#include <Zydis/Zydis.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <unwind.h>

#include <array>
#include <cstring>

namespace warpsan::host {
namespace {

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool has(ZydisInstructionAttributes attributes) const { return (instruction.attributes & attributes) != 0; }
  bool is_one_of(std::initializer_list<ZydisMnemonic> mnemonics) const {
    return std::ranges::count(mnemonics, instruction.mnemonic) != 0;
  }
};

u64 value_of(ZydisRegister name, const mcontext_t& registers, u64 next_instruction) {
  // In the order of Zydis's names.
  static constexpr std::array kIndices{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                       REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                       REG_R12, REG_R13, REG_R14, REG_R15};
  if (name == ZYDIS_REGISTER_NONE) return 0;
  if (name == ZYDIS_REGISTER_RIP) return next_instruction;
  return registers.gregs[kIndices.at(name - ZYDIS_REGISTER_RAX)];
}

Instruction::Form string_form(const Decoded& decoded, const mcontext_t& registers) {
  constexpr greg_t kDirectionFlag = 1 << 10;
  if (!decoded.has(ZYDIS_ATTRIB_HAS_REP) || (registers.gregs[REG_EFL] & kDirectionFlag) != 0)
    return Instruction::Form::kOther;
  if (decoded.is_one_of(
          {ZYDIS_MNEMONIC_MOVSB, ZYDIS_MNEMONIC_MOVSW, ZYDIS_MNEMONIC_MOVSD, ZYDIS_MNEMONIC_MOVSQ}))
    return Instruction::Form::kCopy;
  if (decoded.is_one_of(
          {ZYDIS_MNEMONIC_STOSB, ZYDIS_MNEMONIC_STOSW, ZYDIS_MNEMONIC_STOSD, ZYDIS_MNEMONIC_STOSQ}))
    return Instruction::Form::kFill;
  return Instruction::Form::kOther;
}

// Null unless the instruction has just one, and would do the same from another place in the code.
const ZydisDecodedOperand* movable_operand(const Decoded& decoded) {
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  const std::span operands(decoded.operands.data(), instruction.operand_count);
  // A bit test may reach outside its operand.
  if (std::ranges::count(operands, ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type) != 1 ||
      instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
      (instruction.meta.category == ZYDIS_CATEGORY_BITBYTE && instruction.operand_count_visible > 1 &&
       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) ||
      instruction.length + sizeof(s32) > ZYDIS_MAX_INSTRUCTION_LENGTH)
    return nullptr;
  const auto& operand = *std::ranges::find(operands, ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type);
  const bool is_plain =
      operand.mem.type == ZYDIS_MEMOP_TYPE_MEM && operand.encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM;
  return is_plain && operand.size != 0 && operand.size <= 8 * Instruction::kWidestOperand ? &operand
                                                                                          : nullptr;
}

bool has_mask(const Decoded& decoded) {
  const ZydisRegister mask = decoded.instruction.avx.mask.reg;
  return (mask != ZYDIS_REGISTER_NONE && mask != ZYDIS_REGISTER_K0) ||
         decoded.is_one_of({ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VMASKMOVPD, ZYDIS_MNEMONIC_VPMASKMOVD,
                            ZYDIS_MNEMONIC_VPMASKMOVQ});
}

// The C library compares and searches with whole vectors, wherever the data ends. It copies exactly.
bool may_read_ahead(u64 code) {
  const auto function_at = [](u64 address) {
    return _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(address + 1));
  };
  return is_in_c_library(code) && function_at(code) != function_at(reinterpret_cast<u64>(&memmove));
}

}  // namespace

u8* Instruction::relocate(u8* to, const u8* new_operand) const {
  constexpr u8 kRegisterField = 0x38;
  constexpr u8 kRelativeToNextInstruction = 0x05;
  u8* const addressing = std::ranges::copy(code.first(addressing_begin), to).out;
  *addressing = (code[addressing_begin] & kRegisterField) | kRelativeToNextInstruction;
  u8* const end = std::ranges::copy(code.subspan(addressing_end), addressing + 1 + sizeof(s32)).out;
  const auto distance = static_cast<s32>(new_operand - end);
  std::memcpy(addressing + 1, &distance, sizeof distance);
  return end;
}

Instruction decode(const mcontext_t& registers) {
  const auto* const code = reinterpret_cast<const u8*>(registers.gregs[REG_RIP]);
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Decoded decoded{};
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded.instruction,
                                         decoded.operands.data())) ||
      decoded.has(ZYDIS_ATTRIB_HAS_ADDRESSSIZE | ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS))
    return {};
  Instruction result{.code = {code, instruction.length}};
  if (instruction.meta.category == ZYDIS_CATEGORY_STRINGOP) {
    result.form = string_form(decoded, registers);
    result.element_bytes = instruction.operand_width / 8;
    return result;
  }
  const ZydisDecodedOperand* const operand = movable_operand(decoded);
  if (operand == nullptr) return result;

  const u64 next = registers.gregs[REG_RIP] + instruction.length;
  const u64 address = value_of(operand->mem.base, registers, next) +
                      value_of(operand->mem.index, registers, next) * operand->mem.scale +
                      operand->mem.disp.value;
  result.form = Instruction::Form::kOperand;
  result.operand = Range::of(address, operand->size / 8);
  result.reads = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
  result.writes = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  result.is_atomic = decoded.has(ZYDIS_ATTRIB_HAS_LOCK) || instruction.mnemonic == ZYDIS_MNEMONIC_XCHG;
  result.adds = decoded.is_one_of(
      {ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_XADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_INC, ZYDIS_MNEMONIC_DEC});
  result.is_inexact = has_mask(decoded) || (!result.writes && result.operand.size() > sizeof(u64) &&
                                            may_read_ahead(registers.gregs[REG_RIP]));
  result.addressing_begin = instruction.raw.modrm.offset;
  result.addressing_end = result.addressing_begin + 1 + (decoded.has(ZYDIS_ATTRIB_HAS_SIB) ? 1 : 0) +
                          instruction.raw.disp.size / 8;
  return result;
}

bool is_in_c_library(u64 code) {
  static const Range kLibrary = [] {
    Range found = Range::of(reinterpret_cast<u64>(&gnu_get_libc_version), 1);
    const auto widen_to_segment = [](dl_phdr_info* object, size_t /*size*/, void* state) {
      Range& range = *static_cast<Range*>(state);
      for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        const Range loaded = Range::of(object->dlpi_addr + segment.p_vaddr, segment.p_memsz);
        if (segment.p_type == PT_LOAD && loaded.contains(range)) range = loaded;
      }
      return 0;
    };
    dl_iterate_phdr(widen_to_segment, &found);
    return found;
  }();
  return kLibrary.contains(Range::of(code, 1));
}

}  // namespace warpsan::host
