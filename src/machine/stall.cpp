// Describes where the threads of a stuck launch are.
#include <algorithm>

#include "machine/grid.h"
#include "machine/parking.h"
#include "machine/tmem/tmem.h"

namespace warpsan::machine {
namespace {

using State = Path::State;

const Mbarrier* mbarrier_of(const Step& step, const Watch& watch) {
  if (watch.object == nullptr || !waits_on_mbarrier(step.launch, watch)) return nullptr;
  return &step.cta.mbarriers.at(watch.object->address + watch.offset);
}

Wait spin_wait(const Step& step, const Watch& watch) {
  Where where = step.where();
  where.pc = watch.loop->site;
  where.lanes = watch.lanes;
  return {.where = where,
          .kind = Wait::Kind::kSpin,
          .loop = watch.loop,
          .object = watch.object,
          .offset = watch.offset,
          .value = watch.value,
          .mbarrier = mbarrier_of(step, watch)};
}

Wait barrier_wait(const Cta& cta, Where where, u32 id) {
  const BarrierState& state = cta.barriers[id];
  Wait wait{.where = where, .kind = Wait::Kind::kBarrier, .barrier = id};
  for (const Warp& warp : cta.warps) {
    wait.expected += lane_count(warp.paths.live());
    for (const Path& path : warp.paths.all) {
      if (path.waits_for_barrier() && path.barrier == id) wait.arrived += lane_count(path.lanes);
    }
  }
  if (state.needed != 0) {
    wait.arrived = state.arrivals * kWarpSize;
    wait.expected = state.needed * kWarpSize;
  }
  return wait;
}

Wait gate_wait(const Step& step, Where where) {
  const lower::Program& program = step.launch.program;
  const lower::Async& op = program.async[program.ops[where.pc].detail];
  if (op.is_tmem()) return allocation_wait(step, where);
  if (op.sets_registers())
    return {.where = where,
            .kind = Wait::Kind::kRegisters,
            .value = op.number,
            .pool = step.cta.register_pool.get()};
  if (op.kind != lower::Async::Kind::kClusterWait) return {.where = where, .kind = Wait::Kind::kWarpgroup};
  Wait wait{
      .where = where, .kind = Wait::Kind::kCluster, .missing = where.lanes & ~step.warp.cluster_arrived};
  for (const std::unique_ptr<Cta>& cta : step.cta.cluster) {
    for (const Warp& warp : cta->warps) {
      wait.expected += lane_count(warp.paths.live());
      wait.arrived += lane_count(warp.paths.live() & warp.cluster_arrived);
    }
  }
  return wait;
}

void add_collective_waits(const Step& step, Where where, std::vector<Wait>& waits) {
  const Lanes& masks = step.source(step.launch.program.ops[where.pc], 0);
  for (LaneMask rest = where.lanes; rest != 0;) {
    const LaneMask named = masks[first_lane(rest)];
    const LaneMask same = rest & lanes_where([&](u32 lane) { return masks[lane] == named; });
    waits.push_back({.where = where.with_lanes(same),
                     .kind = Wait::Kind::kCollective,
                     .named = named,
                     .missing = named & step.warp.paths.live() & ~same});
    rest &= ~same;
  }
}

void add_waits(const Step& step, std::vector<Wait>& waits) {
  const Warp& warp = step.warp;
  Where where = step.where();
  for (const Watch& watch : warp.watches) waits.push_back(spin_wait(step, watch));
  for (const Probe& probe : warp.probes) {
    if (probe.is_idle && step.cta.is_parked) waits.push_back(spin_wait(step, probe.watch()));
  }
  const LaneMask idle = step.cta.is_parked ? warp.idle : 0;
  for (const Path& path : warp.paths.all) {
    where.pc = path.pc;
    where.lanes = path.lanes & ~idle;
    if (where.lanes == 0) continue;
    if (path.waits_for_barrier()) waits.push_back(barrier_wait(step.cta, where, path.barrier));
    if (path.state == State::kAtCollective) add_collective_waits(step, where, waits);
    if (path.state == State::kAtGate) waits.push_back(gate_wait(step, where));
    if (path.state == State::kReady) waits.push_back({.where = where, .kind = Wait::Kind::kStarved});
  }
  for (const Join& join : warp.paths.joins()) {
    where.pc = join.pc;
    where.lanes = join.arrived & ~idle;
    if (where.lanes != 0) waits.push_back({.where = where, .kind = Wait::Kind::kJoin});
  }
}

}  // namespace

Stall Grid::stall() {
  Stall stall{.resident_blocks = resident_.size(),
              .unstarted_blocks = launch_.config.block_count() - next_block_,
              .capacity = limit_,
              .registers = limit_ < capacity_ ? registers_ : 0};
  for (const auto& cta : resident_) {
    for (Warp& warp : cta->warps) add_waits(step_in(launch_, *cta, warp), stall.waits);
  }
  return stall;
}

}  // namespace warpsan::machine
