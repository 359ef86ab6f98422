// The checkers of one cluster at a time, in a launch that runs in parallel.
#pragma once

#include "check/launch_checker.h"
#include "check/parallel/parallel_checker.h"

namespace warpsan::check {

// These have to exist before the checkers that refer to them.
struct ClusterFindings {
  SpeculativeFindings speculative_notes;
  Findings findings{speculative_notes};
  RaceReporter reporter{findings};
};

class ClusterChecker final : private ClusterFindings, public LaunchChecker, public machine::ClusterObserver {
 public:
  explicit ClusterChecker(ParallelChecker& parent);
  ~ClusterChecker() override;

  Observer& enter(u32 worker, u64 turn, bool is_alone) override;
  bool leave() override;

  void block_started(u32 block_slot, u64 block) override;
  void block_finished(u32 block_slot) override;
  void accessed(const machine::AccessEvent& event) override;

 private:
  void access_global(const machine::AccessEvent& event);
  void synchronise(const machine::AccessEvent& event, BlockOrder& order, SyncClocks& sync_clocks);

  ParallelChecker& parent_;
  u32 block_ = 0;
  u32 worker_ = 0;
  u64 turn_ = 0;
  u64 switches_ = 0;  // between the blocks of its cluster, each of which begins a turn
  bool is_alone_ = false;
  ParallelChecker::WorkerState* worker_state_ = nullptr;
  Journal::Pages* pages_ = nullptr;
  u64 nominal_bytes_ = 0;  // that the parent has not been told of
  bool has_dropped_order_ = false;
};

}  // namespace warpsan::check
