#include "check/filter/filter.h"

namespace warpsan::check {
namespace {

// Two lanes that write one address in one instruction race with each other.
void suspect_shared_addresses(const machine::AccessEvent& event, Suspects& suspects) {
  const machine::Pattern& pattern = *event.pattern;
  for (LaneMask rest = event.where.lanes; rest != 0;) {
    const u32 lane = first_lane(rest);
    const LaneMask same =
        rest & lanes_where([&](u32 other) { return pattern.steps[other] == pattern.steps[lane]; });
    if (same != lane_bit(lane))
      suspects.add({event.offset(lane), event.offset(lane) + event.access->bytes()});
    rest &= ~same;
  }
}

}  // namespace

Filter::Filter(const machine::Region& region, VectorTarget vectors)
    : stored_words_(region.size / 4),
      is_private_(region.is_private()),
      is_shared_(region.is_shared()),
      cells_(region, vectors) {}

// Only accesses that are morally strong with each other may be of kSync.
Role Filter::role_of_synchronising(const lower::Access& access, Time dead_watermark) {
  const bool is_wide = is_private_ || access.scope == lower::Scope::kGpu ||
                       (is_shared_ && access.scope == lower::Scope::kCluster);
  if (is_wide && std::max(sync_reads_.newest(), sync_writes_.newest()) < dead_watermark)
    sync_bytes_ = access.atomic_bytes();
  if (is_wide && sync_bytes_ == access.atomic_bytes()) return Role::kSync;
  return access.kind == lower::Access::Kind::kLoad ? Role::kRead : Role::kWrite;
}

Roles Filter::roles_near(Span span, bool writes, Time since) const {
  const auto is_near = [&](const Extent& extent) { return extent.may_touch(span, since); };
  return (is_near(stores_) || is_near(other_writes_) ? bit_for(Role::kWrite) : 0) |
         (is_near(sync_writes_) || (writes && is_near(sync_reads_)) ? bit_for(Role::kSync) : 0) |
         (writes && is_near(reads_) ? bit_for(Role::kRead) : 0);
}

// Visits the common part of each that conflicts and does not precede.
template <typename Visit>
void Filter::for_each_host_call(Span span, bool writes, const Viewpoint& viewpoint, const Visit& visit) {
  if (newest_host_call_ < viewpoint.watermark) return;
  host_calls_.sift_overlapping(span, [&](Span other, const HostCall& call) {
    if ((writes || call.writes) && !viewpoint.follows(*call.record)) visit(span.within(other));
    return !call.record->is_settled;
  });
}

void Filter::check(const Trace& trace, const EpochView& view, const machine::AccessEvent& event, Role role,
                   const Viewpoint& viewpoint, Suspects& suspects) {
  const Span span{event.begin, event.end};
  const bool writes = event.access->kind != lower::Access::Kind::kLoad;
  if (role == Role::kWrite && !event.pattern->is_distinct) suspect_shared_addresses(event, suspects);
  for_each_host_call(span, writes, viewpoint, [&](Span common) {
    for (const u32 lane : EachLane(event.where.lanes)) {
      const Span own{event.offset(lane), event.offset(lane) + event.access->bytes()};
      if (own.overlaps(common)) suspects.add(own.within(common));
    }
  });
  const Time watermark = viewpoint.watermark;
  Roles roles = roles_near(span, writes, watermark) & ~(role == Role::kSync ? bit_for(role) : 0);
  if ((roles & bit_for(Role::kWrite)) != 0 && !other_writes_.may_touch(span, watermark) &&
      event.access->element_bytes >= 4 && !event.access->route.is_async && misses_stores(event, watermark))
    roles &= ~bit_for(Role::kWrite);
  if (roles != 0) cells_.check(trace, view, event, viewpoint, roles, suspects);

  const Time time = viewpoint.order->warp(viewpoint.warp).time;
  role == Role::kWrite&& fits_bitmap(event) ? note_store(event, time, watermark)
                                            : note(role, writes, time, span, watermark);
}

void Filter::check(const Trace& trace, const EpochView& view, const RangeAccess& range,
                   const Viewpoint& viewpoint, Suspects& suspects) {
  const Roles roles = roles_near(range.span, range.writes(), viewpoint.watermark);
  if (roles == 0 && !has_host_calls_since(viewpoint.watermark)) return;
  for (const Span span : range.spans()) {
    for_each_host_call(span, range.writes(), viewpoint, [&](Span common) { suspects.add(common); });
    if (roles != 0) cells_.check(trace, view, span, viewpoint, roles, suspects);
  }
}

void Filter::note(const RangeAccess& range, Time watermark) {
  if (range.async_op != nullptr) {
    if (!is_shared_)
      note(range.writes() ? Role::kWrite : Role::kRead, range.writes(), range.time(), range.span, watermark);
    return;
  }
  // It stands for the earlier calls that it covers and follows.
  host_calls_.sift_overlapping(range.span, [&](Span span, const HostCall& call) {
    const bool is_covered = range.span.contains(span) && (range.writes() || !call.writes);
    return !call.record->is_settled && !(is_covered && call.record->precedes(*range.host_call));
  });
  host_calls_.add(range.span, {range.host_call, range.writes()});
  newest_host_call_ = std::max(newest_host_call_, range.time());
}

Span Filter::bounds_since(Time start, bool writes) const {
  Span bounds = (writes ? sync_writes_ : sync_reads_).since(start);
  bounds.add((writes ? other_writes_ : reads_).since(start));
  if (writes) bounds.add(stores_.since(start));
  return bounds;
}

bool Filter::may_have_unordered(Span span, bool counts_reads, const OperationRecord& later) {
  bool has_unordered = roles_near(span, counts_reads, later.watermark) != 0;
  for_each_host_call(span, counts_reads, Viewpoint::host_call(later),
                     [&](Span /*common*/) { has_unordered = true; });
  return has_unordered;
}

}  // namespace warpsan::check
