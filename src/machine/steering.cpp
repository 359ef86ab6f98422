#include "machine/steering.h"

#include <algorithm>

#include "support/invariant.h"

namespace warpsan::machine {
namespace {

using When = Delay::When;

// Each delay costs a round of all the resident blocks, so a long run is steered only through its start.
constexpr size_t kMostDelays = 4096;
constexpr u64 kMostTurns = 1 << 21;
// A delay lasts for this many rounds in which others work, or a few in which some of them wait.
constexpr u32 kRoundsPerDelay = 48;
constexpr u32 kRoundsPerWait = 16;

bool fits(u64 wanted, u64 actual) { return wanted == Delay::kAny || wanted == actual; }

// Roughly how many ordinary steps take as long as the operation's matrix product, if it has one.
u64 product_steps(const lower::Program& program, const lower::Op& op) {
  constexpr u64 kPerResultRegister = 8;
  constexpr u64 kInTensorMemory = 2048;
  if (op.code == lower::Code::kMatrix) {
    const lower::Matrix& matrix = program.matrices[op.detail];
    return matrix.product != nullptr ? kPerResultRegister * matrix.results.size() : 0;
  }
  const bool multiplies =
      op.code == lower::Code::kAsync && program.async[op.detail].is_tmem(lower::TmemOp::Kind::kProduct);
  return multiplies ? kInTensorMemory : 0;
}

// At least what the whole launch will take, if its other blocks are like those that have started. It is 0
// until there are enough to go by.
u64 expected_steps(const Launch& launch, u64 started_blocks, u64 steps) {
  constexpr u64 kFewestBlocks = 16;
  constexpr u64 kFewestSteps = 400'000;
  if (started_blocks < kFewestBlocks || steps < kFewestSteps) return 0;
  return steps / started_blocks * launch.config.block_count();
}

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
             program.async[op.detail].is_bulk() ||
             program.async[op.detail].is_tmem(lower::TmemOp::Kind::kCommit);
    default:
      return false;
  }
}

Steering::Steering(Schedule schedule, const lower::Program& program, u64 most_steps)
    : schedule_(std::move(schedule)),
      most_steps_(most_steps),
      is_switch_point_(program.ops.size()),
      is_watched_(program.ops.size()),
      visits_(program.ops.size()) {
  for (Pc pc = 0; pc < program.ops.size(); ++pc) is_switch_point_[pc] = is_switch_point(program, pc);
  if (schedule_.walks) is_watched_ = is_switch_point_;
  for (const Delay& delay : schedule_.delays) {
    if (delay.when != When::kAtStart) is_watched_[delay.site] = true;
  }
}

std::vector<Delay> Steering::all_delays() const {
  std::vector<Delay> delays = history_;
  for (const DelayedPath& path : delayed_) delays.push_back(path.exact);
  return delays;
}

void Steering::delay_at_start(Launch& launch, Cta& cta) {
  const bool is_base = schedule_.delays.empty() && !schedule_.walks && !launch.scheduler.is_shuffled();
  if (is_base && expected_steps(launch, cta.block, weighted_steps(launch.steps)) > most_steps_)
    throw OverBudget();
  for (Warp& warp : cta.warps) {
    const auto delay = std::ranges::find_if(schedule_.delays, [&](const Delay& each) {
      return each.when == When::kAtStart && fits(each.block, cta.block) && fits(each.warp, warp.index);
    });
    if (delay == schedule_.delays.end()) continue;
    Step step = step_in(launch, cta, warp);
    step.follow(warp.paths.all.back());
    delay_path(step, delay - schedule_.delays.begin(), {.block = cta.block, .warp = warp.index});
  }
}

bool Steering::delay_before(Step& step) {
  LaneMask& released_lanes = step.warp.released_lanes;
  if ((released_lanes & step.lanes) != 0) {
    released_lanes &= ~step.lanes;
    return false;
  }
  ++visits_[step.pc];
  if (is_switch_point_[step.pc]) extra_steps_ += lane_count(step.lanes);
  extra_steps_ += product_steps(step.launch.program, step.launch.program.ops[step.pc]);
  if (weighted_steps(step.launch.steps) > most_steps_) throw OverBudget();
  if (!is_watched_[step.pc]) return false;
  ++own_visits(step);
  return delay_if_due(step, When::kBefore);
}

bool Steering::delay_if_due(Step& step, When when) {
  if (history_.size() + delayed_.size() >= kMostDelays || turns_spent_ > kMostTurns) return false;
  const u64 own_visit = own_visits(step) - 1;
  const auto delay = std::ranges::find_if(schedule_.delays, [&](const Delay& each) {
    return each.when == when && each.site == step.pc && fits(each.block, step.cta.block) &&
           fits(each.warp, step.warp.index) && (each.lanes & step.lanes) != 0 &&
           fits(each.visit, each.warp == Delay::kAny ? visits_[step.pc] - 1 : own_visit);
  });
  const bool is_named = delay != schedule_.delays.end();
  if (!is_named && !(schedule_.walks && when == When::kBefore && is_switch_point_[step.pc])) return false;

  step.warp.paths.all.back().pc = step.pc + (when == When::kAfter ? 1 : 0);
  const LaneMask lanes = is_named && !step.launch.is_lockstep ? delay->lanes : kAllLanes;
  if (lanes != kAllLanes) step.warp.paths.set_apart(lanes & step.lanes);
  delay_path(step, delay - schedule_.delays.begin(),
             {when, step.pc, step.cta.block, step.warp.index, own_visit, lanes});
  return true;
}

void Steering::delay_path(Step& step, size_t rank, Delay exact) {
  Path& path = step.warp.paths.all.back();
  path.state = Path::State::kDelayed;
  delayed_.push_back({&step.cta, path.lanes, rank, exact});
  step.launch.observer->delayed(step.where().with_lanes(path.lanes), exact.when);
}

void Steering::end_round(Launch& launch, size_t blocks, bool ran, bool waited) {
  turns_spent_ += blocks * launch.thread_ids.size() * (waited ? kRoundsPerWait : 1);
  rounds_since_release_ += waited ? kRoundsPerWait : 1;
  if (ran && rounds_since_release_ < kRoundsPerDelay) return;
  rounds_since_release_ = 0;
  release_one(launch);
}

void Steering::release_one(Launch& launch) {
  invariant(!delayed_.empty(), "a round is steered only while a path is delayed");
  auto next = std::ranges::min_element(delayed_, {}, &DelayedPath::rank);
  if (schedule_.walks)
    next =
        delayed_.begin() + static_cast<s64>(launch.scheduler.next_in_walk(history_.size(), delayed_.size()));
  Warp& warp = next->cta->warps[next->exact.warp];
  std::ranges::find(warp.paths.all, next->lanes, &Path::lanes)->state = Path::State::kReady;
  if (next->exact.when == When::kBefore) warp.released_lanes |= next->lanes;
  history_.push_back(next->exact);
  delayed_.erase(next);
}

}  // namespace warpsan::machine
