#pragma once

#include <optional>

#include "both_observers.h"
#include "machine/parallel/parallel_run.h"

namespace warpsan::testing {

// Shows an attempt at a parallel run to the reference too. That needs it to have one worker.
class WatchedAttempt : public machine::ParallelObserver {
 public:
  WatchedAttempt(ParallelObserver& checker, Reference& reference)
      : checker_(checker), reference_(reference) {}

  std::unique_ptr<machine::ClusterObserver> new_cluster_observer() override {
    return std::make_unique<ClusterContext>(checker_.new_cluster_observer(), reference_, clusters_++);
  }
  bool accept() override { return checker_.accept(); }

 private:
  static constexpr u32 kLargestCluster = 8;

  class ClusterContext : public machine::ClusterObserver {
   public:
    ClusterContext(std::unique_ptr<ClusterObserver> checker, Reference& reference, u32 number)
        : checker_(std::move(checker)), reference_(reference), number_(number) {}

    machine::Observer& enter(u32 worker, u64 turn, bool is_alone) override {
      reference_.count_slots_from(number_ * kLargestCluster);
      return both_.emplace(checker_->enter(worker, turn, is_alone), reference_);
    }
    bool leave() override { return checker_->leave(); }

   private:
    std::unique_ptr<ClusterObserver> checker_;
    Reference& reference_;
    u32 number_;
    std::optional<BothObservers> both_;
  };

  ParallelObserver& checker_;
  Reference& reference_;
  u32 clusters_ = 0;
};

}  // namespace warpsan::testing
