// An asynchronous copy or product, as an agent of its own.
//
// It follows all that its issuer knew, and touches its bytes at any time until it has ended. A thread knows
// of its end in one of two ways: through the issuer's wait for its group, which counts as an access by the
// issuer, or through a clock that has an mbarrier or a warpgroup past its ticket.
#pragma once

#include "machine/async/events.h"
#include "order/viewer.h"

namespace warpsan::order {

// What is particular to a `tcgen05` operation: see tmem_order.h.
struct TmemFacts {
  u64 accumulator = 0;       // as in machine::TmemIssue
  u32 earlier_products = 0;  // by its thread
  machine::Columns read;
  machine::Columns written;
  std::optional<Moment> used;  // of a load: the first instruction that could not be issued without its value
};

struct AsyncOp {
  // The latest wait of its issuer that has left it in flight.
  struct MissedWait {
    Pc pc = lower::kNone;
    u32 commits_since = 0;
  };

  Where where;
  const lower::Async* copy = nullptr;  // null for a `wgmma`
  std::shared_ptr<const BlockRecord> block;
  Time issued = 0;

  u64 agent = 0;  // 0 if it has none
  Time ticket = 0;
  std::optional<machine::ByteRange> mbarrier;

  // For those in their thread's groups.
  Lanes groups{};
  Lanes ended{};  // the times of the waits; 0 until then
  Lanes freed{};  // and of those that freed its source
  Time last_end = 0;
  LaneMask open = 0;
  Pc source_wait = lower::kNone;
  Pc target_wait = lower::kNone;
  MissedWait missed;

  bool is_published = false;  // its cluster has released to others while it was in flight
  TmemFacts tmem;

  bool is_tmem() const { return copy != nullptr && copy->is_tmem(); }
  bool is_small_copy() const { return copy != nullptr && copy->kind == lower::Async::Kind::kCopy; }
  bool reduces() const { return copy != nullptr && copy->reduces(); }
  // The lanes that stand behind one lane's part: each has a bulk copy of its own, with the same operands, or
  // they have issued it together.
  LaneMask issuers(u32 lane) const {
    return copy != nullptr && (copy->is_bulk() || copy->is_tmem()) ? where.lanes : lane_bit(lane);
  }
  Stamp issue_stamp(u32 lane) const { return {issued, where.warp * kWarpSize + lane}; }

  // Whether one lane's part has done with its target, or else with its source.
  template <typename AnyViewer>
  bool has_ended_for(const AnyViewer& viewer, u32 lane, bool is_target, Tag tag = Tag::kNone) const;
  // For a `tcgen05` operation: whether a wait or a commit has shown its end.
  template <typename AnyViewer>
  bool is_awaited_for(const AnyViewer& viewer) const {
    return std::ranges::any_of(kExecutedTags, [&](Tag tag) { return viewer.knows(agent, ticket, tag); });
  }
  // A load has one result for the whole warp, so any lane's use shows its end.
  template <typename AnyViewer>
  bool is_used_for(const AnyViewer& viewer) const {
    return tmem.used && !holds_for_all(tmem.used->where.lanes, [&](u32 lane) {
             return std::ranges::none_of(kExecutedTags, [&](Tag tag) {
               return viewer.follows(*block, tmem.used->stamp(lane), true, tag);
             });
           });
  }
  // A quick test for all its lanes, and all those of a warp. It may say no when they have.
  bool is_over_for_warp(const BlockOrder& order, u32 warp, Tag tag = Tag::kNone) const;
  // The same for all the threads of its own block.
  bool is_over_for_block(const BlockOrder& order) const;
};

template <typename AnyViewer>
bool AsyncOp::has_ended_for(const AnyViewer& viewer, u32 lane, bool is_target, Tag tag) const {
  if (is_tmem() && tag == Tag::kNone) return is_awaited_for(viewer) || is_used_for(viewer);
  if (agent != 0 && viewer.knows(agent, ticket, tag)) return true;
  const auto follows_wait = [&](u32 issuer) {
    const Time waited = is_target ? ended[issuer] : freed[issuer];
    return waited != 0 && viewer.follows(*block, {waited, where.warp * kWarpSize + issuer}, false, tag);
  };
  if (holds_for_all(issuers(lane), follows_wait)) return true;
  const u32 thread = where.warp * kWarpSize + lane;
  if (is_small_copy() && (viewer.knows(block->warp_copies_agent(where.warp), issued, tag) ||
                          viewer.knows(block->thread_copies_agent(thread), issued, tag)))
    return true;
  return !is_target && tag == Tag::kNone && has_ended_for(viewer, lane, false, Tag::kLoadsOnly);
}

inline u64 map_agent(const machine::ByteRange& map) {
  return tagged(map.region->address + map.begin, Tag::kAcquiredMap);
}

// One lane's part in an async operation.
struct AsyncPart {
  const AsyncOp& async_op;
  u32 lane = 0;
  bool writes = false;
};

}  // namespace warpsan::order
