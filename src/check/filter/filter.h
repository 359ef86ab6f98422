// Shows quickly that an access to a region follows every earlier one that it conflicts with, or else names
// the words that the judge has to look at.
//
// It knows nothing of values or severities. It may suspect a word that has no race, which only costs time; it
// must never clear one that has. There are two steps. Bounds on where and when the earlier accesses were, and
// a bit for each stored word, clear nearly all. The rest are compared with the cells.
#pragma once

#include "check/filter/cells.h"
#include "check/trace/interval_index.h"

namespace warpsan::check {

class Filter {
 public:
  Filter(const machine::Region& region, VectorTarget vectors);

  Role role_of(const lower::Access& access, Time dead_watermark) {
    if (is_synchronising(access)) return role_of_synchronising(access, dead_watermark);
    return access.kind == lower::Access::Kind::kLoad ? Role::kRead : Role::kWrite;
  }

  // The first step. If it clears the access, it also takes note of it. `watermark` is the access's own.
  [[gnu::always_inline]] bool clears(const machine::AccessEvent& event, Role role, const WarpOrder& warp,
                                     Time watermark) {
    const Span span{event.begin, event.end};
    const bool writes = event.access->kind != lower::Access::Kind::kLoad;
    const auto is_near = [&](const Extent& extent) { return extent.may_touch(span, watermark); };
    if (newest_host_call_ >= watermark || is_near(other_writes_) || (writes && is_near(reads_))) return false;
    if (role != Role::kSync && (is_near(sync_writes_) || (writes && is_near(sync_reads_)))) return false;
    if (role == Role::kWrite) {
      if (!fits_bitmap(event) || !misses_stores(event, watermark)) return false;
      note_store(event, warp.time, watermark);
      return true;
    }
    if (is_near(stores_) && !has_only_own_stores(span, event.where.warp, warp, watermark)) return false;
    extent_for(role, writes).add(warp.time, span, watermark);
    return true;
  }

  // The second step. For a range, it takes no note.
  void check(const Trace& trace, const EpochView& view, const machine::AccessEvent& event, Role role,
             const Viewpoint& viewpoint, Suspects& suspects);
  void check(const Trace& trace, const EpochView& view, const RangeAccess& range, const Viewpoint& viewpoint,
             Suspects& suspects);

  void check_cells(const Trace& trace, const EpochView& view, Span span, bool writes,
                   const Viewpoint& viewpoint, Suspects& suspects) {
    cells_.check(trace, view, span, viewpoint, roles_near(span, writes, viewpoint.watermark), suspects);
  }

  void note(Role role, bool writes, Time time, Span span, Time watermark) {
    extent_for(role, writes).add(time, span, watermark);
  }
  void note(const RangeAccess& range, Time watermark);

  // Whether an access that does not precede the operation may have written, or read, some of the span.
  bool may_have_unordered(Span span, bool counts_reads, const OperationRecord& later);
  // Whether a kernel may have made an access since that time that conflicts with a plain one to the span.
  bool needs_cells(Span span, bool writes, Time since) const { return roles_near(span, writes, since) != 0; }
  bool has_host_calls_since(Time time) const { return newest_host_call_ >= time; }
  // Of the reads or the writes by a launch that has just run.
  Span bounds_since(Time start, bool writes) const;

  // See Cells.
  void restart() { cells_.restart(); }
  void forget_cells() { cells_.clear(); }

 private:
  struct HostCall {
    std::shared_ptr<const OperationRecord> record;
    bool writes = false;
  };

  Extent& extent_for(Role role, bool writes) {
    if (role == Role::kSync) return writes ? sync_writes_ : sync_reads_;
    return role == Role::kRead ? reads_ : other_writes_;
  }

  // A warp that exchanges data among its lanes has a `__syncwarp()` between.
  bool has_only_own_stores(Span span, u32 index, const WarpOrder& warp, Time watermark) const {
    return is_private_ && index == last_storing_warp_ && stores_.newest() < warp.all.watermark() &&
           !stores_of_other_warps_.may_touch(span, watermark);
  }

  static bool fits_bitmap(const machine::AccessEvent& event) {
    return event.access->kind == lower::Access::Kind::kStore && event.access->element_bytes >= 4 &&
           event.pattern->is_distinct;
  }

  // For an access of whole words.
  bool misses_stores(const machine::AccessEvent& event, Time watermark) const {
    return stores_.newest() < watermark ||
           (watermark >= stored_since_ && !stored_words_.contains_any(event.footprint()));
  }

  void note_store(const machine::AccessEvent& event, Time time, Time watermark) {
    if (stores_.newest() < watermark) {
      stored_words_.clear();
      stored_since_ = watermark;
    }
    stored_words_.insert(event.footprint());
    if (event.where.warp != last_storing_warp_) stores_of_other_warps_ = stores_;
    last_storing_warp_ = event.where.warp;
    stores_.add(time, {event.begin, event.end}, watermark);
  }

  Role role_of_synchronising(const lower::Access& access, Time dead_watermark);
  // Those with an access in the span since that time, that conflicts with a plain read or write.
  Roles roles_near(Span span, bool writes, Time since) const;
  template <typename Visit>
  void for_each_host_call(Span span, bool writes, const Viewpoint& viewpoint, const Visit& visit);

  Time newest_host_call_ = 0;
  Extent reads_;
  Extent other_writes_;
  Extent sync_reads_;
  Extent sync_writes_;
  u32 sync_bytes_ = 0;  // the width of those two's accesses

  // The stores of whole words by a launch that runs serially.
  Extent stores_;
  Extent stores_of_other_warps_;  // than the last one to store
  u32 last_storing_warp_ = 0;
  machine::WordSet stored_words_;
  Time stored_since_ = 0;

  bool is_private_;
  bool is_shared_;
  IntervalIndex<HostCall> host_calls_;
  Cells cells_;
};

}  // namespace warpsan::check
