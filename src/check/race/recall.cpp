// What the shadow remembers of a range, for the checks of asynchronous copies.
#include "check/race/detector.h"

namespace warpsan::check {

void LaunchRaces::recall(const BlockOrder& order, machine::Region& region, Span span, bool counts_reads,
                         const Recalled& visit) {
  if (region.notes == nullptr) return;
  Shadow& shadow = Shadow::of(region);
  const Time watermark = region.is_shared() ? order.shared_watermark() : record_->start;
  const Horizon horizon{detector_.sites_, epochs(), region.is_private() ? &order.record() : nullptr,
                        region.is_shared() ? watermark : epochs().dead_watermark(), detector_.vectors_};
  if (shadow.stores.may_conflict(span.begin, span.end, watermark)) shadow.drain_stores(horizon);
  if (shadow.atomics.may_conflict(span.begin, span.end, watermark)) shadow.drain(shadow.atomics, horizon);
  if (counts_reads && shadow.loads.may_conflict(span.begin, span.end, watermark))
    shadow.drain(shadow.loads, horizon);
  const bool has_reads = counts_reads && shadow.read_extent.may_touch(span.begin, span.end, watermark);
  if (!has_reads && !shadow.write_extent.may_touch(span.begin, span.end, watermark)) return;

  const auto [first, last] = shadow.stamped_part(span.begin, span.end);
  for (u32 granule = first >> shadow.shift(); first < last && granule << shadow.shift() < last; ++granule) {
    const auto show = [&](Stamp stamp) {
      if (stamp.time < watermark) return;
      const AccessKind& site = horizon.sites[stamp.site];
      if (site.writes || counts_reads)
        visit(horizon.block_at(stamp.time), stamp, site, std::max(span.begin, granule << shadow.shift()));
    };
    for (const Stamp stamp : shadow.write_or_history(granule)) show(stamp);
    if (has_reads) show(shadow.reads()[granule]);
  }
}

}  // namespace warpsan::check
