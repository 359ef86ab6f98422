#include "run/checked_launch.h"

#include <cstdio>

#include "check/failures.h"
#include "check/hangs.h"
#include "explore/contention.h"
#include "module/module.h"

namespace warpsan::run {

using machine::Failure;
using machine::Grid;

CheckedLaunch::CheckedLaunch(CheckedDevice& device, const order::Operation& operation,
                             const module::LaunchRequest& request)
    : device_(device),
      checker_(
          device.races, device.findings, operation,
          {.program = &request.kernel->program,
           .grid = request.grid,
           .block = request.block,
           .cluster = request.cluster.value_or(Dim3()),
           .parameters = request.parameters,
           .host_stack = operation.host_stack,
           .is_lockstep = device.machine.settings.runs_in_lockstep(request.kernel->signature.ptx_target)}),
      progress_{.kernel = request.kernel->program.name, .blocks = request.grid.volume()},
      is_checked_(device.machine.settings.has_checks &&
                  device.filter.admits(request.kernel->program.contexts[0].function->name, progress_.kernel)),
      snapshot_(is_checked_ && device.saver ? device.saver->take_snapshot(device.machine, operation, request)
                                            : nullptr),
      grid_(device.machine,
            {&request.kernel->program, request.grid, request.block, request.dynamic_shared_bytes,
             request.cooperative, request.parameters, request.cluster, request.chosen_blocks},
            is_checked_ ? static_cast<machine::Observer&>(checker_) : device.no_checks,
            [this](u64 blocks_done) {
              progress_.blocks_done = blocks_done;
              device_.sink.progress(progress_);
              device_.findings.send_counts();
              device_.claim_cores();
            }) {
  device_.has_used_lockstep |= checker_.launch().is_lockstep;
  device_.sink.progress(progress_);
}

LaunchState CheckedLaunch::run() {
  device_.findings.take_new_errors();  // those of other work
  device_.claim_cores();
  device_.sweep_if_due();
  device_.note_work(nullptr);
  const u32 fewest_blocks = device_.machine.settings.fewest_parallel_blocks;
  if (!is_checked_) {
    if (grid_.may_run_in_parallel(fewest_blocks)) grid_.run_in_parallel(device_.no_checks);
  } else if (device_.explorer && !std::exchange(has_met_explorer_, true)) {
    explore();
  } else if (!steering_) {
    device_.try_in_parallel(grid_, checker_, fewest_blocks);
  }
  const Grid::State state = grid_.run();
  device_.note_work(&checker_.record()->operation);
  if (state == Grid::State::kFinished || state == Grid::State::kFailed) checker_.finish();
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

void CheckedLaunch::explore() {
  explore::Explorer& explorer = *device_.explorer;
  const Settings& settings = device_.machine.settings;
  const order::LaunchInfo& launch = checker_.launch();
  const order::Operation& operation = checker_.record()->operation;
  explorer.count(launch);
  if (std::optional<Schedule> schedule = explorer.replay(operation, grid_.config(), launch))
    return grid_.steer(steering_.emplace(std::move(*schedule), *launch.program));

  // A parallel attempt is undone if it meets a race, and otherwise proves that such a launch has no other
  // outcome. Without atomics it gives the result of a serial run too, so it may be made for any grid.
  const bool attempts_first = settings.schedules != 0 && !explore::may_depend_on_order(*launch.program);
  if (attempts_first) {
    const bool has_atomics = std::ranges::any_of(launch.program->accesses, &lower::Access::is_strong);
    device_.try_in_parallel(grid_, checker_, has_atomics ? settings.fewest_parallel_blocks : 1);
    if (grid_.has_started()) return explorer.pass_over();
  }
  if (settings.schedules != 0)
    explorer.explore(operation, grid_.config(), launch, [&] { device_.claim_cores(); });
  if (!attempts_first) device_.try_in_parallel(grid_, checker_, settings.fewest_parallel_blocks);
}

void CheckedLaunch::offer_for_saving() {
  if (snapshot_) device_.saver->consider(*snapshot_, device_.findings.take_new_errors());
}

LaunchState CheckedLaunch::conclude_failure() {
  if (snapshot_) device_.saver->save_faulty(*snapshot_);
  const Failure& failure = grid_.failure();
  if (failure.kind == Failure::Kind::kTrap) return LaunchState::kTrapped;
  if (failure.kind == Failure::Kind::kAssertion) {
    std::fputs(failure.message.c_str(), stderr);
    return LaunchState::kAssertFailed;
  }
  device_.sink.gap(
      failure.kind == Failure::Kind::kInterrupted
          ? check::describe_interruption(checker_.launch(), std::exchange(device_.machine.positions, {}))
          : check::gap_for(checker_.launch(), failure));
  return LaunchState::kAbandoned;
}

void CheckedLaunch::report_deadlock() {
  check::report_stall(checker_.launch(), grid_.stall(), checker_.locks(), device_.findings);
  checker_.finish();
  device_.findings.send_counts();
  offer_for_saving();
}

source::SourceLocation CheckedLaunch::failure_site() const {
  return check::failure_site(checker_.launch(), grid_.failure());
}

}  // namespace warpsan::run
