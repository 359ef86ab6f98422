#include "machine/tmem/tmem.h"

namespace warpsan::machine {
namespace {

using Kind = TmemOp::Kind;
using Misuse = TmemMisuse::Kind;

// Returns whether the instruction has the blocks that it needs.
bool check_group(const AsyncStep& at) {
  const Step& step = at.step;
  std::optional<Where>& first = tensor_memory_of(step.cta).usage.first_with_group;
  if (!first) first = at.where();
  const lower::Program& program = step.launch.program;
  if (program.async[program.ops[first->pc].detail].tmem.blocks != at.op.tmem.blocks)
    report_tmem_misuse(step, {.where = at.where(), .kind = Misuse::kMixedGroups, .other = first});
  if (!at.op.tmem.is_for_pair() || (step.cta.rank ^ 1) < step.cta.cluster.size()) return true;
  report_tmem_misuse(step, {.where = at.where(), .kind = Misuse::kNoPeer});
  return false;
}

void commit(const AsyncStep& at) {
  const u32 lane = first_lane(at.lanes);
  const u64 mbarrier = at.wide(Async::kMbarrier, lane);
  if (!at.op.multicasts) return arrive_for_commit(at, mbarrier);
  for (const u32 rank : EachLane(multicast_ranks(at)))
    arrive_for_commit(at, address_in_block(at.step, mbarrier, rank));
}

// The lanes have just met, but may be on several paths. The first of them acts for the warp.
bool manage_columns(const AsyncStep& at, const lower::Op& op) {
  const LaneMask live = at.step.warp.paths.live();
  if (!has_lane(at.lanes, first_lane(live))) return true;
  const AsyncStep warp = at.with_lanes(live);
  if (!check_group(warp)) {
    if (op.result_count != 0) spoil_register(at.step, op.operands.results[0]);
    return true;
  }
  if (at.op.tmem.kind == Kind::kAllocate) return allocate_columns(warp, op);
  if (at.op.tmem.kind == Kind::kFree) return free_columns(warp);
  tensor_memory_of(at.step.cta).usage.relinquished_at = warp.where();
  return true;
}

void issue_for_each_lane(const AsyncStep& at, void (*issue)(const AsyncStep&)) {
  if (!check_group(at)) return;
  for (const u32 lane : EachLane(at.lanes)) issue(at.with_lanes(lane_bit(lane)));
}

}  // namespace

TensorMemory& tensor_memory_of(Cta& cta) {
  if (cta.tensor_memory == nullptr)
    cta.tensor_memory = std::make_unique<TensorMemory>(cta.block_slot, cta.cluster.size() > 1);
  return *cta.tensor_memory;
}

std::span<const std::unique_ptr<Cta>> blocks_of(const AsyncStep& at) {
  const u32 count = at.op.tmem.blocks;
  const Cta& cta = at.step.cta;
  return cta.cluster.subspan(cta.rank - cta.rank % count, count);
}

void refuse_operands(const AsyncStep& at, const Error& error) {
  if (error.kind == Error::Kind::kUnsupported)
    return at.step.fail(Failure::Kind::kUnsupported, error.message);
  at.refuse(error.message);
}

void spoil_register(Step& step, lower::Slot slot) {
  const u32 source = step.launch.taint_source({.kind = TaintSource::Kind::kInvalidLoad});
  LaneTaints taints;
  for (const u32 lane : EachLane(step.lanes)) taints.set(lane, {.bits = ~0U, .source = source});
  step.write(slot, {}, step.lanes);
  step.warp.taints.assign(slot, taints, step.lanes);
}

u32 uniform_operand(const AsyncStep& at, u32 operand) {
  const Lanes& values = at.step.registers.read(at.op.sources[operand]);
  const u32 first = values[first_lane(at.lanes)];
  if (const LaneMask others = at.lanes & lanes_where([&](u32 lane) { return values[lane] != first; }))
    report_tmem_misuse(at.step, {.where = at.where().with_lanes(others), .kind = Misuse::kDifferentOperands});
  return first;
}

bool execute_tmem(const AsyncStep& at, const lower::Op& op) {
  const TmemOp& tmem = at.op.tmem;
  const LaneMask live = at.step.warp.paths.live();
  if (tmem.is_by_warp() && !tmem.is_wait() && live != kAllLanes)
    report_tmem_misuse(at.step, {.where = at.where().with_lanes(live), .kind = Misuse::kPartialWarp});
  switch (tmem.kind) {
    case Kind::kAllocate:
    case Kind::kFree:
    case Kind::kRelinquish:
      return manage_columns(at, op);
    case Kind::kLoad:
      load_from_tmem(at);
      break;
    case Kind::kStore:
      store_to_tmem(at);
      break;
    case Kind::kCopy:
      issue_for_each_lane(at, copy_to_tmem);
      break;
    case Kind::kShift:
      issue_for_each_lane(at, shift_in_tmem);
      break;
    case Kind::kProduct:
      issue_for_each_lane(at, multiply_in_tmem);
      break;
    case Kind::kCommit:
      issue_for_each_lane(at, commit);
      break;
    case Kind::kWaitForLoads:
    case Kind::kWaitForStores:
    case Kind::kFenceBefore:
    case Kind::kFenceAfter:
      tell_of_tmem(at.step, &TmemObserver::executed, at.where(), tmem.kind);
  }
  return !at.step.launch.failure;
}

}  // namespace warpsan::machine
