// Loads whose checks wait until it is known that their values are used. lower/held_loads.cpp says when.
#include "machine/ops/access.h"
#include "machine/ops/shape.h"

namespace warpsan::machine {
namespace {

constexpr size_t kMostHeldLoads = 64;  // for a warp; past that the oldest counts as used
constexpr u32 kKey = lower::kFirstValue;

void check(const Step& step, const HeldLoad& load, LaneMask lanes) {
  if (lanes == 0) return;
  const lower::Op& op = step.launch.program.ops[load.pc];
  Step then = step;
  then.pc = load.pc;
  then.lanes = lanes;
  check_load_from(then, op, {load.low, load.high, step.launch.program.accesses[op.detail].may_be_global()});
}

void drop_finished(std::vector<HeldLoad>& held) {
  std::erase_if(held, [](const HeldLoad& load) { return load.lanes == 0; });
}

}  // namespace

void hold_load(Step& step, const lower::Op& op) {
  const LaneMask lanes = step.lanes & nonzero_lanes(step.source(op, lower::kGuard));
  step.use(op, lower::kAddressLow, lanes, UndefinedUse::Kind::kAddress);
  Addresses addresses;
  addresses.compute(step, op, step.launch.program.accesses[op.detail].space);
  HeldLoad fresh{step.pc, lanes, step.source(op, kKey), addresses.low, addresses.high};
  // A value that goes anywhere but to local memory is used at once.
  const Lanes& windows = step.source(op, kKey + 1);
  fresh.lanes &= lanes_where([&](u32 lane) { return windows[lane] == lower::kLocalWindow; });
  check(step, fresh, lanes & ~fresh.lanes);

  std::vector<HeldLoad>& held = step.warp.held_loads;
  for (HeldLoad& old : held) {
    if (old.pc == fresh.pc)
      old.lanes &= ~(fresh.lanes & lanes_where([&](u32 lane) { return old.keys[lane] == fresh.keys[lane]; }));
  }
  if (held.size() >= kMostHeldLoads) {
    check(step, held.front(), held.front().lanes & step.warp.paths.live());
    held.front().lanes = 0;
  }
  drop_finished(held);
  if (fresh.lanes != 0) held.push_back(fresh);
}

void keep_loads(Step& step, const lower::Op& op) {
  const auto keeping = op.as<lower::Keeping>();
  const Lanes& firsts = step.source(op, 0);
  const u32 count = step.source(op, 1)[0];
  const LaneMask is_set = nonzero_lanes(step.source(op, 2));
  const LaneMask lanes = step.lanes & (keeping.negated ? ~is_set : is_set);
  for (HeldLoad& load : step.warp.held_loads) {
    const LaneMask meant = load.lanes & lanes & lanes_where([&](u32 lane) {
                             return load.keys[lane] - firsts[lane] - op.offset < count;
                           });
    if (keeping.checks) check(step, load, meant);
    load.lanes &= ~(keeping.drops_others ? lanes : meant);
  }
  drop_finished(step.warp.held_loads);
}

}  // namespace warpsan::machine
