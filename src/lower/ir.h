// The form that the passes work on: a control-flow graph of operations on unlimited 32-bit registers.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lower/budget.h"
#include "lower/program.h"

namespace warpsan::lower {

// A register, or with kConstantBit an index into Program::constants.
using Reg = u32;
inline constexpr Reg kConstantBit = Reg{1} << 31;
inline constexpr Reg kZero = kConstantBit | kZeroSlot;
inline constexpr Reg kOne = kConstantBit | kOneSlot;

constexpr bool is_constant(Reg reg) { return (reg & kConstantBit) != 0; }

// The computations that the analyses tell apart.
enum class Role : u8 {
  kOther,
  kCopy,
  kAdd,          // of integers
  kWideProduct,  // of 32-bit values
  kSelect,       // the predicate is the last source
  kCompare,
  kAndPredicates,
  kOrPredicates,
  kWgmma,
};

struct Instruction {
  Op op;  // all but its slots and targets
  Role role = Role::kOther;
  std::vector<Reg> results;
  std::vector<Reg> sources;
  Origin origin;
  u32 call = kNone;  // on the jump into a routine, and on the branch that is taken to come back from it
  Pc pc = kNone;     // set once the layout is fixed

  Code code() const { return op.code; }
  bool is_memory() const { return op.code >= Code::kLoad && op.code <= Code::kAtomic; }
  bool reads_memory() const { return op.code == Code::kLoad || op.code == Code::kAtomic; }
  bool writes_memory() const { return op.code == Code::kStore || op.code == Code::kAtomic; }
  // The heap counts as a clock: it may answer the same question differently each time. So do `wgmma`,
  // whose reads no probe sees, and an arrival, whose result has an mbarrier's counts.
  bool reads_clock() const {
    return op.reads_time() || op.code == Code::kAllocate || op.code == Code::kAsync || role == Role::kWgmma;
  }
  // Whether it does nothing but set its results.
  bool is_pure() const {
    return op.code == Code::kCompute || op.code == Code::kSpecial || op.code == Code::kActiveMask;
  }
};

using BlockId = u32;

struct Block {
  std::vector<Instruction> code;  // ends with a terminator
  std::vector<BlockId> next;      // a branch has the taken side first
  u32 weight = 0;                 // the number of PTX instructions that it stands for

  Instruction& terminator() { return code.back(); }
  const Instruction& terminator() const { return code.back(); }
};

struct Position {
  BlockId block = 0;
  u32 index = 0;
};

// Block 0 is the entry, and has no predecessor.
class Graph {
 public:
  Graph(Program& target, Budget& allowance, VectorTarget vectors);

  Program& program;
  Budget& budget;
  std::vector<Block> blocks;

  VectorTarget vectors() const { return vectors_; }
  u32 register_count() const { return register_count_; }
  Reg new_register();
  BlockId new_block();

  Reg constant(Constant value);
  Reg literal(u32 value) { return constant({Constant::Kind::kLiteral, value}); }
  std::optional<u32> literal_value(Reg reg) const;

  Instruction& at(Position position) { return blocks[position.block].code[position.index]; }
  const Instruction& at(Position position) const { return blocks[position.block].code[position.index]; }
  Access& access(const Instruction& instruction) const { return program.accesses[instruction.op.detail]; }
  bool is_strong_read(const Instruction& instruction) const {
    return instruction.reads_memory() && access(instruction).is_strong();
  }
  // Whether nothing may come between it and the meeting of its warp.
  bool follows_meeting(const Instruction& instruction) const {
    return instruction.code() == Code::kMatrix ||
           (instruction.code() == Code::kAsync && program.async[instruction.op.detail].needs_whole_warp());
  }
  // Whether a load checked after this instruction could be ordered differently from one checked before it.
  bool changes_order(const Instruction& instruction) const;

  // An index into Program::computations.
  Result<u32> decode(const isa::Spelling& spelling);
  u32 add_computation(isa::Computation computation, Role role = Role::kOther);
  Instruction computation(u32 index, std::vector<Reg> results, std::vector<Reg> sources) const;
  // For a spelling of our own, such as "and.pred", with one result operand.
  Instruction computation(std::string_view spelling, std::vector<Reg> results, std::vector<Reg> sources,
                          u32 source_operands);
  Instruction copy(Reg to, Reg from) const { return computation(kCopyComputation, {to}, {from}); }
  Instruction memory(Code code, const Access& access, std::vector<Reg> results, std::vector<Reg> sources,
                     s32 offset);

 private:
  VectorTarget vectors_;
  u32 register_count_ = 0;
  std::map<Constant, Reg> constants_;
  std::map<std::string, u32> decoded_;
  std::vector<Role> roles_;  // one for each computation
};

}  // namespace warpsan::lower
