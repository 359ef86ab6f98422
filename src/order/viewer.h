// Questions of order, as one thread would answer them now.
#pragma once

#include "order/partial_edges.h"

namespace warpsan::order {

template <typename Test>
bool holds_for_all(LaneMask lanes, const Test& test) {
  while (lanes != 0 && test(first_lane(lanes))) lanes &= lanes - 1;
  return lanes == 0;
}

struct Viewer {
  const BlockOrder& order;
  u32 warp = 0;
  u32 lane = 0;
  // The memory that the questions are about. Without it, edges that order only shared memory do not count.
  const machine::Region* region = nullptr;

  // Whether a test holds under one of the tags of those edges.
  template <typename Test>
  bool holds_in_shared(const Test& test) const {
    return region != nullptr && region->is_shared() && order.has_clock_that(warp, lane, has_tags) &&
           (test(Tag::kSharedOnly) || test(tag_for_shared_memory(order, region->block_slot)));
  }

  // Whether it has that agent past this time.
  bool knows(u64 agent, Time time, Tag tag = Tag::kNone) const {
    const auto knows_under = [&](Tag each) {
      return order.has_clock_that(warp, lane,
                                  [&](const Clock& clock) { return clock.at(tagged(agent, each)) > time; });
    };
    return knows_under(tag) || (tag == Tag::kNone && holds_in_shared(knows_under));
  }

  Time time_of(u64 agent) const {
    Time latest = 0;
    order.has_clock_that(warp, lane, [&](const Clock& clock) {
      latest = std::max(latest, clock.at(agent));
      return false;
    });
    return latest;
  }

  // Whether what a thread did at that moment lies in its past, in the sense of the tag.
  bool follows(const BlockRecord& block, Stamp stamp, bool is_load = false, Tag tag = Tag::kNone) const {
    if (tag == Tag::kNone)
      return order.precedes(block, stamp, is_load, warp, lane) || follows_in_shared(block, stamp, is_load);
    return order.has_clock_that(
        warp, lane, [&](const Clock& clock) { return block.is_known_to(clock, stamp, is_load, tag); });
  }
  bool follows_in_shared(const BlockRecord& block, Stamp stamp, bool is_load) const {
    return holds_in_shared([&](Tag tag) { return follows(block, stamp, is_load, tag); });
  }

  // Quick tests for all that the threads of a block, or of one of its warps, did up to that time. They may
  // say no when each thread's part does lie in its past.
  bool follows_block(const BlockRecord& block, Time time) const {
    if (!block.departures.empty()) return false;
    if (&block == &order.record() && time < order.last_barrier().time) return true;
    return order.has_clock_that(
        warp, lane, [&](const Clock& clock) { return time < block.time_in(clock, block.block_agent()); });
  }
  bool follows_warp(const BlockRecord& block, u32 other, Time time, bool is_load) const {
    const WarpOrder& own = order.warp(warp);
    if (&block == &order.record() && other == warp &&
        time < std::max(own.all.watermark(), is_load ? own.loads.watermark() : 0))
      return true;
    return order.has_clock_that(warp, lane, [&](const Clock& clock) {
      return time < block.time_in(clock, block.warp_agent(other, Reach::kAll)) ||
             (is_load && time < block.time_in(clock, block.warp_agent(other, Reach::kLoads)));
    });
  }

  bool knows_it_ran(const BlockRecord& block, Stamp stamp) const {
    return follows(block, stamp, true) || follows(block, stamp, true, Tag::kRan);
  }
};

// The same for an agent whose knowledge is one clock, such as a copy.
struct ClockViewer {
  const Clock& clock;

  bool knows(u64 agent, Time time, Tag tag) const { return clock.at(tagged(agent, tag)) > time; }
  bool follows(const BlockRecord& block, Stamp stamp, bool is_load, Tag tag) const {
    return block.is_known_to(clock, stamp, is_load, tag);
  }
};

inline Viewer viewer_at(const BlockOrder& order, const Where& where) {
  return {order, where.warp, first_lane(where.lanes)};
}

// Something that some lanes did together.
struct Moment {
  Where where;
  Time time = 0;

  Stamp stamp(u32 lane) const { return {time, where.warp * kWarpSize + lane}; }
  template <typename Test>
  LaneMask lanes_failing(const Test& test) const {
    LaneMask failing = 0;
    for (const u32 lane : EachLane(where.lanes)) failing |= test(stamp(lane)) ? 0 : lane_bit(lane);
    return failing;
  }
};

}  // namespace warpsan::order
