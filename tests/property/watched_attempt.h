#pragma once

#include <optional>

#include "both_observers.h"
#include "machine/parallel/parallel_run.h"
#include "reference_races.h"

namespace warpsan::testing {

// Shows an attempt at a parallel run to the reference too. That needs it to have one worker.
class WatchedAttempt : public machine::ParallelObserver {
 public:
  WatchedAttempt(ParallelObserver& checker, ReferenceRaces& reference)
      : checker_(checker), reference_(reference) {}

  std::unique_ptr<machine::ClusterObserver> new_cluster_observer() override {
    return std::make_unique<ClusterContext>(checker_.new_cluster_observer(), reference_, places_++);
  }
  bool accept() override { return checker_.accept(); }

 private:
  class ClusterContext : public machine::ClusterObserver {
   public:
    ClusterContext(std::unique_ptr<ClusterObserver> checker, ReferenceRaces& reference, u32 number)
        : checker_(std::move(checker)), reference_(reference), number_(number) {}

    machine::Observer& enter(u32 worker, u64 turn, bool is_alone) override {
      reference_.count_slots_from(number_);
      return both_.emplace(checker_->enter(worker, turn, is_alone), reference_);
    }
    bool leave() override { return checker_->leave(); }

   private:
    std::unique_ptr<ClusterObserver> checker_;
    ReferenceRaces& reference_;
    u32 number_;
    std::optional<BothObservers> both_;
  };

  ParallelObserver& checker_;
  ReferenceRaces& reference_;
  u32 places_ = 0;
};

}  // namespace warpsan::testing
