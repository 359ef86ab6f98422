// How far one block's threads have got with their `tcgen05` operations: what they have issued, waited for and
// committed.
#pragma once

#include <deque>
#include <map>

#include "check/async/groups.h"

namespace warpsan::check {

class TmemProgress {
 public:
  struct Commit {
    Pc pc = 0;
    Time covered = 0;  // the operations with tickets below this
    machine::ByteRange mbarrier;
    Time phase = 0;  // as the mbarrier's agent counts them
  };

  void start(u32 warps);

  // Gives it its agent and its ticket.
  void add(const std::shared_ptr<AsyncOp>& async_op, u32 instruction);

  // These return what the lanes get to know, or pass on.
  Clock wait(const Where& where, bool is_for_loads, const BlockRecord& block);
  Clock commit(const Where& where, const machine::ByteRange& mbarrier, Time phase, const BlockRecord& block);
  Clock issues_of(const Where& where, const BlockRecord& block) const;

  // The later is pipelined behind another thread's operation, so its end shows that one's too.
  void inherit(const AsyncOp& later, const AsyncOp& earlier);
  // An instruction of the warp has needed the value of a load.
  void use(const lower::LoadUse& use, const Moment& moment);

  // The latest few that cover it, in order.
  std::vector<Commit> commits_after(const AsyncOp& async_op) const;

 private:
  struct Queue {
    Time issued = 0;
    AsyncOpList open;
  };

  struct Warp {
    std::array<Queue, 2> queues;  // of stores, and of loads
    Time allocations = 0;
    // By instruction: its latest loads, since the last wait.
    std::map<u32, std::deque<std::weak_ptr<AsyncOp>>> unused_loads;
  };

  struct Issuer {
    Time issued = 0;
    u32 products = 0;
    Clock inherited;
    std::deque<Commit> commits;
  };

  std::vector<Warp> warps_;
  std::map<u32, Issuer> issuers_;  // by thread
};

}  // namespace warpsan::check
