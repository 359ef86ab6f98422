// Runs a checkpoint's launch to its end, on a device and with checkers of its own, and keeps what they
// report.
//
// The device and the launch are a CheckedDevice and a CheckedLaunch, as for the program's own launches, so a
// replay gives the same verdict from the same events.
//
// Invariant: the checkpoint and the schedule fix the result. Nothing outside the replay changes.
//
// The launch runs by itself. So a replay misses its races with other streams, and can hang where the host or
// another launch would have ended the wait. The caller has to allow for both.
#pragma once

#include <set>

#include "machine/steering.h"
#include "run/checked_device.h"
#include "run/listener.h"

namespace warpsan::run {

// Thrown out of a steered replay when the user stops the run.
struct Interrupted {
  std::vector<report::Finding> findings;  // until then
};

class Replay final : private report::Sink {
 public:
  enum class End : u8 {
    kFinished,
    kStuck,
    kTrapped,        // or it failed an assertion
    kBrokenBarrier,  // only if it is steered
    kAbandoned,      // at its last gap
    kOverBudget,     // at one of the checkpoint's limits
  };

  // For a replay that runs as the program's own launch would.
  struct Options {
    ExplorationFactory* make_exploration = nullptr;
    report::Sink* parent = nullptr;  // gets progress and saved launches
    std::atomic<bool>* interruption = nullptr;
  };

  // Runs it serially under the schedule. Such replays of one checkpoint may run at once. A failed assertion
  // is a finding, and the first misused barrier ends the run, since all that follows is a result of that.
  Replay(Checkpoint& checkpoint, Schedule schedule, Listener* listener = nullptr);
  // Runs it under the checkpoint's settings: in parallel if it can, and explored or saved if they say so. A
  // hang is not reported if blocks were left out, since it may be a wait for one of those.
  Replay(Checkpoint&& checkpoint, const Options& options);

  End end() const { return end_; }
  // Whether a fault of the kernel cut it short.
  bool has_faulted() const {
    return end_ == End::kStuck || end_ == End::kTrapped || end_ == End::kBrokenBarrier;
  }
  u64 steps() const { return steps_; }
  const std::vector<report::Finding>& findings() const { return findings_; }  // in the order of discovery
  const report::Finding* find(const std::string& identity) const;
  const std::vector<report::Gap>& gaps() const { return gaps_; }
  machine::GlobalMemory& memory() { return device_.machine.memory; }

  // If it is stuck: the addresses in global memory that its threads spin on, and whether the host can write
  // any.
  const std::set<u64>& awaited() const { return awaited_; }
  bool awaits_host_memory() const { return awaits_host_memory_; }

  // If it is steered.
  const machine::Steering& steering() const { return steering_.value(); }
  u64 weighted_steps() const { return steering().weighted_steps(steps_); }
  u64 touched_bytes() const { return device_.machine.memory.allocated_bytes(); }  // in whole objects
  const Schedule& schedule() const { return steering().schedule(); }

 private:
  class SteeredChecker;

  void run_to_end(CheckedLaunch& launch);
  void conclude_hang(CheckedLaunch& launch);

  void finding(u32 id, const report::Finding& finding) override;
  void count(u32 id, u64 count) override { findings_.at(id).count = count; }
  void gap(const report::Gap& gap) override { gaps_.push_back(gap); }
  void unexplored(const std::string& /*message*/) override {}
  void totals(const report::Totals& /*totals*/) override {}
  void progress(const report::Progress& progress) override;
  void launch_file(report::LaunchChoice choice, std::string_view bytes) override;
  std::atomic<bool>* interruption() override { return options_.interruption; }

  Options options_;
  Listener* listener_ = nullptr;
  std::optional<machine::Steering> steering_;
  std::vector<report::Finding> findings_;
  std::vector<report::Gap> gaps_;
  std::set<u64> awaited_;
  bool awaits_host_memory_ = false;
  End end_ = End::kFinished;
  u64 steps_ = 0;
  CheckedDevice device_;  // last, since it reports to this sink
};

}  // namespace warpsan::run
