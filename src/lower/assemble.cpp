#include <algorithm>
#include <limits>
#include <queue>

#include "lower/failure.h"
#include "lower/liveness.h"
#include "lower/passes.h"

namespace warpsan::lower {
namespace {

// From the first to the last position at which a register is live. An operation at pc reads its sources
// at 2 pc and writes its results at 2 pc + 1, so a result can take the slot of a source that dies.
struct Range {
  u32 first = kNone;
  u32 last = 0;

  void include(u32 position) {
    first = std::min(first, position);
    last = std::max(last, position);
  }
};

std::vector<Range> live_ranges(const Graph& graph, const Liveness& liveness) {
  std::vector<Range> ranges(graph.register_count());
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    const Block& block = graph.blocks[id];
    for (const Reg reg : liveness.live_in(id)) ranges[reg].include(2 * block.code.front().pc);
    for (const Instruction& instruction : block.code) {
      for (const Reg reg : instruction.results) ranges[reg].include(2 * instruction.pc + 1);
      for (const Reg reg : instruction.sources) {
        if (!is_constant(reg)) ranges[reg].include(2 * instruction.pc);
      }
    }
    for (const BlockId next : block.next) {
      for (const Reg reg : liveness.live_in(next)) ranges[reg].include(2 * block.terminator().pc);
    }
  }
  return ranges;
}

// Slots for the constants that are still used, then for the registers by a linear scan.
class Slots {
 public:
  Slots(const Graph& graph, const Liveness& liveness) {
    assign_constants(graph);
    assign_registers(live_ranges(graph, liveness));
  }

  u32 count() const { return count_; }
  const std::vector<Constant>& constants() const { return constants_; }
  Slot operator()(Reg reg) const {
    return is_constant(reg) ? of_constant_[reg & ~kConstantBit] : of_register_[reg];
  }
  std::vector<Slot> operator()(const std::vector<Reg>& regs) const {
    std::vector<Slot> slots(regs.size());
    std::ranges::transform(regs, slots.begin(), std::cref(*this));
    return slots;
  }

 private:
  void assign_constants(const Graph& graph) {
    const std::vector<Constant>& all = graph.program.constants;
    std::vector<bool> used(all.size());
    used[kZeroSlot] = used[kOneSlot] = true;
    for (const Block& block : graph.blocks) {
      for (const Instruction& instruction : block.code) {
        for (const Reg reg : instruction.sources) {
          if (is_constant(reg)) used[reg & ~kConstantBit] = true;
        }
      }
    }
    for (u32 i = 0; i < all.size(); ++i) {
      of_constant_.push_back(constants_.size());
      if (used[i]) constants_.push_back(all[i]);
    }
    count_ = constants_.size();
  }

  void assign_registers(const std::vector<Range>& ranges) {
    std::vector<Reg> order;
    for (Reg reg = 0; reg < ranges.size(); ++reg) {
      if (ranges[reg].first != kNone) order.push_back(reg);
    }
    std::ranges::stable_sort(order, {}, [&](Reg reg) { return ranges[reg].first; });
    of_register_.resize(ranges.size());
    using Ending = std::pair<u32, u32>;  // a last position and its slot
    std::priority_queue<Ending, std::vector<Ending>, std::greater<>> taken;
    std::vector<u32> free;  // the most recently freed slot is the likeliest to be in the cache
    for (const Reg reg : order) {
      for (; !taken.empty() && taken.top().first < ranges[reg].first; taken.pop()) {
        free.push_back(taken.top().second);
      }
      if (free.empty()) free.push_back(count_++);
      of_register_[reg] = free.back();
      taken.emplace(ranges[reg].last, free.back());
      free.pop_back();
    }
  }

  u32 count_ = 0;
  std::vector<Constant> constants_;
  std::vector<u32> of_constant_;
  std::vector<u32> of_register_;
};

void place(Program& program, Async& async, Pc pc, std::vector<Slot> sources) {
  async.pc = pc;
  async.sources = std::move(sources);
  for (u32 index = async.first_access; index < async.end_access; ++index) program.accesses[index].pc = pc;
}

void append_block(const Graph& graph, BlockId id, const Layout& layout, const Slots& slots) {
  Program& program = graph.program;
  const Block& block = graph.blocks[id];
  const auto start_of = [&](BlockId other) {
    return other == kNone ? kNone : graph.blocks[other].code[0].pc;
  };
  const Pc first = program.ops.size();
  for (const Instruction& instruction : block.code) {
    Op op = instruction.op;
    std::vector<Slot> results = slots(instruction.results);
    std::vector<Slot> sources = slots(instruction.sources);
    if (op.code == Code::kMatrix) {
      program.matrices[op.detail].results = std::exchange(results, {});
      program.matrices[op.detail].sources = std::exchange(sources, {});
    }
    if (op.code == Code::kAsync && program.async[op.detail].is_tmem(TmemOp::Kind::kLoad))
      program.async[op.detail].results = std::exchange(results, {});
    if (op.code == Code::kAsync)
      place(program, program.async[op.detail], instruction.pc, std::exchange(sources, {}));
    op.result_count = results.size();
    op.source_count = std::min<size_t>(sources.size(), isa::kMaxSourceSlots);
    std::ranges::copy(results, op.operands.results.begin());
    std::copy_n(sources.begin(), op.source_count, op.operands.sources.begin());
    if (instruction.is_memory()) {
      Access& access = graph.access(instruction);
      access.pc = instruction.pc;
      std::copy(sources.begin() + op.source_count, sources.end(), access.atomic.last_sources.begin());
    }
    for (u32 size = 0; op.code == Code::kTexture && size < kTexelSizes; ++size) {
      program.accesses[op.detail + size].pc = instruction.pc;
    }
    if (op.code == Code::kJump && block.next[0] == id + 1 && layout.joins[id] == kNone) break;
    if (op.code == Code::kJump || op.code == Code::kBranch) {
      op.target = start_of(block.next[0]);
      op.join = start_of(layout.joins[id]);
    }
    program.ops.push_back(op);
    program.origins.push_back(instruction.origin);
  }
  // Lanes pass a join separately, and a loop head again after a pause, so the last operation has the weight.
  if (program.ops.size() > first) program.ops.back().weight = std::max(block.weight, 1U);
  if (block.next.size() == 2 && block.next[1] != id + 1) {
    program.ops.push_back({.code = Code::kJump, .target = start_of(block.next[1])});
    program.origins.push_back(block.terminator().origin);
  }
}

}  // namespace

void assemble(const Graph& graph, const Layout& layout, std::vector<LoopSlice> loops) {
  const Liveness liveness(graph);
  const Slots slots(graph, liveness);
  static_assert(ptx::kMostLiveRegisters <= std::numeric_limits<Slot>::max());
  if (slots.count() > ptx::kMostLiveRegisters)
    fail_limit("at most {} registers and constants may be live at once", ptx::kMostLiveRegisters);

  Program& program = graph.program;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) append_block(graph, id, layout, slots);
  program.constants = slots.constants();
  program.slot_count = slots.count();
  program.unwritten_slots = slots(liveness.live_in(0));
  for (LoopSlice& loop : loops) {
    loop.loop.slice = slots(loop.slice);
    loop.loop.value_slots = slots(loop.values);
    program.loops.push_back(std::move(loop.loop));
  }
}

}  // namespace warpsan::lower
