// A grid wired to its checkers. The program's own launches and all replays run through this.
#pragma once

#include "check/launch_checker.h"
#include "machine/grid.h"
#include "machine/steering.h"
#include "run/checked_device.h"
#include "run/simulator.h"

namespace warpsan::run {

order::LaunchInfo launch_info_for(const Settings& settings, const module::LaunchRequest& request,
                                  order::HostStack host_stack);

class CheckedLaunch final : public Launch {
 public:
  CheckedLaunch(CheckedDevice& device, const order::Operation& operation,
                const module::LaunchRequest& request);
  // For a steered replay, which prints nothing and claims no cores. The steering outlives the launch.
  CheckedLaunch(CheckedDevice& device, const module::LaunchRequest& request,
                std::unique_ptr<check::LaunchChecker> checker, machine::Steering& steering);

  LaunchState run() override;
  u64 steps() const override { return grid_.steps(); }
  bool waits_on_host_memory() const override { return grid_.watches_host_memory(); }
  machine::AwaitedMemory awaited_memory() const override { return grid_.awaited_memory(); }
  machine::AwaitedMemory polled_memory() const override { return grid_.polled_memory(); }
  u64 nanoseconds() const override { return grid_.elapsed_cycles(); }
  void report_deadlock(const report::HostState& host) override;
  void finish_checking() override;
  source::SourceLocation failure_site() const override;

  const order::LaunchInfo& info() const { return checker_->launch(); }
  const order::Operation& operation() const { return checker_->record()->operation; }
  bool runs_all_blocks() const { return grid_.config().chosen_blocks.empty(); }

  // These three are for an Exploration, before anything of the launch has run.
  PendingLaunch pending() const;
  void steer(Schedule schedule);
  // Returns whether that has run the launch to its end.
  bool try_in_parallel(u32 fewest_blocks);

  // Of a stuck launch.
  machine::Stall stall() { return grid_.stall(); }
  // Of one that trapped or failed an assertion.
  report::Finding assertion_finding() const;

 private:
  CheckedLaunch(CheckedDevice& device, const module::LaunchRequest& request,
                std::unique_ptr<check::LaunchChecker> checker, bool is_steered_replay);

  void begin();
  void note_progress(u64 blocks_done);
  LaunchState conclude_failure();
  void offer_for_saving();

  CheckedDevice& device_;
  const module::Kernel* kernel_;
  u64 number_;
  bool is_steered_replay_;
  std::unique_ptr<check::LaunchChecker> checker_;
  report::Progress progress_;
  bool is_checked_;
  std::unique_ptr<Checkpoint> checkpoint_;     // under `--save-launch`
  std::optional<machine::Steering> steering_;  // under `--replay`
  machine::Grid grid_;
  bool has_begun_ = false;
};

}  // namespace warpsan::run
