// How checkers watch a parallel attempt (see parallel_run.h), and how they reject it.
#pragma once

#include <memory>

#include "machine/events.h"

namespace warpsan::machine {

// Watches one cluster at a time, on whichever worker is running it.
class ClusterObserver {
 public:
  virtual ~ClusterObserver() = default;

  // Before each of its time slices. Slices run in the order of `turn`, and concurrently where that is equal.
  // No other is running if `is_alone`.
  virtual Observer& enter(u32 worker, u64 turn, bool is_alone) = 0;
  // Returns whether the attempt may go on.
  virtual bool leave() = 0;
};

class ParallelObserver {
 public:
  virtual ~ParallelObserver() = default;

  // Any worker may call this, and may destroy the result.
  virtual std::unique_ptr<ClusterObserver> new_cluster_observer() = 0;
  // All blocks have ended, and their observers are gone. Returns whether to keep what the attempt did.
  virtual bool accept() = 0;
};

}  // namespace warpsan::machine
