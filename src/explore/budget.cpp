#include "explore/budget.h"

#include <algorithm>
#include <bit>

#include "explore/contention.h"

namespace warpsan::explore {
namespace {

// A step of a replay takes a few hundred nanoseconds at worst, where thousands of threads share one lock.
constexpr u64 kStepsPerKernel = 12'000'000;
constexpr u64 kStepsPerProcess = 100'000'000;
constexpr u64 kOwnStepsPerStep = 32;  // the process gains a step for this many of the program's own
// Enough for some 16,000 threads to take one lock in turn.
constexpr u64 kStepsPerBaseline = 3'000'000;
// Many races show at once, so a launch that is larger than that gets reruns of its beginning.
constexpr u64 kStepsPerPartialRerun = 400'000;
constexpr u64 kStepsToSetUp = 2'000;

// The first replay to touch an object copies all of it, and later ones only what they write of a large one.
constexpr u64 kLargestObject = 8 << 20;
constexpr u64 kBytesPerStepAtFirst = 8;
constexpr u64 kBytesPerStepLater = 128;

}  // namespace

bool Budget::Shape::is_due() const {
  constexpr u64 kFirstLaunches = 8;
  if (is_too_large || baseline_steps >= kStepsPerBaseline) return false;
  return launches <= kFirstLaunches || std::has_single_bit(launches);
}

Budget::Shape& Budget::Kernel::shape_of(const order::LaunchInfo& launch) {
  return shapes[{launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z,
                 launch.cluster.x, launch.cluster.y, launch.cluster.z}];
}

Budget::Kernel& Budget::kernel_of(const lower::Program& program) {
  const auto [entry, is_new] = kernels_.try_emplace(&program);
  if (is_new) entry->second.may_observe_order = may_observe_order(program);
  return entry->second;
}

u64 Budget::left_for(const Kernel& kernel) const {
  const u64 for_process = kStepsPerProcess + device_.warp_instructions / kOwnStepsPerStep;
  return std::min(kStepsPerKernel - std::min(kernel.spent, kStepsPerKernel),
                  for_process - std::min(spent_, for_process));
}

run::ReplayLimits Budget::limits_for_baseline(const Kernel& kernel) const {
  return {std::clamp(left_for(kernel), kStepsPerPartialRerun, kStepsPerBaseline), kLargestObject};
}

run::ReplayLimits Budget::limits_for_reruns(const Replay& baseline) {
  if (baseline.end() == Replay::End::kOverBudget) return {kStepsPerPartialRerun, kLargestObject};
  // Threads that wait for a delayed one spin meanwhile.
  constexpr u64 kMostGrowth = 8;
  return {std::min(kStepsPerPartialRerun + kMostGrowth * baseline.weighted_steps(), 2 * kStepsPerBaseline),
          kLargestObject};
}

void Budget::charge_baseline(Kernel& kernel, Shape& shape, const Replay& baseline) {
  shape.is_too_large = baseline.end() == Replay::End::kOverBudget;
  shape.baseline_steps +=
      charge(kernel, baseline.weighted_steps() + baseline.touched_bytes() / kBytesPerStepAtFirst);
}

u64 Budget::charge_rerun(Kernel& kernel, const Replay& rerun) {
  return charge(kernel, rerun.weighted_steps() + rerun.touched_bytes() / kBytesPerStepLater);
}

u64 Budget::charge(Kernel& kernel, u64 steps) {
  const u64 cost = kStepsToSetUp + steps;
  kernel.spent += cost;
  spent_ += cost;
  return cost;
}

}  // namespace warpsan::explore
