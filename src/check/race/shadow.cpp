#include "check/race/shadow.h"

#include "support/invariant.h"

namespace warpsan::check {
namespace {

size_t longest_trace_for(const machine::Region& region) {
  constexpr size_t kMegabyte = 1 << 20;
  if (region.is_shared()) return 4 * kMegabyte;
  return std::clamp(size_t{32} * region.size, 48 * kMegabyte, 192 * kMegabyte);
}

}  // namespace

Shadow::Shadow(machine::Region& region, const ShadowSettings& settings)
    : compact_at_(settings.longest_trace.value_or(longest_trace_for(region))),
      filter_(region, settings.vectors),
      suspects_(region.size),
      written_(region.size),
      region_(region),
      has_filters_(settings.has_filters),
      longest_trace_(compact_at_) {
  if (!has_filters_) suspects_.add({0, region.size});
}

Judge& Shadow::judge(const EpochView& view) {
  take_in_journals(view);
  if (judge_ == nullptr) judge_ = std::make_unique<Judge>(region_, trace_, suspects_, forgotten_);
  return *judge_;
}

void Shadow::access(Scene& scene, RangeAccess range, const Viewpoint& viewpoint,
                    const Judge::RangeValues& values, const SavedBytes* old, u32 position) {
  const EpochView& view = scene.view;
  if (trace_.newest() < view.dead_watermark || trace_.bytes() > compact_at_)
    make_room(view, viewpoint.watermark);
  if (journals_.may_touch(range.span, range.writes(), *viewpoint.owner) ||
      filter_.needs_cells(range.span, range.writes(), viewpoint.watermark))
    take_in_journals(view);
  filter_.check(trace_, view, range, viewpoint, suspects_);
  filter_.note(range, viewpoint.watermark);
  range.is_judged =
      suspects_.bounds().overlaps(range.span) && judge(view).check(scene, range, viewpoint, values);
  if (range.is_store() && !sync_clocks_.empty()) {
    for (const Span span : range.spans())
      sync_clocks_.erase(sync_clocks_.lower_bound(span.begin), sync_clocks_.lower_bound(span.end));
  }
  trace_.add(std::move(range), old, position);
}

bool Shadow::clears(const EpochView& view, Span span, bool writes, const Viewpoint& viewpoint) {
  if (trace_.newest() < view.dead_watermark) drop_dead(view);
  if (journals_.may_touch(span, writes, *viewpoint.owner) ||
      filter_.needs_cells(span, writes, viewpoint.watermark))
    take_in_journals(view);
  written_.clear();
  const RangeAccess range{.span = span,
                          .kind = writes ? lower::Access::Kind::kStore : lower::Access::Kind::kLoad};
  filter_.check(trace_, view, range, viewpoint, written_);
  // The filter leaves the words that are suspect already to the judge.
  bool has_suspect = !written_.is_empty();
  suspects_.for_each_in(span, [&](u32 /*word*/) { has_suspect = true; });
  return !has_suspect;
}

Span Shadow::bounds_since(Time start, bool writes) const {
  Span bounds = filter_.bounds_since(start, writes);
  if (!journals().empty() && journals().back().journal->launch().start == start)
    bounds.add(writes ? journals().back().writes : journals().back().reads);
  return bounds;
}

void Shadow::suspect_written(const machine::AccessEvent& load, LaneMask lanes, Time since) {
  if (journals_.newest() < since && !filter_.needs_cells({load.begin, load.end}, false, since)) return;
  for (const u32 lane : EachLane(lanes))
    suspects_.add({load.offset(lane), load.offset(lane) + load.access->bytes()});
}

void Shadow::end_disputes() {
  if (judge_ != nullptr) judge_->end_disputes();
}

void Shadow::for_each_recent_write(Span span, Time since, const EpochView& view,
                                   const Judge::VisitWrite& visit) {
  if (!filter_.needs_cells(span, false, since)) return;
  take_in_journals(view);
  // To an agent that follows nothing since that time, each word that has been written since is suspect.
  const order::StreamClock nothing;
  Viewpoint blind = Viewpoint::host(nothing);
  blind.watermark = since;
  written_.clear();
  filter_.check_cells(trace_, view, span, false, blind, written_);
  written_.for_each_in(span, [&](u32 word) { judge(view).for_each_recent_write(word, since, view, visit); });
}

// The histories of suspect words would miss its accesses, so they have to be made again later.
bool Shadow::can_take(const OperationRecord& launch, Span reads, Span writes) {
  const bool meets_suspects = suspects_.bounds().overlaps(reads) || suspects_.bounds().overlaps(writes);
  if (meets_suspects && judge_ != nullptr && !judge_->can_drop_histories()) return false;
  const auto may_meet = [&](Span span, bool counts_reads) {
    return !span.is_empty() && (filter_.may_have_unordered(span, counts_reads, launch) ||
                                journals_.may_touch(span, counts_reads, launch));
  };
  return launch.follows_all_earlier() || !(may_meet(writes, true) || may_meet(reads, false));
}

void Shadow::take(std::shared_ptr<Journal> journal, u16 region, Span reads, Span writes) {
  if (judge_ != nullptr && (suspects_.bounds().overlaps(reads) || suspects_.bounds().overlaps(writes)))
    judge_->drop_histories();
  journals_.add({std::move(journal), region, reads, writes, trace_.end()});
}

JournalParts::Admit Shadow::admit(const EpochView& view) {
  return [this, &view](WarpAccess& access) {
    access.role = filter_.role_of(*access.access, view.dead_watermark);
    Span touched;
    access.for_each_span([&](Span span) { touched.add(span); });
    filter_.note(access.role, !access.is_load(), access.time, touched, view.dead_watermark);
  };
}

// The cells and the judge's index never get ahead of a journal's place in the trace, since this comes first.
void Shadow::take_in_journals(const EpochView& view) {
  if (journals_.newest() == 0) return;
  if (trace_.newest() < view.dead_watermark) drop_dead(view);
  journals_.move_all_to(trace_, admit(view));
}

void Shadow::sift_journals(const EpochView& view, Time kept_from) {
  if (trace_.newest() < view.dead_watermark) drop_dead(view);
  const bool has_writes =
      filter_.needs_cells({0, region_.size}, false, view.dead_watermark) ||
      filter_.has_host_calls_since(view.dead_watermark) ||
      std::ranges::any_of(journals(), [](const auto& part) { return !part.writes.is_empty(); });
  const Time dropped_before = journals_.sift_into(trace_, kept_from, region_.size, admit(view));
  if (has_writes) forgotten_.forget_all_before(dropped_before);
}

void Shadow::shorten_journals(const EpochView& view, Time kept_from) {
  sift_journals(view, kept_from);
  if (trace_.bytes() > compact_at_) compact(view, view.epochs.now() + 1);
}

void Shadow::compact(const EpochView& view, Time watermark) {
  sift_journals(view, ~Time{0});
  invariant(journals().empty(), "no journal has a place in a trace that is rewritten");
  trace_ = compacted(trace_, region_.size, view, watermark, forgotten_);
  filter_.forget_cells();
  if (judge_ != nullptr) judge_->forget_index();
  compact_at_ = std::max(longest_trace_, 2 * trace_.bytes());
}

void Shadow::drop_dead(const EpochView& view) {
  trace_.drop_dead(view);
  journals_.restart();
  filter_.restart();
  compact_at_ = std::max(longest_trace_, 2 * trace_.bytes());
  if (judge_ != nullptr) judge_->forget_index();
  if (!trace_.ranges().empty()) return;
  if (judge_ != nullptr) judge_->forget_all();
  if (has_filters_ && suspected_at_ < view.dead_watermark) suspects_.clear();
}

void Shadow::make_room(const EpochView& view, Time watermark) {
  trace_.newest() < view.dead_watermark ? drop_dead(view) : compact(view, watermark);
}

u64 Shadow::mark_times(EpochTable& epochs) {
  u64 count = trace_.accesses().size() + trace_.ranges().size();
  for (const WarpAccess& access : trace_.accesses()) epochs.mark(access.time);
  for (const RangeAccess& range : trace_.ranges()) {
    if (range.async_op != nullptr) epochs.mark(range.time());
  }
  if (judge_ == nullptr) return count;
  for (const History& history : judge_->histories()) {
    for (u32 index = 0; index < history.size(); ++index, ++count) {
      if (history.kind_of(index).agent != AccessKind::Agent::kHostCall) epochs.mark(history[index].time);
    }
  }
  return count;
}

void Shadow::tidy(const EpochView& view) {
  journals_.forget_settled();
  if (view.epochs.is_all_settled()) sync_clocks_.clear();
  if (trace_.newest() >= view.dead_watermark) return;
  drop_dead(view);
  // A trace that has been in use keeps its room until the next time.
  if (trace_.newest() == newest_when_tidied_) {
    trace_ = {};
    filter_.forget_cells();
    judge_.reset();
  }
  newest_when_tidied_ = trace_.newest();
}

}  // namespace warpsan::check
