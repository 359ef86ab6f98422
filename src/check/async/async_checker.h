// Follows a launch's asynchronous copies and products, and all that orders them. docs/async.md has the rules.
//
// Their races are the judge's to decide. This hands it their ranges, and is the filter for what meets an
// operation that may still be in flight in shared memory. In a parallel attempt it does the same for global
// memory, where a suspect ends the attempt. Missing proxy fences are found here.
#pragma once

#include "check/async/aligned_barriers.h"
#include "check/async/async_state.h"
#include "check/async/clusters.h"
#include "check/async/global_async_ops.h"
#include "check/async/published_ops.h"
#include "check/async/shared_async_ops.h"
#include "check/async/shared_loads.h"
#include "check/async/store_stamps.h"
#include "check/race/launch_races.h"
#include "check/tmem/tmem_checker.h"

namespace warpsan::check {

class AsyncChecker final : public machine::AsyncObserver {
 public:
  static bool is_needed_for(const LaunchInfo& launch);

  AsyncChecker(const LaunchInfo& launch, LaunchRaces& races, Departures& departures, Findings& findings);

  void block_started(u32 block_slot);
  void block_finished(u32 block_slot);
  void exited(const Where& where) { clusters_.exited(where); }
  // To all blocks.
  void released(const Where& where);
  // Before the race checker sees it.
  void accessed(const machine::AccessEvent& event);
  void met_for_matrix(const Where& where) { note_use(where, where.pc + 1); }

  void overwriting(const machine::ByteRange& range) override;
  void issued(const machine::IssueEvent& event) override;
  void executed(const Where& where, const lower::Async& op) override;
  void acquired_map(const Where& where, const machine::ByteRange& map) override;
  void changed(const machine::MbarrierEvent& event) override;
  void tested(const machine::MbarrierTest& event) override { state_.mbarriers.tested(event); }
  void cluster_barrier_completed(u32 first_slot) override;
  void misused(const machine::AsyncMisuse& event) override;
  machine::TmemObserver* tmem() override { return tmem_.get(); }

 private:
  friend class IssueCheck;

  struct Block {
    SharedAsyncOps async_ops;
    StoreStamps stores;
    SharedLoads loads;           // from its memory
    UnusedLoads unused_loads;    // by its threads
    PublishedOps published_ops;  // kept by rank 0
  };

  bool is_attempt() const { return findings_.speculative() != nullptr; }
  bool is_over(const AsyncOp& async_op) const;
  bool may_race(const machine::AccessEvent& event, u32 lane, const AsyncPart& part);
  void check_shared(const machine::AccessEvent& event);
  void note_for_bulk_copies(const machine::AccessEvent& event);
  // The operation at `user` has got the values that it needs.
  void note_use(const Where& where, Pc user);
  void check_issue(const machine::IssueEvent& event, const std::shared_ptr<AsyncOp>& async_op);
  void check_global(const machine::AccessEvent& event);
  PublishedOps& published_ops_of(const Where& where) {
    return blocks_[where.block_slot - where.block_slot % launch_.cluster_size()].published_ops;
  }
  void add_map_reader(const AsyncOp& copy, const machine::ByteRange& map);
  void fence(const Where& where, Tag tag);

  const LaunchInfo& launch_;
  LaunchRaces& races_;
  Findings& findings_;
  std::array<bool, 3> uses_proxy_{};
  bool writes_maps_ = false;
  bool has_bulk_copies_into_shared_ = false;
  u64 issues_ = 0;
  bool signals_;              // the kernel can release to other blocks
  std::deque<Block> blocks_;  // by slot
  SavedBytes overwritten_;    // by the operation that is about to be issued
  GlobalAsyncOps global_;
  AsyncState state_;
  Clusters clusters_;
  AlignedBarriers aligned_barriers_;
  std::unique_ptr<TmemChecker> tmem_;  // null unless the kernel uses tensor memory
};

}  // namespace warpsan::check
