#include "machine/steering.h"

#include <algorithm>

namespace warpsan::machine {
namespace {

using When = Delay::When;

// Each hold costs a round of all the resident blocks, so a long run is steered only through its start.
constexpr size_t kMostHolds = 4096;
constexpr u64 kMostTurns = 1 << 21;
// A hold outlasts this many rounds in which others work, or a few in which some of them wait.
constexpr u32 kRoundsPerHold = 48;
constexpr u32 kRoundsPerWait = 16;

bool fits(u64 wanted, u64 actual) { return wanted == Delay::kAny || wanted == actual; }

}  // namespace

bool is_switch_point(const lower::Program& program, Pc pc) {
  const lower::Op& op = program.ops[pc];
  switch (op.code) {
    case lower::Code::kLoad:
    case lower::Code::kStore:
    case lower::Code::kAtomic: {
      const lower::Access& access = program.accesses[op.detail];
      return access.route.tests_mbarrier || (access.is_strong() && access.space != lower::Space::kLocal);
    }
    case lower::Code::kBarrier:  // which warps meet may depend on who comes first
      return op.as<lower::Barrier>().has_count;
    case lower::Code::kAsync:
      return program.async[op.detail].kind == lower::Async::Kind::kSignal ||
             program.async[op.detail].is_bulk();
    default:
      return false;
  }
}

Steering::Steering(Schedule schedule, const lower::Program& program)
    : schedule_(std::move(schedule)),
      program_(program),
      is_watched_(program.ops.size()),
      visits_(program.ops.size()) {
  for (Pc pc = 0; schedule_.walks && pc < program.ops.size(); ++pc)
    is_watched_[pc] = is_switch_point(program, pc);
  for (const Delay& delay : schedule_.delays) {
    if (delay.when != When::kAtStart) is_watched_[delay.site] = true;
  }
}

std::vector<Delay> Steering::all_holds() const {
  std::vector<Delay> holds = history_;
  for (const Held& held : held_) holds.push_back(held.exactly);
  return holds;
}

void Steering::hold_at_start(Launch& launch, Cta& cta) {
  for (Warp& warp : cta.warps) {
    const auto delay = std::ranges::find_if(schedule_.delays, [&](const Delay& each) {
      return each.when == When::kAtStart && fits(each.block, cta.block) && fits(each.warp, warp.index);
    });
    if (delay == schedule_.delays.end()) continue;
    Step step = step_in(launch, cta, warp);
    step.follow(warp.paths.all.back());
    hold(step, delay - schedule_.delays.begin(), {.block = cta.block, .warp = warp.index});
  }
}

bool Steering::hold_before(Step& step) {
  LaneMask& released_lanes = step.warp.released_lanes;
  if ((released_lanes & step.lanes) != 0) {
    released_lanes &= ~step.lanes;
    return false;
  }
  ++visits_[step.pc];
  if (!is_watched_[step.pc]) return false;
  ++own_visits(step);
  return hold_if_due(step, When::kBefore);
}

bool Steering::hold_if_due(Step& step, When when) {
  if (history_.size() + held_.size() >= kMostHolds || turns_spent_ > kMostTurns) return false;
  const u64 own_visit = own_visits(step) - 1;
  const auto delay = std::ranges::find_if(schedule_.delays, [&](const Delay& each) {
    return each.when == when && each.site == step.pc && fits(each.block, step.cta.block) &&
           fits(each.warp, step.warp.index) && (each.lanes & step.lanes) != 0 &&
           fits(each.visit, each.warp == Delay::kAny ? visits_[step.pc] - 1 : own_visit);
  });
  const bool is_named = delay != schedule_.delays.end();
  if (!is_named && !(schedule_.walks && when == When::kBefore && is_switch_point(program_, step.pc)))
    return false;

  step.warp.paths.all.back().pc = step.pc + (when == When::kAfter ? 1 : 0);
  const LaneMask lanes = is_named && !step.launch.is_lockstep ? delay->lanes : kAllLanes;
  if (lanes != kAllLanes) step.warp.paths.set_apart(lanes & step.lanes);
  hold(step, delay - schedule_.delays.begin(),
       {when, step.pc, step.cta.block, step.warp.index, own_visit, lanes});
  return true;
}

void Steering::hold(Step& step, size_t rank, Delay exactly) {
  Path& path = step.warp.paths.all.back();
  path.state = Path::State::kHeld;
  held_.push_back({&step.cta, path.lanes, rank, exactly});
  step.launch.observer->held(step.where().with_lanes(path.lanes), exactly.when);
}

void Steering::end_round(Launch& launch, size_t blocks, bool ran, bool waited) {
  turns_spent_ += blocks * launch.thread_ids.size() * (waited ? kRoundsPerWait : 1);
  impatience_ += waited ? kRoundsPerWait : 1;
  if (ran && impatience_ < kRoundsPerHold) return;
  impatience_ = 0;
  release_one(launch);
}

void Steering::release_one(Launch& launch) {
  auto next = std::ranges::min_element(held_, {}, &Held::rank);
  if (schedule_.walks)
    next = held_.begin() + static_cast<s64>(launch.scheduler.next_in_walk(history_.size(), held_.size()));
  Warp& warp = next->cta->warps[next->exactly.warp];
  std::ranges::find(warp.paths.all, next->lanes, &Path::lanes)->state = Path::State::kReady;
  if (next->exactly.when == When::kBefore) warp.released_lanes |= next->lanes;
  history_.push_back(next->exactly);
  held_.erase(next);
}

}  // namespace warpsan::machine
