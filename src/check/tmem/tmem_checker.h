// Follows a launch's `tcgen05` operations. order/tmem_order.h has their order.
//
// Races in tensor memory are the judge's to decide. This is the filter in front of it, and hands it every
// range. It keeps no values, so no such race is excused for them. Reads of shared memory are checked as a
// `wgmma`'s are.
#pragma once

#include <set>

#include "check/async/async_state.h"
#include "check/async/clusters.h"
#include "check/async/shared_async_ops.h"
#include "check/race/launch_races.h"
#include "machine/tmem/events.h"

namespace warpsan::check {

class TmemChecker final : public machine::TmemObserver {
 public:
  using CheckShared = std::function<void(const machine::IssueEvent&, const std::shared_ptr<AsyncOp>&)>;

  TmemChecker(const LaunchInfo& launch, LaunchRaces& races, AsyncState& state, const Clusters& clusters,
              Findings& findings, CheckShared check_shared);

  void block_started(u32 block_slot);
  // The operation at `user` has got the values that it needs.
  void note_use(const Where& where, Pc user);
  // Returns what the commit's arrival tells of.
  Clock committed(const machine::MbarrierEvent& event);

  void issued(const machine::TmemIssue& event) override;
  void executed(const Where& where, lower::TmemOp::Kind kind) override;
  void turned_to_peer(const Where& where) override;
  void misused(const machine::TmemMisuse& event) override;

 private:
  // One direction of one operation.
  struct Pass {
    const std::shared_ptr<AsyncOp>& async_op;
    bool writes = false;
    std::set<std::pair<const AsyncOp*, bool>> met;  // the earlier parts that it has been compared with
  };

  void touch(Pass& pass, std::span<const machine::ByteRange> ranges);
  void meet(const Pass& pass, const AsyncPart& earlier, machine::Region& region, u32 offset);
  void end_at_once(const AsyncOp& async_op, const std::optional<Where>& partner);
  std::vector<const BlockRecord*> cluster_of(const Where& where) const;

  const LaunchInfo& launch_;
  LaunchRaces& races_;
  AsyncState& state_;
  const Clusters& clusters_;
  Findings& findings_;
  CheckShared check_shared_;
  bool has_flags_;                     // strong writes, which a fence could give a meaning
  std::deque<SharedAsyncOps> tables_;  // by block slot: the operations that have touched each cell
};

}  // namespace warpsan::check
