// At each loop head a warp may yield, be probed, or be parked.
//
// A loop whose exit depends on a strong read or a clock is probed after a few passes, and yields after a few
// more. Any other loop yields only after thousands, and is probed for a short while after each such turn.
#include <algorithm>

#include "machine/ops/ops.h"
#include "machine/parking.h"

namespace warpsan::machine {
namespace {

// A CAS loop loses a lane with each pass, and is not waiting. So such a pass counts for less.
constexpr u32 kSameLanesPass = 8;
constexpr u32 kProbeAfter = 32;
constexpr u32 kYieldAfter = 64;

bool waits(const lower::Loop& loop) { return loop.polls || loop.timed; }

bool is_within(const lower::Program& program, const lower::Loop& inner, const lower::Loop& outer) {
  return &inner == &outer ||
         (inner.parent != kNone && is_within(program, program.loops[inner.parent], outer));
}

void update_idle_lanes(Cta& cta, Warp& warp) {
  LaneMask idle = 0;
  for (const Probe& probe : warp.probes) idle |= probe.is_idle ? probe.lanes() : 0;
  if (warp.idle != idle) ++cta.progress_count;
  warp.idle = idle;
}

template <typename Predicate>
void drop_probes_if(Cta& cta, Warp& warp, const Predicate& predicate) {
  if (std::erase_if(warp.probes, predicate) != 0) update_idle_lanes(cta, warp);
}

bool is_quiescent(const Cta& cta, const Warp& warp, bool is_lockstep) {
  const auto has_settled = [&](const Probe& probe) {
    return !probe.is_idle || (probe.progress_count == cta.progress_count && probe.quiescent_repeats >= 2);
  };
  LaneMask able = warp.paths.lanes_in(Path::State::kReady) | warp.paths.lanes_in(Path::State::kDelayed) |
                  warp.paths.joined_lanes();
  if (is_lockstep) {
    const bool can_run = !warp.paths.all.empty() && warp.paths.all.back().state == Path::State::kReady;
    able = can_run ? warp.paths.all.back().lanes : warp.paths.lanes_in(Path::State::kDelayed);
  }
  return (able & ~warp.idle) == 0 && std::ranges::all_of(warp.probes, has_settled);
}

// Lanes that meet others in their loop cannot be parked alone. The whole block is, once nothing has run in
// it but idle lanes, for so long that each of those has been through its full cycle.
LoopOutcome idle_with_block(Step& step, Probe& probe) {
  Cta& cta = step.cta;
  probe.is_idle = true;
  update_idle_lanes(cta, step.warp);
  probe.quiescent_repeats = probe.progress_count == cta.progress_count ? probe.quiescent_repeats + 1 : 0;
  probe.progress_count = cta.progress_count;
  if (!std::ranges::all_of(
          cta.warps, [&](const Warp& warp) { return is_quiescent(cta, warp, step.launch.is_lockstep); })) {
    return LoopOutcome::kYieldedWaiting;
  }
  for (Warp& warp : cta.warps) {
    for (const Probe& idle : warp.probes) {
      if (idle.is_idle) cta.idle_watches.push_back(idle.watch());
    }
    // The end of a wait within an idle loop only leads to its next pass, so it is no reason to wake the
    // block.
    for (size_t watch = warp.watches.size(); watch-- > 0;) {
      if ((warp.watches[watch].lanes & ~warp.idle) == 0) wake(warp, watch);
    }
  }
  cta.is_parked = true;
  return LoopOutcome::kYieldedWaiting;
}

LoopOutcome examine(Step& step, Probe& probe) {
  Warp& warp = step.warp;
  if (!probe.repeats(step.registers)) {
    if (probe.is_idle && probe.is_between_copies()) {
      probe.is_idle = false;
      update_idle_lanes(step.cta, warp);
    }
    return LoopOutcome::kGoOn;
  }
  if (probe.cooperates) return idle_with_block(step, probe);
  warp.watches.push_back(probe.watch());
  warp.spin_budget.polling = kProbeAfter;
  drop_probes_if(step.cta, warp, [&](const Probe& other) { return &other == &probe; });
  return LoopOutcome::kParked;
}

Probe* find_probe(Step& step, const lower::Loop& loop) {
  const auto found = std::ranges::find_if(step.warp.probes, [&](const Probe& probe) {
    return &probe.loop() == &loop && probe.lanes() == step.lanes;
  });
  return found == step.warp.probes.end() ? nullptr : &*found;
}

LoopOutcome probe_loop(Step& step, const lower::Loop& loop) {
  Warp& warp = step.warp;
  drop_probes_if(step.cta, warp, [&](const Probe& probe) {
    if ((probe.lanes() & step.lanes) == 0) return false;
    return &probe.loop() == &loop ? probe.lanes() != step.lanes
                                  : !is_within(step.launch.program, loop, probe.loop());
  });
  if (Probe* probe = find_probe(step, loop)) return examine(step, *probe);
  // A parallel run proves no hang, and only has to see lanes that wait for their own warp.
  const bool may_skip = step.launch.worker != nullptr && step.lanes == warp.paths.live();
  const bool is_due =
      warp.spin_budget.probing > 0 || (loop.polls && warp.spin_budget.polling >= kProbeAfter && !may_skip);
  if (is_due && !loop.slice_is_timed) warp.probes.emplace_back(loop, step.lanes, step.registers);
  return LoopOutcome::kGoOn;
}

void remember_spin(Step& step, const lower::Loop& loop) {
  const Probe* probe = find_probe(step, loop);
  if (probe == nullptr || step.lanes == step.warp.paths.live() || step.warp.spun_on) return;
  if (probe->is_between_copies() || !probe->memory_is_unchanged()) return;
  step.warp.spun_on = probe->watch();
}

// Returns whether the pass has used up a turn, after which every loop is probed for a while.
bool count_pass(SpinBudget& spin_budget) {
  if (--spin_budget.passes_left > 0) return false;
  spin_budget.passes_left = kPassesPerTurn;
  // Long windows are rare, so they cost little, yet in the end one covers any cycle.
  constexpr int kLongestWindow = 24;
  spin_budget.probing =
      std::max(spin_budget.probing, 4U << std::min(std::countr_zero(++spin_budget.turns), kLongestWindow));
  return true;
}

}  // namespace

LoopOutcome pass_loop_head(Step& step, const lower::Loop& loop) {
  SpinBudget& spin_budget = step.warp.spin_budget;
  if (waits(loop)) {
    spin_budget.polling += spin_budget.polling_lanes == step.lanes ? kSameLanesPass : 1;
    spin_budget.polling_lanes = step.lanes;
  }
  if (const LoopOutcome outcome = probe_loop(step, loop); outcome != LoopOutcome::kGoOn) return outcome;
  if (spin_budget.probing > 0 && --spin_budget.probing == 0) {
    drop_probes_if(step.cta, step.warp,
                   [](const Probe& probe) { return !probe.is_idle && !probe.loop().polls; });
  }

  if (spin_budget.polling >= kYieldAfter && waits(loop)) {
    spin_budget.polling = step.launch.scheduler.head_start(step.cta.block, step.warp.cycles, kYieldAfter);
    step.launch.waits_on_time |= loop.timed;
    remember_spin(step, loop);
    // A parallel run takes the end of a phase for progress, so only a probe stops a loop that keeps arriving.
    if (step.launch.worker != nullptr) count_pass(spin_budget);
    return LoopOutcome::kYieldedWaiting;
  }
  return count_pass(spin_budget) ? LoopOutcome::kYielded : LoopOutcome::kGoOn;
}

void exhaust_spin_budget(Warp& warp) {
  warp.spin_budget.polling = std::max(warp.spin_budget.polling, kYieldAfter);
}

void note_cooperation(Warp& warp, LaneMask lanes) {
  for (Probe& probe : warp.probes)
    probe.cooperates |= (probe.lanes() & lanes) != 0 && (lanes & ~probe.lanes()) != 0;
}

void drop_departed_probes(Step& step) {
  drop_probes_if(step.cta, step.warp, [&](const Probe& probe) {
    return (probe.lanes() & step.lanes) != 0 && (step.pc < probe.loop().head || step.pc > probe.loop().last);
  });
}

void drop_probes(Cta& cta, Warp& warp, LaneMask lanes) {
  drop_probes_if(cta, warp, [&](const Probe& probe) { return (probe.lanes() & lanes) != 0; });
}

}  // namespace warpsan::machine
