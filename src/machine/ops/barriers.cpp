// Block barriers. A warp arrives once all its live lanes have, and then counts as 32 threads.
#include <algorithm>

#include "machine/ops/ops.h"

namespace warpsan::machine {
namespace {

using lower::Barrier;
using State = Path::State;

void give_reduction(Step& step, const lower::Op& op, LaneMask lanes, const BarrierState& state) {
  const Barrier::Kind kind = op.as<Barrier>().kind;
  u32 value = state.votes;
  if (kind == Barrier::Kind::kAnd) value = state.votes == state.threads ? 1 : 0;
  if (kind == Barrier::Kind::kOr) value = state.votes != 0 ? 1 : 0;
  step.write(op.operands.results[0], broadcast(value), lanes);
  if (!state.taint) return;
  LaneTaints taints;
  for (const u32 lane : EachLane(lanes))
    taints.set(lane, state.taint.with_bits(kind == Barrier::Kind::kPopc ? ~0U : 1));
  step.warp.taints.assign(op.operands.results[0], taints, lanes);
}

void complete_if_full(Launch& launch, Cta& cta, u32 id) {
  BarrierState& state = cta.barriers[id];
  if (state.arrivals == 0 || state.arrivals < (state.needed == 0 ? cta.live_warps : state.needed)) return;
  launch.observer->barrier_completed(cta.block_slot, id);
  u64 cycles = 0;
  for (const u32 index : EachLane(state.warps)) cycles = std::max(cycles, cta.warps[index].cycles);
  for (const u32 index : EachLane(state.warps)) {
    Warp& warp = cta.warps[index];
    LaneMask released = 0;
    for (const Path& path : warp.paths.all) {
      if (path.state != State::kInBarrier || path.barrier != id) continue;
      released |= path.lanes;
      const lower::Op& op = launch.program.ops[path.pc];
      if (op.result_count == 0) continue;
      Step step = step_in(launch, cta, warp);
      give_reduction(step, op, path.lanes, state);
    }
    warp.paths.advance(released);
    if (released != 0) warp.cycles = cycles;
  }
  state = {};
  cta.open_barriers &= ~(1U << id);
}

void count_votes(const Step& step, const lower::Op& op, LaneMask lanes, BarrierState& state) {
  if (op.result_count == 0) return;
  state.threads += lane_count(lanes);
  state.votes += lane_count(nonzero_lanes(step.source(op, 2)) & lanes);
  const LaneTaints& taints = step.source_taints(op, 2);
  if ((taints.lanes() & lanes) != 0) state.taint = taints[first_lane(taints.lanes() & lanes)];
}

// Arrives, if all the warp's lanes are at one barrier.
void arrive_if_whole(Step& step) {
  Paths& paths = step.warp.paths;
  if (paths.live() == 0 || paths.lanes_in(State::kAtBarrier) != paths.live()) return;
  const Path first = paths.all.front();
  if (std::ranges::any_of(paths.all, [&](const Path& path) { return path.barrier != first.barrier; })) return;

  const std::vector<lower::Op>& ops = step.launch.program.ops;
  const lower::Op& op = ops[first.pc];
  std::array<BarrierPart, kWarpSize> parts;
  for (size_t i = 0; i < paths.all.size(); ++i) parts[i] = {paths.all[i].pc, paths.all[i].lanes};
  step.pc = first.pc;
  const BarrierArrival arrival{.where = step.where().with_lanes(paths.live()),
                               .barrier = op.as<Barrier>(),
                               .id = step.source(op, 0)[first_lane(first.lanes)],
                               .count = step.source(op, 1)[first_lane(first.lanes)],
                               .parts = {parts.data(), paths.all.size()}};
  step.launch.observer->arrived(arrival);

  // A wrong id or count has been reported. Going on with the nearest right one avoids further alarms.
  BarrierState& state = step.cta.barriers[first.barrier];
  if (state.arrivals++ == 0 && arrival.barrier.has_count) {
    state.needed = std::min<u64>(divide_up<u64>(arrival.count, kWarpSize), step.cta.warps.size());
  }
  state.warps |= 1U << step.warp.index;
  step.cta.open_barriers |= 1U << first.barrier;
  LaneMask passing = 0;
  for (Path& path : paths.all) {
    count_votes(step, ops[path.pc], path.lanes, state);
    path.state = State::kInBarrier;
    if (ops[path.pc].as<Barrier>().kind == Barrier::Kind::kArrive) passing |= path.lanes;
  }
  if (passing != 0) paths.advance(passing);
  complete_if_full(step.launch, step.cta, first.barrier);
}

}  // namespace

void reach_barrier(Step& step, const lower::Op& op) {
  Paths& paths = step.warp.paths;
  step.use(op, 0, step.lanes, UndefinedUse::Kind::kControlOperand);
  step.use(op, 1, step.lanes, UndefinedUse::Kind::kControlOperand);
  if (step.launch.is_lockstep && step.lanes != paths.live() && paths.lanes_in(State::kAtBarrier) == 0) {
    step.launch.observer->split_barrier(step.where(), paths.live() & ~step.lanes);
  }
  for (Probe& probe : step.warp.probes) probe.cooperates |= (probe.lanes() & step.lanes) != 0;

  // Lanes that name different barriers wait apart.
  const Lanes& ids = step.source(op, 0);
  if (op.operands.sources[0] == lower::kZeroSlot) {
    Path& path = paths.all.back();
    path.pc = step.pc;
    path.state = State::kAtBarrier;
    path.barrier = 0;
    return arrive_if_whole(step);
  }
  const u32 join = paths.all.back().join;
  paths.all.pop_back();
  for (LaneMask rest = step.lanes; rest != 0;) {
    const u32 id = ids[first_lane(rest)];
    const LaneMask same = rest & lanes_where([&](u32 lane) { return ids[lane] == id; });
    paths.all.push_back({step.pc, same, join, State::kAtBarrier, static_cast<u8>(id % kBarrierCount)});
    rest &= ~same;
  }
  arrive_if_whole(step);
}

void resolve_barriers(Step& step) {
  arrive_if_whole(step);
  if (step.warp.paths.live() != 0) return;
  for (const u32 id : EachLane(step.cta.open_barriers)) complete_if_full(step.launch, step.cta, id);
}

}  // namespace warpsan::machine
