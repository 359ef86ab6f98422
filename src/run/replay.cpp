#include "run/replay.h"

#include "module/module.h"
#include "run/checked_launch.h"

namespace warpsan::run {
namespace {

struct BarrierIsBroken {};

// The launch has been chosen already, and the schedule is the only one to be tried.
Settings settings_for_steering(Settings settings) {
  settings.jobs = 1;
  settings.selection = {};
  settings.saves_launch = false;
  settings.schedules = 0;
  settings.auto_schedules = false;
  settings.replay.clear();
  return settings;
}

}  // namespace

class Replay::SteeredChecker final : public check::LaunchChecker {
 public:
  SteeredChecker(Replay& replay, const PendingLaunch& pending)
      : LaunchChecker(replay.device_.races, replay.device_.findings, {.host_stack = pending.host_stack},
                      launch_info_for(replay.device_.machine.settings, pending.request, pending.host_stack)),
        replay_(replay),
        listener_(replay.listener_) {}

  void accessed(const machine::AccessEvent& event) override {
    if (listener_ != nullptr) {
      const std::vector<Delay>& history = replay_.steering().history();
      for (; releases_told_ < history.size(); ++releases_told_) listener_->released(history[releases_told_]);
      listener_->accessed(event);
    }
    LaunchChecker::accessed(event);
  }

  void arrived(const machine::BarrierArrival& event) override {
    if (listener_ != nullptr) listener_->arrived(event);
    LaunchChecker::arrived(event);
    stop_if_barrier_is_broken();
  }

  void barrier_completed(u32 block_slot, u32 id) override {
    LaunchChecker::barrier_completed(block_slot, id);
    stop_if_barrier_is_broken();
  }

  void exited(const machine::Where& where) override {
    if (listener_ != nullptr) listener_->exited(where);
    LaunchChecker::exited(where);
  }

  void delayed(const machine::Where& where, Delay::When when) override {
    if (listener_ != nullptr) listener_->delayed(where, when);
  }

 private:
  void stop_if_barrier_is_broken() const {
    if (replay_.end_ == End::kBrokenBarrier) throw BarrierIsBroken();
  }

  Replay& replay_;
  Listener* listener_;
  size_t releases_told_ = 0;
};

Replay::Replay(Checkpoint& checkpoint, Schedule schedule, Listener* listener)
    : listener_(listener), device_(settings_for_steering(checkpoint.device().settings), *this) {
  checkpoint.restore(device_.machine);
  device_.machine.interruption = checkpoint.device().interruption;
  const PendingLaunch& pending = checkpoint.launch();
  steering_.emplace(std::move(schedule), pending.request.kernel->program, checkpoint.limits().steps);
  CheckedLaunch launch(device_, pending.request, std::make_unique<SteeredChecker>(*this, pending),
                       *steering_);
  try {
    run_to_end(launch);
  } catch (const BarrierIsBroken&) {
    launch.finish_checking();
  } catch (const machine::OverBudget&) {
    // The races that are judged only when a launch ends stay unreported, since the rest might excuse them.
    end_ = End::kOverBudget;
  }
  if (device_.machine.is_interrupted()) throw Interrupted{std::move(findings_)};
  steps_ = launch.steps();
  if (end_ == End::kTrapped) finding(findings_.size(), launch.assertion_finding());
}

Replay::Replay(Checkpoint&& checkpoint, const Options& options)
    : options_(options), device_(checkpoint.device().settings, *this, options.make_exploration) {
  const PendingLaunch pending = checkpoint.launch();
  std::move(checkpoint).move_into(device_.machine);
  CheckedLaunch launch(device_, {.host_stack = pending.host_stack}, pending.request);
  run_to_end(launch);
  steps_ = launch.steps();
}

void Replay::run_to_end(CheckedLaunch& launch) {
  for (;;) {
    switch (launch.run()) {
      case LaunchState::kYielded:
        continue;
      case LaunchState::kFinished:
        return;
      case LaunchState::kStuck:
        return conclude_hang(launch);
      case LaunchState::kTrapped:
      case LaunchState::kAssertFailed:
        end_ = End::kTrapped;
        return;
      case LaunchState::kAbandoned:
        end_ = End::kAbandoned;
        return;
    }
  }
}

void Replay::conclude_hang(CheckedLaunch& launch) {
  awaits_host_memory_ = launch.waits_on_host_memory();
  for (const machine::Wait& wait : launch.stall().waits) {
    if (wait.object != nullptr && wait.object->kind != machine::Object::Kind::kShared)
      awaited_.insert(wait.object->address + wait.offset);
  }
  if (steering_ || launch.runs_all_blocks()) {
    launch.report_deadlock({});
  } else {
    launch.finish_checking();
  }
  end_ = End::kStuck;
}

void Replay::finding(u32 id, const report::Finding& finding) {
  if (id >= findings_.size()) findings_.resize(id + 1);
  findings_[id] = finding;
  if (listener_ != nullptr) listener_->found(finding);
  const bool is_barrier =
      finding.kind == report::Kind::kBarrierDivergence || finding.kind == report::Kind::kBarrierMisuse;
  if (steering_ && is_barrier && finding.severity == report::Severity::kError) end_ = End::kBrokenBarrier;
}

void Replay::progress(const report::Progress& progress) {
  if (options_.parent != nullptr) options_.parent->progress(progress);
}

void Replay::launch_file(report::LaunchChoice choice, std::string_view bytes) {
  if (options_.parent != nullptr) options_.parent->launch_file(choice, bytes);
}

const report::Finding* Replay::find(const std::string& identity) const {
  const auto found = std::ranges::find(findings_, identity, report::identity_of);
  return found == findings_.end() ? nullptr : &*found;
}

}  // namespace warpsan::run
