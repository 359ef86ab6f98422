// Which launches `--schedules auto` looks at, and how many steps it may spend on their replays.
//
// Each kernel has an allowance, so that one cannot use up another's. The process has one too, which grows
// with the work that the program itself does.
//
// Invariant: nothing here depends on time or on the host's threads, so a report is the same in every run.
#pragma once

#include <array>
#include <map>
#include <set>

#include "explore/subject.h"

namespace warpsan::explore {

class Budget {
 public:
  // What is remembered of a kernel's launches with one grid, block and cluster.
  struct Shape {
    u64 launches = 0;
    u64 baseline_steps = 0;
    bool is_too_large = false;
    std::set<Pc> rerun_code;  // the accesses that its reruns have covered

    // A later launch may contend where the first did not, or run other code. So some of those get a baseline.
    bool is_due() const;
  };

  struct Kernel {
    bool may_observe_order = false;
    std::set<Pc> rerun_code;  // in any shape
    u64 spent = 0;
    std::map<std::array<u32, 9>, Shape> shapes;

    Shape& shape_of(const order::LaunchInfo& launch);
  };

  explicit Budget(const machine::Device& device) : device_(device) {}

  Kernel& kernel_of(const lower::Program& program);

  u64 left_for(const Kernel& kernel) const;
  run::ReplayLimits limits_for_baseline(const Kernel& kernel) const;
  static run::ReplayLimits limits_for_reruns(const Replay& baseline);

  void charge_baseline(Kernel& kernel, Shape& shape, const Replay& baseline);
  // Returns the cost, in steps.
  u64 charge_rerun(Kernel& kernel, const Replay& rerun);

 private:
  u64 charge(Kernel& kernel, u64 steps);

  const machine::Device& device_;
  std::map<const lower::Program*, Kernel> kernels_;
  u64 spent_ = 0;
};

}  // namespace warpsan::explore
