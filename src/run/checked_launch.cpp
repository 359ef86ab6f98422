#include "run/checked_launch.h"

#include <cstdio>

#include "check/hang/hangs.h"
#include "module/module.h"
#include "report/wording/failures.h"

namespace warpsan::run {

using machine::Failure;
using machine::Grid;

order::LaunchInfo launch_info_for(const Settings& settings, const module::LaunchRequest& request,
                                  order::HostStack host_stack) {
  return {.program = &request.kernel->program,
          .grid = request.grid,
          .block = request.block,
          .cluster = request.cluster.value_or(Dim3()),
          .parameters = request.parameters,
          .host_stack = std::move(host_stack),
          .is_lockstep = settings.runs_in_lockstep(request.kernel->signature.ptx_target)};
}

CheckedLaunch::CheckedLaunch(CheckedDevice& device, const order::Operation& operation,
                             const module::LaunchRequest& request)
    : CheckedLaunch(device, request,
                    std::make_unique<check::LaunchChecker>(
                        device.races, device.findings, operation,
                        launch_info_for(device.machine.settings, request, operation.host_stack)),
                    false) {}

CheckedLaunch::CheckedLaunch(CheckedDevice& device, const module::LaunchRequest& request,
                             std::unique_ptr<check::LaunchChecker> checker, machine::Steering& steering)
    : CheckedLaunch(device, request, std::move(checker), true) {
  grid_.steer(steering);
}

CheckedLaunch::CheckedLaunch(CheckedDevice& device, const module::LaunchRequest& request,
                             std::unique_ptr<check::LaunchChecker> checker, bool is_steered_replay)
    : device_(device),
      kernel_(request.kernel),
      number_(device.machine.launches + 1),
      is_steered_replay_(is_steered_replay),
      checker_(std::move(checker)),
      progress_{.kernel = kernel_->program.name, .blocks = request.grid.volume()},
      is_checked_(device.machine.settings.has_checks &&
                  device.filter.admits(kernel_->program.contexts[0].function->name, progress_.kernel)),
      checkpoint_(is_checked_ && device.saver
                      ? device.saver->take_checkpoint({request, info().host_stack, number_})
                      : nullptr),
      grid_(
          device.machine,
          {&kernel_->program, request.grid, request.block, request.dynamic_shared_bytes, request.cooperative,
           request.parameters, request.cluster, request.chosen_blocks, kernel_->registers.get()},
          is_checked_ ? static_cast<machine::Observer&>(*checker_) : device.no_checks,
          [this](u64 blocks_done) { note_progress(blocks_done); }) {
  device_.has_used_lockstep |= info().is_lockstep;
  device_.sink.progress(progress_);
}

void CheckedLaunch::note_progress(u64 blocks_done) {
  if (is_steered_replay_) return;
  progress_.blocks_done = blocks_done;
  device_.sink.progress(progress_);
  device_.findings.send_counts();
  device_.claim_cores();
}

PendingLaunch CheckedLaunch::pending() const {
  const machine::LaunchConfig& config = grid_.config();
  return {{kernel_, config.grid, config.block, config.dynamic_shared_bytes, config.cooperative,
           info().parameters, config.cluster, config.chosen_blocks},
          info().host_stack,
          number_};
}

void CheckedLaunch::steer(Schedule schedule) {
  grid_.steer(steering_.emplace(std::move(schedule), kernel_->program));
}

bool CheckedLaunch::try_in_parallel(u32 fewest_blocks) {
  if (is_checked_) {
    device_.try_in_parallel(grid_, *checker_, fewest_blocks);
  } else if (grid_.may_run_in_parallel(fewest_blocks)) {
    grid_.run_in_parallel(device_.no_checks);
  }
  return grid_.has_started();
}

// A launch that found the device full has not started, and is attempted in parallel again at each resumption.
void CheckedLaunch::begin() {
  const bool is_first_time = !has_begun_;
  has_begun_ = true;
  if (is_first_time && is_checked_ && device_.exploration) return device_.exploration->begin(*this);
  if (!steering_) try_in_parallel(device_.machine.settings.fewest_parallel_blocks);
}

LaunchState CheckedLaunch::run() {
  if (!is_steered_replay_) {
    device_.before_work();
    device_.findings.take_new_errors();  // those of other work
    device_.claim_cores();
    device_.sweep_if_due();
    device_.note_work(nullptr);
    if (!grid_.has_started()) begin();
  }
  const Grid::State state = grid_.run();
  device_.host_races.note_launch(*checker_->record());
  if (const std::optional<std::string> why =
          is_steered_replay_ ? std::nullopt : kernel_->registers->take_failure())
    device_.sink.gap(report::gap_for_uncounted_registers(info(), *why));
  device_.note_work(&operation());
  if (state == Grid::State::kFinished || state == Grid::State::kFailed) checker_->finish();
  device_.findings.send_counts();
  if (state != Grid::State::kFailed) offer_for_saving();
  switch (state) {
    case Grid::State::kFinished:
      return LaunchState::kFinished;
    case Grid::State::kStuck:
      return LaunchState::kStuck;
    case Grid::State::kYielded:
      return LaunchState::kYielded;
    case Grid::State::kFailed:
      break;
  }
  return conclude_failure();
}

void CheckedLaunch::offer_for_saving() {
  if (checkpoint_) device_.saver->consider(*checkpoint_, device_.findings.take_new_errors());
}

LaunchState CheckedLaunch::conclude_failure() {
  if (checkpoint_) device_.saver->save_faulty(*checkpoint_);
  const Failure& failure = grid_.failure();
  if (failure.kind == Failure::Kind::kTrap) return LaunchState::kTrapped;
  if (failure.kind == Failure::Kind::kAssertion) {
    if (!is_steered_replay_) std::fputs(failure.message.c_str(), stderr);
    return LaunchState::kAssertFailed;
  }
  device_.sink.gap(failure.kind == Failure::Kind::kInterrupted
                       ? report::describe_interruption(info(), std::exchange(device_.machine.positions, {}))
                       : report::gap_for(info(), failure));
  return LaunchState::kAbandoned;
}

void CheckedLaunch::finish_checking() {
  checker_->finish();
  device_.findings.send_counts();
}

void CheckedLaunch::report_deadlock(const report::HostState& host) {
  checker_->finish();
  check::report_stall(info(), grid_.stall(), checker_->locks(), host, device_.findings);
  device_.findings.send_counts();
  offer_for_saving();
}

report::Finding CheckedLaunch::assertion_finding() const {
  return report::describe_assertion(info(), grid_.failure());
}

source::SourceLocation CheckedLaunch::failure_site() const {
  return report::failure_site(info(), grid_.failure());
}

}  // namespace warpsan::run
