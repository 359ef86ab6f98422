// Makes a launch follow a Schedule, by delaying paths at the points that it names.
//
// A delayed path is released once the other threads have stopped making progress, one path at a time. Lanes
// that run together stay together, unless a delay names only some of them.
//
// Invariants: every delayed path is released in the end, so a steered run is a fair one, and no hang is
// declared while a path is delayed. The schedule and the seed fix the run; replay tokens depend on that.
//
// Past a budget, further delays are ignored. That can hide a fault, but cannot produce a run that a GPU could
// not.
#pragma once

#include <map>
#include <tuple>

#include "machine/state.h"
#include "support/schedule.h"

namespace warpsan::machine {

// Whether another order of this operation and another thread's can change a run that has no race.
bool is_switch_point(const lower::Program& program, Pc pc);

// Thrown out of a steered run that would cost more than it may.
struct OverBudget {};

class Steering {
 public:
  // The schedule's sites are positions in the program.
  Steering(Schedule schedule, const lower::Program& program, u64 most_steps = ~u64{0});

  // The run's steps so far, weighted by their cost: one more for each lane at a switch point, and one for
  // each resident warp in each round.
  u64 weighted_steps(u64 steps) const { return steps + extra_steps_; }
  void count_round(u64 resident_warps) { extra_steps_ += resident_warps; }

  const Schedule& schedule() const { return schedule_; }
  // How often each operation has been executed; arithmetic is not counted.
  const std::vector<u64>& visits() const { return visits_; }
  // The delays that have ended, in that order. Each names one execution by one warp.
  const std::vector<Delay>& history() const { return history_; }
  // The history, and then the delays that have not ended. As a schedule, these repeat the run.
  std::vector<Delay> all_delays() const;

  void delay_at_start(Launch& launch, Cta& cta);
  // These return whether the running path has stopped.
  bool delay_before(Step& step);
  bool delay_after(Step& step) { return is_watched_[step.pc] && delay_if_due(step, Delay::When::kAfter); }

  bool has_delayed_paths() const { return !delayed_.empty(); }
  // After each round of the resident blocks, while a path is delayed.
  void end_round(Launch& launch, size_t blocks, bool ran, bool waited);

 private:
  struct DelayedPath {
    Cta* cta = nullptr;
    LaneMask lanes = 0;
    size_t rank = 0;  // of its delay in the schedule
    Delay exact;      // that names this execution alone
  };

  u64& own_visits(const Step& step) { return own_visits_[{step.cta.block, step.warp.index, step.pc}]; }
  bool delay_if_due(Step& step, Delay::When when);
  void delay_path(Step& step, size_t rank, Delay exact);
  void release_one(Launch& launch);

  Schedule schedule_;
  u64 most_steps_;
  u64 extra_steps_ = 0;
  std::vector<bool> is_switch_point_;
  std::vector<bool> is_watched_;
  std::vector<u64> visits_;
  std::map<std::tuple<u64, u32, Pc>, u64> own_visits_;  // of watched sites, by block and warp
  std::vector<DelayedPath> delayed_;
  std::vector<Delay> history_;
  u32 rounds_since_release_ = 0;
  u64 turns_spent_ = 0;  // by all warps, while any path was delayed
};

}  // namespace warpsan::machine
