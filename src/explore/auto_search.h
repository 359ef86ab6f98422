// The reruns of one launch under `--schedules auto`: the reversals that its survey suggests, and then some
// random schedules if the launch is small.
//
// They run one after another, each paid for before the next begins, so the workers make no difference. Only
// what would fail the run is a hit. A rerun that meets a limit just ends there.
#pragma once

#include "explore/budget.h"
#include "explore/hit.h"

namespace warpsan::explore {

class AutoSearch {
 public:
  AutoSearch(const Subject& subject, const Replay& baseline, Budget& budget, Budget::Kernel& kernel);

  // An interruption ends it, and leaves the hits so far. Without `draws` there are no random schedules.
  void run(const std::vector<Schedule>& reversals, bool draws);

  const Hits& hits() const { return hits_; }
  // Whether the budget kept a reversal from running to its end.
  bool is_over_budget() const { return is_over_budget_; }
  void add_to(report::Exploration& totals) const;

 private:
  // Returns whether it stayed within its limits.
  bool rerun(const Schedule& schedule);
  bool fails_run(const report::Finding& finding) const;

  const Subject& subject_;
  const Replay& baseline_;
  Budget& budget_;
  Budget::Kernel& kernel_;
  std::set<std::string> known_;
  Hits hits_;
  u64 spent_ = 0;
  u64 reversals_ = 0;
  u64 draws_ = 0;
  bool is_over_budget_ = false;
};

}  // namespace warpsan::explore
