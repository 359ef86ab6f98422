// A kernel's PTX as it was written, marked with what the lowering made of it. text.h and dot.h show it.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "lower/program.h"
#include "report/typography.h"

namespace warpsan::listing {

struct Mark {
  enum class Kind : u8 {
    kJoin,
    kSpinLoop,
    kHoistedLoad,
    kDivergent,
    kBarrier,
    kFence,
    kAtomic,
    kVolatile,
    kMbarrier,
    kCollective,
    kAsync,
    kUnsupported,
  };

  Kind kind = Kind::kJoin;
  std::string text;

  auto operator<=>(const Mark&) const = default;
};

// The words that a mark starts with: "spin loop".
std::string_view name_of(Mark::Kind kind);
report::Tone tone_of(Mark::Kind kind);

// Instructions that are entered at the first and left at the last.
struct Block {
  std::vector<std::string> labels;  // those that some branch names
  std::span<const ptx::Instruction> instructions;
  std::vector<u32> targets;  // of its branch, among its function's blocks
  bool falls_through = true;
  bool spins = false;  // it is part of a spin loop
};

struct Function {
  const ptx::Function* syntax = nullptr;
  std::vector<Block> blocks;

  u32 block_of(const ptx::Instruction& instruction) const;
};

struct Listing {
  const ptx::Module* module = nullptr;
  std::vector<Function> functions;  // the kernel, and then those that it may call
  std::unordered_map<const ptx::Instruction*, std::vector<Mark>> marks;
  // From a divergent branch to where its lanes meet again.
  std::vector<std::pair<const ptx::Instruction*, const ptx::Instruction*>> joins;

  // A function that is inlined several times gets each mark once.
  void add(const ptx::Instruction& instruction, Mark::Kind kind, std::string text);
  std::span<const Mark> marks_of(const ptx::Instruction& instruction) const;
  u32 count(Mark::Kind kind) const;
  // "2 divergent branches, 1 spin loop"
  std::string summary() const;
};

Listing list(const lower::Program& program);

}  // namespace warpsan::listing
