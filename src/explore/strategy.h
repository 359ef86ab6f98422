// Chooses the random schedules of a launch.
//
// It follows PCT (Burckhardt and others, "A Randomized Scheduler with Probabilistic Guarantees of Finding
// Bugs"): random priorities, and a few points at which the running path drops below all others. But a point
// is drawn as an instruction and then one execution of it, since a kernel's rare instructions matter as much
// as those that every thread repeats.
#pragma once

#include "explore/subject.h"
#include "support/draws.h"

namespace warpsan::explore {

class Strategy {
 public:
  // The baseline is the replay under the base schedule.
  Strategy(const Subject& subject, const Replay& baseline);

  Schedule schedule(u64 number) const;

 private:
  Delay draw_late_start(Draws& draws) const;
  Delay draw_change_point(Draws& draws) const;

  const Subject& subject_;
  const std::vector<u64>& visits_;
  // Switch points and racing accesses. The copies that unrolling makes of one count once between them.
  std::vector<std::vector<Pc>> reached_;
  std::vector<std::vector<Pc>> unreached_;
};

}  // namespace warpsan::explore
