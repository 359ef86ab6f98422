// Watches the baseline of `--schedules auto`, and from it chooses the few schedules that are most worth a
// run.
//
// Luck orders two accesses when their threads happen to reach a lock, a flag or a ticket in the right order.
// So for each such instruction one schedule makes the block that came first come last, and one does so for
// the warp. Another reverses the order of all blocks, warps and lanes.
#pragma once

#include <set>

#include "explore/contention.h"

namespace warpsan::explore {

class Survey final : public run::Listener {
 public:
  explicit Survey(const Subject& subject)
      : subject_(subject), contention_(subject.program()), is_reached_(subject.program().ops.size()) {}

  const Contention& contention() const { return contention_; }
  // The instructions that have accessed memory.
  const std::set<Pc>& reached() const { return reached_; }
  // The most promising first.
  std::vector<Schedule> reversals() const;

  void accessed(const machine::AccessEvent& event) override;
  void arrived(const machine::BarrierArrival& event) override { contention_.arrived(event); }

 private:
  // A switch point, and who executed it first.
  struct Site {
    Where first;
    bool is_private = false;  // to a block
    std::vector<Pc> copies;   // that unrolling has made
  };

  const Subject& subject_;
  Contention contention_;
  std::vector<bool> is_reached_;
  std::set<Pc> reached_;
  std::vector<Site> sites_;  // in the order of their first executions
};

}  // namespace warpsan::explore
