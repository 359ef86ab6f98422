// `setmaxnreg`, after the PTX ISA. A block starts with an empty pool; `.dec` gives registers to it, and
// `.inc` waits until it can take them. The first warp of a warpgroup to ask takes enough for all four, so
// whole warpgroups wait. An instruction that leaves the count as it is does nothing, and needs no company.
//
// Invariant: each warp has its warpgroup's count, or is behind by one change.
//
// The ISA does not say what becomes of an exited warp's registers. Here they serve the others, so that a hang
// is certain, and a block that needed them is pointed out. Missing synchronisation between two changes is
// seen only if a warp does get ahead.
#include "machine/async/async_step.h"

namespace warpsan::machine {
namespace {

using Misuse = AsyncMisuse::Kind;
using Warpgroup = RegisterPool::Warpgroup;

RegisterPool& pool_of(Step& step) {
  std::unique_ptr<RegisterPool>& pool = step.cta.register_pool;
  if (pool != nullptr) return *pool;
  const u32 initial = step.launch.pooled_registers;
  const u32 warps = step.cta.warps.size();
  pool = std::make_unique<RegisterPool>(RegisterPool{.initial = initial});
  pool->registers.assign(warps, initial);
  for (u32 first = 0; first < warps; first += lower::kWarpsInWarpgroup)
    pool->warpgroups.push_back({low_bits(lower::kWarpsInWarpgroup) << first & low_bits(warps), initial});
  return *pool;
}

// The pool as the warp of one step uses it.
class PoolUser {
 public:
  explicit PoolUser(Step& step)
      : step_(step),
        pool_(pool_of(step)),
        group_(pool_.warpgroups[step.warp.index / lower::kWarpsInWarpgroup]) {}

  bool set(const Where& where, u32 count, bool raises) {
    const u32 own = pool_.registers[where.warp];
    if (count == own) return true;
    if (raises != (count > own)) {
      report({.where = where, .kind = Misuse::kWrongDirection, .value = count, .limit = own});
      return true;
    }
    if (!has_lane(group_.behind, where.warp)) {
      if (!begin_change(where, count)) return stop_at_gate(step_);
    } else if (count != group_.registers) {
      report({.where = where,
              .kind = Misuse::kDifferentCounts,
              .value = count,
              .limit = group_.registers,
              .other = group_.change});
    }
    catch_up(1U << where.warp);
    check_exited_warps();
    return true;
  }

  void leave() {
    check_exited_warps();
    open_gates(step_.cta.warps);
    if (step_.cta.live_warps != 0 || pool_.balance >= 0) return;
    const lower::Program& program = step_.launch.program;
    report({.where = pool_.overdraft,
            .kind = Misuse::kServedByExitedWarp,
            .value = program.async[program.ops[pool_.overdraft.pc].detail].number});
  }

 private:
  void report(const AsyncMisuse& misuse) const { tell(step_, &AsyncObserver::misused, misuse); }

  Where warp_at_change(u32 warps) const {
    Where where = group_.change.with_lanes(kAllLanes);
    where.warp = first_lane(warps);
    return where;
  }

  u32 exited_warps() const {
    u32 exited = 0;
    for (const Warp& warp : step_.cta.warps) exited |= warp.paths.live() == 0 ? 1U << warp.index : 0;
    return exited;
  }

  // Returns false if the pool is too low.
  bool begin_change(const Where& where, u32 count) {
    if (group_.behind != 0) {
      report({.where = where,
              .kind = Misuse::kAheadOfWarpgroup,
              .value = count,
              .other = warp_at_change(group_.behind)});
      catch_up(group_.behind);
    }
    if (count > group_.registers) {
      const auto needed = static_cast<s32>((count - group_.registers) * lane_count(group_.warps));
      s32 available = pool_.balance;
      for (const u32 warp : EachLane(exited_warps())) available += static_cast<s32>(pool_.registers[warp]);
      if (available < needed) return false;
      pool_.balance -= needed;
      if (pool_.balance < 0) pool_.overdraft = where;
    }
    group_ = {group_.warps, count, where, group_.warps};
    return true;
  }

  // After a misuse this is done for the warps that failed to, so that one fault gives one finding.
  void catch_up(u32 warps) {
    for (const u32 warp : EachLane(warps)) {
      u32& own = pool_.registers[warp];
      if (own > group_.registers) pool_.balance += static_cast<s32>(own - group_.registers);
      own = group_.registers;
    }
    group_.behind &= ~warps;
    open_gates(step_.cta.warps);
  }

  void check_exited_warps() {
    const u32 absent = group_.behind & exited_warps();
    if (absent == 0) return;
    report({.where = group_.change,
            .kind = Misuse::kSkippedByWarp,
            .value = group_.registers,
            .other = warp_at_change(absent)});
    catch_up(absent);
  }

  Step& step_;
  RegisterPool& pool_;
  Warpgroup& group_;
};

}  // namespace

// The lanes have just met, but may be on several paths. The first of them acts for the warp.
bool set_registers(const AsyncStep& at) {
  const LaneMask live = at.step.warp.paths.live();
  if (at.step.launch.pooled_registers == 0 || !has_lane(at.lanes, first_lane(live))) return true;
  return PoolUser(at.step).set(at.where().with_lanes(live), at.op.number,
                               at.op.kind == Async::Kind::kRaiseRegisters);
}

void leave_register_pool(Step& step) { PoolUser(step).leave(); }

}  // namespace warpsan::machine
