#include "explore/trial.h"

#include "check/failures.h"
#include "check/hangs.h"
#include "check/launch_checker.h"
#include "machine/grid.h"

namespace warpsan::explore {
namespace {

using machine::Grid;

struct BarrierIsBroken {};

}  // namespace

class Trial::Checker final : public check::LaunchChecker {
 public:
  Checker(Trial& trial, check::RaceDetector& races, check::Findings& findings, const Subject& subject)
      : LaunchChecker(races, findings, {.host_stack = subject.launch.host_stack}, subject.launch),
        trial_(trial),
        witness_(trial.witness_) {}

  void accessed(const machine::AccessEvent& event) override {
    if (witness_ != nullptr) {
      const std::vector<Delay>& history = trial_.steering_.history();
      for (; releases_told_ < history.size(); ++releases_told_) witness_->released(history[releases_told_]);
      witness_->accessed(event);
    }
    LaunchChecker::accessed(event);
  }

  void arrived(const machine::BarrierArrival& event) override {
    if (witness_ != nullptr) witness_->arrived(event);
    LaunchChecker::arrived(event);
    stop_if_faulted();
  }

  void barrier_completed(u32 block_slot, u32 id) override {
    LaunchChecker::barrier_completed(block_slot, id);
    stop_if_faulted();
  }

  void delayed(const Where& where, Delay::When when) override {
    if (witness_ != nullptr) witness_->delayed(where, when);
  }

 private:
  void stop_if_faulted() const {
    if (trial_.end_ == End::kFaulted) throw BarrierIsBroken();
  }

  Trial& trial_;
  Witness* witness_;
  size_t releases_told_ = 0;
};

Trial::Trial(const Subject& subject, Schedule schedule, Witness* witness)
    : device_(subject.device, subject.memory),
      steering_(std::move(schedule), subject.program()),
      witness_(witness) {
  run(subject);
}

void Trial::run(const Subject& subject) {
  check::Findings findings(static_cast<report::Sink&>(*this));
  check::RaceDetector races(findings, device_.settings);
  Checker checker(*this, races, findings, subject);
  Grid grid(device_, subject.config, checker, [](u64 /*blocks*/) {});
  grid.steer(steering_);
  Grid::State state = Grid::State::kYielded;
  try {
    while (state == Grid::State::kYielded) state = grid.run();
  } catch (const BarrierIsBroken&) {
    state = Grid::State::kFinished;
  }
  checker.finish();
  if (state == Grid::State::kStuck) {
    end_ = End::kFaulted;
    const machine::Stall stall = grid.stall();
    check::report_stall(checker.launch(), stall, checker.locks(), findings);
    for (const machine::Wait& wait : stall.waits) {
      if (wait.object != nullptr && wait.object->kind != machine::Object::Kind::kShared)
        awaited_.insert(wait.object->address + wait.offset);
    }
  }
  findings.send_counts();
  if (state == Grid::State::kFailed) conclude(checker.launch(), grid.failure());
  steps_ = grid.steps();
}

void Trial::conclude(const order::LaunchInfo& launch, const machine::Failure& failure) {
  end_ = check::is_assertion(failure) ? End::kFaulted : End::kAbandoned;
  if (end_ == End::kFaulted) return finding(findings_.size(), check::describe_assertion(launch, failure));
  gap(check::gap_for(launch, failure));
}

void Trial::finding(u32 id, const report::Finding& finding) {
  if (id == findings_.size()) findings_.emplace_back();
  findings_[id] = finding;
  if (witness_ != nullptr) witness_->found(finding);
  const bool is_barrier =
      finding.kind == report::Kind::kBarrierDivergence || finding.kind == report::Kind::kBarrierMisuse;
  if (is_barrier && is_error(finding)) end_ = End::kFaulted;
}

const report::Finding* Trial::find(const std::string& identity) const {
  const auto found = std::ranges::find(findings_, identity, report::identity_of);
  return found == findings_.end() ? nullptr : &*found;
}

}  // namespace warpsan::explore
