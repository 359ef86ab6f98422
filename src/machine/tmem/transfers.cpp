// `tcgen05.ld` and `tcgen05.st`, between a warp's registers and its quarter of tensor memory.
#include "machine/tmem/footprint.h"

namespace warpsan::machine {
namespace {

using Shape = TmemOp::Shape;

constexpr u32 kHalf = 0xFFFF;

// Which cell each register of each thread goes with. PTX ISA, "Matrix fragments for shape .32x32b" and on.
class Transfer {
 public:
  Transfer(const AsyncStep& at, u32 registers)
      : at_(at),
        op_(at.op.tmem),
        memory_(tensor_memory_of(at.step.cta)),
        registers_(registers),
        lanes_(op_.shape == Shape::k32x32 ? kWarpSize : kWarpSize / 2),
        width_(op_.packs ? 2 : 1),
        first_(TmemCell::at_address(uniform_operand(at, Async::kTarget))) {
    check_lanes();
  }

  TensorMemory& memory() const { return memory_; }
  // Whether a register of the warp is just a column of its quarter.
  bool is_plain() const { return op_.shape == Shape::k32x32 && !op_.packs && at_.lanes == kAllLanes; }

  // With packing, the next column has the high half.
  TmemCell cell_of(u32 thread, u32 index) const {
    const TmemCell cell = relative_cell(thread, index);
    const u32 split = op_.shape == Shape::k16x32Twice && thread >= lanes_ ? op_.split_offset : 0;
    return {first_.lane + cell.lane, first_.column + split + width_ * cell.column};
  }

  // Returns whether its columns are allocated.
  bool announce(bool writes) const {
    TmemFootprint footprint(at_);
    const bool is_split = op_.shape == Shape::k16x32Twice;
    const u32 columns = width_ * registers_ * (is_split ? 1 : kWarpSize / lanes_);
    for (u32 part = 0; part < (is_split ? 2 : 1); ++part) {
      const TmemTile tile{{first_.column + part * std::min(op_.split_offset, kTmemColumns), columns},
                          lanes_from(first_.lane, lanes_)};
      if (!(writes ? footprint.write(memory_, tile) : footprint.read(memory_, tile))) return false;
    }
    footprint.tell();
    return true;
  }

 private:
  // After a fault it goes on in its own quarter.
  void check_lanes() {
    const u32 quarter = at_.step.warp.index % kTmemQuarters * kWarpSize;
    const u32 allowed = quarter + first_.lane % kWarpSize / lanes_ * lanes_;
    if (first_.lane == allowed) return;
    report_tmem_misuse(at_.step, {.where = at_.where(),
                                  .kind = TmemMisuse::Kind::kOutsideQuarter,
                                  .value = first_.lane,
                                  .limit = lanes_});
    first_.lane = allowed;
  }

  TmemCell relative_cell(u32 thread, u32 index) const {
    switch (op_.shape) {
      case Shape::k16x64:
        return {thread / 4 + thread % 2 * 8, thread / 2 % 2 + 2 * index};
      case Shape::k16x128:
        return {thread / 4 + index % 2 * 8, thread % 4 + index / 2 * 4};
      case Shape::k16x256:
        return {thread / 4 + index / 2 % 2 * 8, thread % 4 * 2 + index % 2 + index / 4 * 8};
      default:
        return {thread % lanes_, index};
    }
  }

  const AsyncStep& at_;
  const TmemOp& op_;
  TensorMemory& memory_;
  u32 registers_;
  u32 lanes_;  // of tensor memory
  u32 width_;  // the columns that one register takes
  TmemCell first_;
};

void load_by_thread(const AsyncStep& at, const Transfer& transfer, u32 index) {
  Step& step = at.step;
  TensorMemory& memory = transfer.memory();
  Lanes values{};
  LaneTaints taints;
  for (const u32 thread : EachLane(at.lanes)) {
    const TmemCell cell = transfer.cell_of(thread, index);
    if (!at.op.tmem.packs) {
      values[thread] = *memory.at(cell);
      taints.set(thread, cell_taint(step, memory, cell));
      continue;
    }
    const TmemCell next{cell.lane, cell.column + 1};
    const Taint high = cell_taint(step, memory, next, 2);
    values[thread] = (*memory.at(cell) & kHalf) | *memory.at(next) << 16;
    taints.set(thread, merged(cell_taint(step, memory, cell, 2), high.with_bits(high.bits << 16)));
  }
  step.write(at.op.results[index], values, at.lanes);
  if (taints.lanes() != 0) step.warp.taints.assign(at.op.results[index], taints, at.lanes);
}

void store_cell(Step& step, TensorMemory& memory, TmemCell cell, u32 value, Taint taint) {
  *memory.at(cell) = value;
  if (taint && taint.source == 0) {
    taint.source = step.launch.taint_source(
        {.kind = TaintSource::Kind::kRegister, .program = &step.launch.program, .pc = step.pc});
  }
  memory.region.set_taint(cell.offset(), 4, taint);
}

void store_by_thread(const AsyncStep& at, const Transfer& transfer, u32 index) {
  const lower::Slot slot = at.op.sources[Async::kValues + index];
  for (const u32 thread : EachLane(at.lanes)) {
    const TmemCell cell = transfer.cell_of(thread, index);
    const u32 value = at.step.registers.read(slot)[thread];
    const Taint taint = at.step.warp.taints[slot][thread];
    if (!at.op.tmem.packs) {
      store_cell(at.step, transfer.memory(), cell, value, taint);
      continue;
    }
    store_cell(at.step, transfer.memory(), cell, value & kHalf, taint.with_bits(taint.bits & kHalf));
    store_cell(at.step, transfer.memory(), {cell.lane, cell.column + 1}, value >> 16,
               taint.with_bits(taint.bits >> 16));
  }
}

}  // namespace

void load_from_tmem(const AsyncStep& at) {
  const std::vector<lower::Slot>& results = at.op.results;
  const Transfer transfer(at, results.size());
  if (!transfer.announce(false)) {
    for (const lower::Slot slot : results) spoil_register(at.step, slot);
    return;
  }
  TensorMemory& memory = transfer.memory();
  for (u32 index = 0; index < results.size(); ++index) {
    const TmemCell first = transfer.cell_of(0, index);
    if (!transfer.is_plain() || !memory.region.is_range_defined(first.offset(), sizeof(Lanes))) {
      load_by_thread(at, transfer, index);
      continue;
    }
    Lanes values;
    std::copy_n(memory.at(first), kWarpSize, values.begin());
    at.step.write(results[index], values, at.lanes);
  }
}

void store_to_tmem(const AsyncStep& at) {
  const auto sources = std::span(at.op.sources).subspan(Async::kValues);
  const Transfer transfer(at, sources.size());
  if (!transfer.announce(true)) return;
  TensorMemory& memory = transfer.memory();
  for (u32 index = 0; index < sources.size(); ++index) {
    if (!transfer.is_plain() || at.step.warp.taints[sources[index]].lanes() != 0) {
      store_by_thread(at, transfer, index);
      continue;
    }
    const TmemCell first = transfer.cell_of(0, index);
    std::ranges::copy(at.step.registers.read(sources[index]), memory.at(first));
    memory.region.define_words(first.offset(), kWarpSize);
  }
}

}  // namespace warpsan::machine
