// How undefined bits pass through computations, after MemorySanitizer.
#include <numeric>

#include "machine/ops/ops.h"

namespace warpsan::machine {
namespace {

using isa::Spread;
using ResultBits = std::array<Lanes, isa::kMaxResultSlots>;

u64 width_mask(isa::OperandType type) { return type.bits == 64 ? ~u64{0} : low_bits(type.bits); }

// One source operand's values and undefined bits.
struct Source {
  const Step* step;
  const lower::Op* op;
  u32 first;  // slot index
  isa::OperandType type;

  u64 value(u32 lane) const {
    const u64 high = type.slots() == 2 ? step->source(*op, first + 1)[lane] : 0;
    return (high << 32 | step->source(*op, first)[lane]) & width_mask(type);
  }
  u64 undefined(u32 lane) const {
    const u64 high = type.slots() == 2 ? step->source_taints(*op, first + 1)[lane].bits : 0;
    return (high << 32 | step->source_taints(*op, first)[lane].bits) & width_mask(type);
  }
};

// Runs the computation with every choice of all zeros or all ones for each source's undefined bits.
ResultBits try_zeros_and_ones(const Step& step, const lower::Op& op, std::span<const Source> sources,
                              LaneMask lanes) {
  std::array<Lanes, isa::kMaxSourceSlots> undefined{};
  std::array<u32, isa::kMaxSourceSlots> choice_bit{};
  u32 choices = 1;
  for (const Source& source : sources) {
    LaneMask tainted = 0;
    for (u32 slot = source.first; slot < source.first + source.type.slots(); ++slot) {
      const LaneTaints& taints = step.source_taints(op, slot);
      tainted |= taints.lanes() & lanes;
      for (const u32 lane : EachLane(taints.lanes() & lanes)) {
        undefined[slot][lane] = taints[lane].bits & width_mask(source.type);
      }
      choice_bit[slot] = choices;
    }
    if (tainted != 0) choices *= 2;
  }

  std::array<Lanes, isa::kMaxSourceSlots + isa::kMaxResultSlots> slots;
  isa::Operands operands = op.operands;
  std::iota(operands.sources.begin(), operands.sources.end(), 0);
  std::iota(operands.results.begin(), operands.results.end(), isa::kMaxSourceSlots);
  ResultBits first;
  ResultBits differences{};
  for (u32 choice = 0; choice < choices; ++choice) {
    for (u32 slot = 0; slot < op.source_count; ++slot) {
      const Lanes& value = step.source(op, slot);
      const u32 fill = (choice & choice_bit[slot]) != 0 ? ~0U : 0;
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        slots[slot][lane] = value[lane] ^ ((value[lane] ^ fill) & undefined[slot][lane]);
      }
    }
    op.compute({.values = slots.data()}, operands);
    for (u32 slot = 0; slot < op.result_count; ++slot) {
      const Lanes& result = slots[isa::kMaxSourceSlots + slot];
      if (choice == 0) first[slot] = result;
      for (u32 lane = 0; lane < kWarpSize; ++lane)
        differences[slot][lane] |= result[lane] ^ first[slot][lane];
    }
  }
  return differences;
}

// The undefined bits that do not depend on trying values, for one lane.
u64 undefined_result(Spread spread, std::span<const Source> sources, u32 lane) {
  u64 undefined = 0;
  for (const Source& source : sources) {
    if (spread != Spread::kBitwise || source.type.is_control) undefined |= source.undefined(lane);
  }
  if (spread == Spread::kEquality) {
    const u64 unknown = sources[0].undefined(lane) | sources[1].undefined(lane);
    const bool is_decided = ((sources[0].value(lane) ^ sources[1].value(lane)) & ~unknown) != 0;
    if (is_decided) undefined = sources.size() > 2 ? sources[2].undefined(lane) : 0;
  }
  return spread_bits(spread, undefined);
}

// The taint to blame in a lane. The side of a `selp` that is not chosen has no part in it.
Taint blamed_taint(const Step& step, const lower::Op& op, std::span<const Source> sources, u32 lane,
                   bool selects) {
  Taint taint;
  for (u32 i = 0; i < sources.size(); ++i) {
    if (selects && i == (sources[2].value(lane) != 0 ? 1 : 0) && sources[2].undefined(lane) == 0) continue;
    for (u32 slot = 0; slot < sources[i].type.slots(); ++slot) {
      taint = merged(taint, step.source_taints(op, sources[i].first + slot)[lane]);
    }
  }
  return taint;
}

[[gnu::noinline]] void compute_tainted(Step& step, const lower::Op& op, LaneMask tainted) {
  const isa::Computation& computation = step.launch.program.computations[op.detail];
  std::array<Source, isa::kMaxSourceSlots> storage{};
  const std::span sources(storage.data(), computation.sources.size());
  for (u32 i = 0, slot = 0; i < sources.size(); slot += sources[i++].type.slots()) {
    sources[i] = {&step, &op, slot, computation.sources[i]};
  }
  const bool is_bitwise = computation.spread == Spread::kBitwise;
  const bool selects = is_bitwise && sources.size() == 3 && sources[2].type.bits == 1;
  const ResultBits tried = is_bitwise ? try_zeros_and_ones(step, op, sources, tainted) : ResultBits{};

  std::array<LaneTaints, isa::kMaxResultSlots> results;
  for (const u32 lane : EachLane(tainted)) {
    const u64 undefined = undefined_result(computation.spread, sources, lane);
    Taint taint = blamed_taint(step, op, sources, lane, selects);
    if (!is_bitwise) taint.is_spent = 1;
    u32 slot = 0;
    for (const isa::OperandType type : computation.results) {
      const u64 bits = type.bits == 1 ? (undefined != 0 ? 1 : 0) : undefined & width_mask(type);
      for (u32 half = 0; half < type.slots(); ++half, ++slot) {
        results[slot].set(lane, taint.with_bits(tried[slot][lane] | static_cast<u32>(bits >> 32 * half)));
      }
    }
  }
  op.compute(step.registers, op.operands);
  for (u32 i = 0; i < op.result_count; ++i)
    step.warp.taints.assign(op.operands.results[i], results[i], step.lanes);
}

}  // namespace

u64 spread_bits(Spread spread, u64 undefined) {
  if (spread == Spread::kUpward) return undefined | -undefined;
  return undefined != 0 ? ~u64{0} : 0;
}

void compute_carefully(Step& step, const lower::Op& op) {
  RegisterTaints& taints = step.warp.taints;
  LaneMask tainted = 0;
  for (u32 i = 0; i < op.source_count; ++i) tainted |= step.source_taints(op, i).lanes() & step.lanes;
  if (tainted != 0 && op.detail != lower::kCopyComputation) return compute_tainted(step, op, tainted);
  op.compute(step.registers, op.operands);
  if (tainted == 0) {
    for (u32 i = 0; i < op.result_count; ++i) taints.clear(op.operands.results[i], step.lanes);
  } else if (op.operands.results[0] != op.operands.sources[0]) {
    taints.assign(op.operands.results[0], step.source_taints(op, 0), step.lanes);
  }
}

}  // namespace warpsan::machine
