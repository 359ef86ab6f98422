// What the race detector keeps for one region: its trace, the filter in front of the judge, and the judge.
//
// Every access takes the same way through. The filter clears it or makes some words suspect, the judge sees
// it if it touches a suspect word, and then it is added to the trace.
#pragma once

#include "check/filter/filter.h"
#include "check/judge/judge.h"
#include "check/trace/journal_parts.h"

namespace warpsan::check {

struct ShadowSettings {
  VectorTarget vectors = VectorTarget::kPortable;
  // These two are for tests. Without filters every word is suspect, which must change no finding.
  bool has_filters = true;
  std::optional<size_t> longest_trace;  // in bytes
};

// Room that parallel attempts use again and again.
struct AttemptRoom {
  Zeroed<u8> lines;
  std::optional<machine::WordSet> written;
};

class Shadow : public machine::RegionNotes {
 public:
  Shadow(machine::Region& region, const ShadowSettings& settings);

  // For memory that the host can reach: the detector has yet to list it as touched.
  bool awaits_listing = false;

  machine::Region& region() const { return region_; }
  SyncClocks& sync_clocks() { return sync_clocks_; }
  AttemptRoom& attempt_room() { return attempt_room_; }
  // It expires with the region.
  std::weak_ptr<Shadow*> handle() const { return handle_; }

  [[gnu::always_inline]] void access(Scene& scene, const machine::AccessEvent& event,
                                     const Viewpoint& viewpoint) {
    const WarpOrder& warp = viewpoint.order->warp(viewpoint.warp);
    if (trace_.newest() < scene.view.dead_watermark || trace_.bytes() > compact_at_)
      make_room(scene.view, viewpoint.watermark);
    if (journals_.newest() >= viewpoint.watermark) take_in_journals(scene.view);
    const Role role = filter_.role_of(*event.access, scene.view.dead_watermark);
    if (!filter_.clears(event, role, warp, viewpoint.watermark)) {
      if (journals_.newest() != 0) take_in_journals(scene.view);
      filter_.check(trace_, scene.view, event, role, viewpoint, suspects_);
    }
    const bool is_judged = suspects_.bounds().overlaps({event.begin, event.end}) &&
                           judge(scene.view).check(scene, event, viewpoint);
    const Time warp_watermark =
        std::max(warp.all.watermark(), role == Role::kRead ? warp.loads.watermark() : 0);
    trace_.add(event, warp.time, {role, is_judged, warp_watermark >= warp.time});
  }
  // `old` is as for Trace::add.
  void access(Scene& scene, RangeAccess range, const Viewpoint& viewpoint, const Judge::RangeValues& values,
              const SavedBytes* old, u32 position);
  // Whether the filter would clear a plain access of the span. It takes no note.
  bool clears(const EpochView& view, Span span, bool writes, const Viewpoint& viewpoint);
  // As for Filter, with the journals.
  Span bounds_since(Time start, bool writes) const;
  // For the filter of asynchronous operations in shared memory, ahead of the access that it is about.
  void suspect(Span span, Time dead_watermark) {
    suspects_.add(span);
    suspected_at_ = dead_watermark;
  }
  // Ahead of a load whose lanes may get a stale line. `since` is the launch's watermark.
  void suspect_written(const machine::AccessEvent& load, LaneMask lanes, Time since);

  // See Judge.
  void look_for_rivals(Scene& scene, const Viewpoint& host) {
    judge(scene.view).look_for_rivals(scene, host);
  }
  void end_disputes();
  void for_each_recent_write(Span span, Time since, const EpochView& view, const Judge::VisitWrite& visit);

  // Whether a launch that has touched only these bytes, and has no race in itself, can do without the judge.
  bool can_take(const OperationRecord& launch, Span reads, Span writes);
  void take(std::shared_ptr<Journal> journal, u16 region, Span reads, Span writes);
  std::span<const JournalParts::Part> journals() const { return journals_.parts(); }

  // These lose values: see Compactor.
  void shorten_journals(const EpochView& view, Time kept_from);
  void compact(const EpochView& view, Time watermark);
  // Marks the times that it refers to, and returns how many it has looked at.
  u64 mark_times(EpochTable& epochs);
  // Frees what the host's waits have made needless.
  void tidy(const EpochView& view);

 private:
  void make_room(const EpochView& view, Time watermark);
  void drop_dead(const EpochView& view);
  JournalParts::Admit admit(const EpochView& view);
  void sift_journals(const EpochView& view, Time kept_from);
  void take_in_journals(const EpochView& view);
  Judge& judge(const EpochView& view);

  Trace trace_;
  size_t compact_at_;
  JournalParts journals_;
  Filter filter_;
  Suspects suspects_;
  SyncClocks sync_clocks_;
  std::unique_ptr<Judge> judge_;  // null until a word is suspect
  Forgotten forgotten_;
  Suspects written_;  // room for a check that takes no note

  machine::Region& region_;
  bool has_filters_;
  size_t longest_trace_;
  Time suspected_at_ = 0;  // the dead watermark at the last call of `suspect`
  Time newest_when_tidied_ = 0;
  AttemptRoom attempt_room_;
  std::shared_ptr<Shadow*> handle_ = std::make_shared<Shadow*>(this);
};

}  // namespace warpsan::check
