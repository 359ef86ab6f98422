// Runs a launch serially: starts its blocks in index order, as far as they fit on the device, and shares time
// among the resident ones. A block runs until it ends, is stuck or has used up its slice. More blocks start
// only when none is ending, so most launches have one resident block at a time. The blocks of a cluster
// start, run and leave together.
//
// A kernel's registers are counted only once a block finds no room. Until then it is taken to have as many as
// it could.
//
// Invariants: no more blocks are resident than the device could hold. A launch is stuck only if no path can
// run, no block can start, no watched word has changed, and no parked loop would write a word that another
// watches.
//
// It follows one legal schedule, so it can miss a hang that needs another. `--schedules` looks for those.
#pragma once

#include <functional>

#include "machine/awaited_memory.h"
#include "machine/interpreter.h"
#include "machine/parallel/parallel_run.h"
#include "machine/pending_clusters.h"

namespace warpsan::machine {

class Grid {
 public:
  enum class State : u8 { kFinished, kStuck, kYielded, kFailed };

  // `progress` is told how many blocks have ended, whenever one does.
  Grid(Device& device, LaunchConfig config, Observer& observer, std::function<void(u64)> progress);
  ~Grid();
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;

  State run();
  // Before `run`. If the attempt succeeds, the launch has ended; otherwise nothing has happened.
  bool may_run_in_parallel(u32 fewest_blocks) const {
    return !has_started() && is_worth_running_in_parallel(launch_, fewest_blocks);
  }
  bool run_in_parallel(ParallelObserver& observer);

  bool has_started() const { return next_block_ != 0; }
  const LaunchConfig& config() const { return launch_.config; }
  // Before `run`. The steering outlives the grid.
  void steer(Steering& steering);

  u64 steps() const { return launch_.steps; }
  const Failure& failure() const { return *launch_.failure; }
  bool watches_host_memory() const;
  // What its parked lanes watch, and what its polling loops have read last.
  AwaitedMemory awaited_memory() const;
  AwaitedMemory polled_memory() const;
  // The virtual time since its start, for its resident blocks.
  u64 elapsed_cycles() const;
  Stall stall();
  // Memory is about to be freed.
  void forget_object(const Object& object);
  // The same, if its bytes will stay where they are.
  void forget_accesses_to(const Object& object);

 private:
  // What happened in one round of the resident blocks.
  struct Round {
    bool ran = false;
    bool finished = false;
    bool waited = false;
  };

  State run_rounds();
  void count_round();
  void start_next_cluster();
  void skip_cancelled_clusters();
  // Returns whether it has ended, and so has left the list.
  bool run_cluster(size_t index, Round& round);
  void retire(size_t index);
  void assume_registers(u32 registers);
  void count_registers();
  bool fits_next_cluster() const;
  bool has_room() const;
  bool make_room(const Round& round);
  bool has_delayed_paths() const;
  bool are_all_stuck() const;
  void mark_dependent_waits(FragileWait::Kind kind);
  void start_blocks(Round& round);
  bool wake_writers();
  void let_time_pass();

  Launch launch_;
  Interpreter interpreter_;
  std::function<void(u64)> progress_;
  u64 capacity_;   // of an empty device, in blocks, if they had no registers
  u64 limit_ = 0;  // and with these
  u32 registers_ = 0;
  bool has_counted_registers_ = false;
  u64 share_ = 0;  // of Device::occupied, for each block
  u64 next_block_ = 0;
  u64 finished_blocks_ = 0;  // or cancelled
  u32 block_slots_ = 0;
  u32 cluster_size_;
  std::optional<PendingClusters> pending_;
  std::vector<Cluster> clusters_;
  std::vector<Cta*> resident_;  // their blocks, in turn
  std::vector<Cluster> spare_;
  u64 cycles_;  // when the next block starts
  u64 first_cycles_ = cycles_;
  u64 time_skip_ = 0;
  std::optional<u64> stuck_at_;  // the device's instruction count when it was last found stuck
};

}  // namespace warpsan::machine
