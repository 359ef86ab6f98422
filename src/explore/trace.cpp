#include "explore/trace.h"

#include <cstring>

namespace warpsan::explore {

Event Event::of(const machine::AccessEvent& event) {
  const lower::Access& access = *event.access;
  Event kept{.where = event.where,
             .access = &access,
             .region = event.region,
             .object = event.region->object,
             .first_offset = event.region->offset_in_object(0),
             .begin = event.begin,
             .end = event.end,
             .failed = event.failed};
  kept.where.pc = access.pc;
  for (const u32 lane : EachLane(event.where.lanes)) {
    kept.offsets[lane] = event.offset(lane);
    std::memcpy(&kept.values[lane], event.region->data + event.offset(lane),
                std::min<size_t>(access.element_bytes, sizeof(u64)));
  }
  return kept;
}

LaneMask Event::lanes_meeting(const Event& other) const {
  if (!is_access() || !other.is_access() || region != other.region || end <= other.begin ||
      other.end <= begin)
    return 0;
  LaneMask lanes = 0;
  for (const u32 lane : EachLane(where.lanes)) {
    const LaneMask others = other.where.lanes & ~(in_one_warp(where, other.where) ? lane_bit(lane) : 0);
    for (const u32 theirs : EachLane(others)) {
      if (offsets[lane] < other.offsets[theirs] + other.access->bytes() &&
          other.offsets[theirs] < offsets[lane] + access->bytes()) {
        lanes |= lane_bit(lane);
        break;
      }
    }
  }
  return lanes;
}

void Trace::add(const Event& event) {
  constexpr size_t kMostEvents = 1 << 15;
  if (has_ended_) return;
  if (events_.size() == kMostEvents) events_.pop_front();
  events_.push_back(event);
}

void Trace::accessed(const machine::AccessEvent& event) {
  const lower::Access& access = *event.access;
  const bool is_chosen =
      filter_.blocks.contains(event.where.block) && (access.is_strong() || filter_.sites.contains(access.pc));
  const bool may_signal =
      access.is_strong() && access.kind != lower::Access::Kind::kLoad && !event.region->is_shared();
  if (is_chosen || (may_signal && filter_.keeps_signals)) add(Event::of(event));
}

void Trace::arrived(const machine::BarrierArrival& event) {
  if (!filter_.blocks.contains(event.where.block)) return;
  for (const machine::BarrierPart part : event.parts) {
    Event arrival{.kind = Event::Kind::kArrival, .where = event.where.with_lanes(part.lanes)};
    arrival.where.pc = part.pc;
    add(arrival);
  }
}

void Trace::delayed(const Where& where, Delay::When when) {
  if (filter_.blocks.contains(where.block))
    add({.kind = Event::Kind::kDelayed, .where = where, .when = when});
}

}  // namespace warpsan::explore
