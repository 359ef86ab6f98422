// Hands one launch's events to each checker.
#pragma once

#include "check/barriers.h"
#include "check/hang/locks.h"
#include "check/race/launch_races.h"

namespace warpsan::check {

class AsyncChecker;

class LaunchChecker : public machine::Observer {
 public:
  LaunchChecker(RaceDetector& detector, Findings& findings, const Operation& operation, LaunchInfo launch);
  ~LaunchChecker() override;

  const std::shared_ptr<OperationRecord>& record() const { return record_; }
  const LaunchInfo& launch() const { return launch_; }
  const Locks& locks() const { return locks_; }
  // The launch has ended, or will not go on.
  void finish() { races_.finish(); }

  void block_started(u32 block_slot, u64 block) override;
  void block_finished(u32 block_slot) override;
  void exited(const Where& where) override;
  void accessed(const machine::AccessEvent& event) override;
  void accessed_invalidly(const machine::InvalidAccess& event) override;
  void used_undefined(const machine::UndefinedUse& event) override;
  void fenced(const Where& where, lower::Fence fence) override;
  void on_dependency(const Where& where, lower::DependencyAction action) override;
  void on_collective(const machine::CollectiveEvent& event) override;
  void on_diverge(const Where& where) override;
  void split_barrier(const Where& where, LaneMask absent) override;
  void arrived(const machine::BarrierArrival& event) override;
  void barrier_completed(u32 block_slot, u32 id) override;
  void waited(const machine::FragileWait& event) override;
  machine::AsyncObserver* async() override;

 protected:
  // With a reporter of its own, for blocks that run beside others.
  LaunchChecker(RaceDetector& detector, Findings& findings, std::shared_ptr<OperationRecord> record,
                RaceReporter* reporter);

  LaunchRaces& races() { return races_; }
  // All that is done with an access before the race checker has it.
  void preview(const machine::AccessEvent& event) {
    departures_.accessed(event);
    if (async_ != nullptr) show_async_checker(event);
  }

 private:
  void show_async_checker(const machine::AccessEvent& event);

  Findings& findings_;
  std::shared_ptr<OperationRecord> record_;
  const LaunchInfo& launch_;
  LaunchRaces races_;
  Departures departures_;
  BarrierChecker barriers_;
  Locks locks_;
  std::unique_ptr<AsyncChecker> async_;  // null for a kernel with no asynchronous work
};

}  // namespace warpsan::check
