#pragma once

#include "check/launch_checker.h"
#include "machine/grid.h"
#include "run/checked_device.h"
#include "run/simulator.h"

namespace warpsan::run {

// A grid and its checkers.
class CheckedLaunch final : public Launch {
 public:
  CheckedLaunch(CheckedDevice& device, const order::Operation& operation,
                const module::LaunchRequest& request);

  LaunchState run() override;
  u64 steps() const override { return grid_.steps(); }
  bool waits_on_host_memory() const override { return grid_.watches_host_memory(); }
  void report_deadlock() override;
  source::SourceLocation failure_site() const override;

 private:
  // Under `--schedules` or `--replay`, this begins the launch in place of a parallel attempt.
  void explore();
  LaunchState conclude_failure();
  void offer_for_saving();

  CheckedDevice& device_;
  check::LaunchChecker checker_;
  report::Progress progress_;
  bool is_checked_;
  std::unique_ptr<LaunchSnapshot> snapshot_;   // under `--save-launch`
  std::optional<machine::Steering> steering_;  // of a launch that is replayed
  machine::Grid grid_;
  bool has_met_explorer_ = false;
};

}  // namespace warpsan::run
