// Copies and memsets, which are remembered as ranges and never stamped into cells.
#include "check/race/detector.h"
#include "check/race/observation.h"

namespace warpsan::check {
namespace {

struct RangeCheck {
  const OperationRecord& owner;
  machine::Region& region;
  u32 begin;
  u32 end;
  const std::function<bool(u32, u32)>* keeps;
  RaceReporter& reporter;
  Horizon horizon;
  Shadow& shadow = Shadow::of(region);

  void report(const Party& earlier, u32 from, u32 to, bool is_outdated, bool is_silent = false) const {
    const bool is_same_value = !is_outdated && (keeps != nullptr ? (*keeps)(from, to) : is_silent);
    reporter.report({.earlier = earlier,
                     .later = Party::host_call(owner, keeps != nullptr),
                     .conflict = is_same_value ? Conflict::kSameValue : Conflict::kOrdinary,
                     .region = &region,
                     .offset = from},
                    1);
  }

  void check_ranges() const {
    for (const RangeAccess& range : shadow.ranges) {
      const bool conflicts = range.begin < end && begin < range.end && (range.writes || keeps != nullptr);
      if (!conflicts || range.owner.get() == &owner) continue;
      if (range.owner->precedes(owner) || range.owner->is_known_to(owner.known)) continue;
      report(Party::host_call(*range.owner, range.writes), std::max(begin, range.begin),
             std::min(end, range.end), shadow.may_be_outdated(range, begin, end));
    }
  }

  bool precedes(const BlockRecord& block, Stamp stamp) const {
    return block.owner->precedes(owner) ||
           block.is_known_to(owner.known, stamp, !horizon.sites[stamp.site].writes);
  }

  // Checks the first of the stamps, which the others followed.
  void check_stamp(std::span<const Stamp> stamps, u32 granule, bool is_outdated) const {
    const Stamp stamp = stamps[0];
    if (stamp.time < owner.watermark) return;
    const AccessKind& site = horizon.sites[stamp.site];
    const BlockRecord& block = horizon.block_at(stamp.time);
    if ((!site.writes && keeps == nullptr) || precedes(block, stamp)) return;
    // The search is long, and can succeed only if another launch has run since, or beside the writer's.
    const bool has_company = block.owner->next_start < owner.start || !block.owner->follows_all_earlier();
    if (has_company && is_observed_before(stamps, horizon, std::bind_front(&RangeCheck::precedes, this)))
      return;
    const u32 from = std::max(begin, granule << shadow.shift());
    const u32 to = std::min(end, (granule + 1) << shadow.shift());
    const bool may_hide_atomics = shadow.newest_atomic >= owner.watermark;
    is_outdated |= site.writes ? site.is_atomic() || site.effect == Effect::kChangesAgain || may_hide_atomics
                               : shadow.has_range_write_after(stamp.time, from, to);
    report(party_of(block, stamp, site), from, to, is_outdated, site.effect == Effect::kSilent);
  }

  void check_cells() const {
    if (shadow.journals_may_touch({begin, end}, keeps != nullptr, owner)) shadow.replay_journals(horizon);
    if (shadow.stores.may_conflict(begin, end, owner.watermark)) shadow.drain_stores(horizon);
    if (shadow.atomics.may_conflict(begin, end, owner.watermark)) shadow.drain(shadow.atomics, horizon);
    if ((keeps != nullptr || shadow.loads.has_strong_access()) &&
        shadow.loads.may_conflict(begin, end, owner.watermark))
      shadow.drain(shadow.loads, horizon);
    const bool checks_reads = keeps != nullptr && shadow.read_extent.may_touch(begin, end, owner.watermark);
    if (!shadow.write_extent.may_touch(begin, end, owner.watermark) && !checks_reads) return;
    const auto [first, last] = shadow.stamped_part(begin, end);
    for (u32 granule = first >> shadow.shift(); first < last && granule << shadow.shift() < last; ++granule) {
      const Stamp write = shadow.writes()[granule];
      if (write.time != Shadow::kHasHistory) {
        const Stamp read = shadow.reads()[granule];
        check_stamp({&write, 1}, granule, false);
        if (checks_reads) check_stamp({&read, 1}, granule, read.time < write.time);
        continue;
      }
      const History& history = shadow.history_of(granule);
      for (u32 index = 0; index < history.stamps().size(); ++index) {
        check_stamp(history.stamps().subspan(index), granule, history.is_outdated(index));
      }
    }
  }
};

// Drops the ranges that are settled, or that the newest stands for.
void prune(Shadow& shadow) {
  const RangeAccess newest = shadow.ranges.back();
  std::erase_if(shadow.ranges, [&](const RangeAccess& range) {
    const bool is_covered =
        newest.begin <= range.begin && range.end <= newest.end && (newest.writes || !range.writes);
    return range.owner->is_settled || (is_covered && range.owner->precedes(*newest.owner));
  });
  shadow.prune_ranges_at = 2 * shadow.ranges.size();
}

}  // namespace

void RaceDetector::access_range(const std::shared_ptr<OperationRecord>& owner, machine::Region& region,
                                u32 begin, u32 end, const std::function<bool(u32, u32)>* keeps) {
  const RangeCheck check{*owner, region, begin, end, keeps, reporter_, global_horizon()};
  Shadow& shadow = check.shadow;
  if (!owner->follows_all_earlier()) {
    check.check_ranges();
    check.check_cells();
  }
  shadow.ranges.push_back({owner, begin, end, keeps != nullptr});
  shadow.newest_range = owner->start;
  if (shadow.ranges.size() >= shadow.prune_ranges_at) prune(shadow);
  if (keeps != nullptr)
    shadow.sync_clocks.erase(shadow.sync_clocks.lower_bound(begin), shadow.sync_clocks.lower_bound(end));
}

void RaceDetector::tidy(machine::Region& region, bool forgets_all) const {
  if (forgets_all) region.notes.reset();
  if (region.notes == nullptr) return;
  Shadow& shadow = Shadow::of(region);
  for (AccessLog* log : {&shadow.loads, &shadow.atomics, &shadow.stores}) {
    // A log that has been in use keeps its room until the next time.
    if (log->newest() == 0) log->free_room();
    if (log->newest() < epochs_.dead_watermark()) log->clear();
  }
  shadow.forget_settled_journals();
  if (epochs_.is_all_settled()) shadow.sync_clocks.clear();
}

}  // namespace warpsan::check
