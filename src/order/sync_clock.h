// What a word of memory publishes: the knowledge that a strong read of it can acquire.
//
// A store starts it afresh, and an atomic adds to it. What was released to the whole device is one clock.
// What was released to a block or a cluster is kept by block, for as long as that block runs.
#pragma once

#include <map>

#include "order/warp_order.h"

namespace warpsan::order {

class SyncClock {
 public:
  // `reach` is the widest scope whose threads the read can synchronise with.
  Released read_by(const BlockRecord& reader, lower::Scope reach, bool is_clustered) const;
  bool reaches_other_blocks() const { return !wide_.clock().is_empty(); }
  // These two are for the host.
  const Clock& released_to_all() const { return wide_.clock(); }
  void release_to_all(const Clock& clock) { wide_.join(clock); }

  // For a strong write with that scope.
  void write(const std::shared_ptr<BlockRecord>& writer, lower::Scope scope, const Released& released);

  PublishedClock handed;  // see handover.h

 private:
  // The start of the launch, and the indices of the cluster and the block.
  using Key = std::tuple<Time, u64, u64>;

  struct Entry {
    std::shared_ptr<const BlockRecord> block;
    Released released;
  };

  static Key key_for(const BlockRecord& block);
  void keep_only_within(lower::Scope narrowest, const BlockRecord& writer);

  PublishedClock wide_;
  std::map<Key, Entry> by_block_;
  size_t prune_at_ = 2;
  lower::Scope last_scope_ = lower::Scope::kGpu;  // of a write
};

using SyncClocks = std::map<u32, SyncClock>;  // by offset

inline bool has_any_in(const SyncClocks& sync_clocks, u32 begin, u32 end) {
  const auto first = sync_clocks.lower_bound(begin);
  return first != sync_clocks.end() && first->first < end;
}

}  // namespace warpsan::order
