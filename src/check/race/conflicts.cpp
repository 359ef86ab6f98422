// An access that meets a stamp which no watermark puts before it.
#include "check/race/access_check.h"
#include "check/race/observation.h"

namespace warpsan::check {
namespace {

bool stores_equal_value(const AccessKind& old, const AccessKind& fresh, bool in_one_launch,
                        bool in_one_block) {
  if (old.writes && old.is_atomic()) return false;
  if (fresh.writes) return fresh.is_silent() && old.effect != Effect::kChangesAgain;
  return old.effect == Effect::kSilent || (old.effect == Effect::kSilentInLaunch && in_one_launch) ||
         (old.effect == Effect::kSilentInBlock && in_one_block);
}

}  // namespace

bool AccessCheck::precedes(Stamp stamp, u32 lane) const {
  return stamp.time < watermark_ ||
         order_.precedes(horizon_.block_at(stamp.time), stamp, !horizon_.sites[stamp.site].writes,
                         event_.where.warp, lane,
                         access_.is_strong() && horizon_.sites[stamp.site].access->is_strong());
}

bool AccessCheck::is_observed(std::span<const Stamp> from_write, u32 lane) const {
  return is_observed_before(from_write, horizon_, [&](const BlockRecord& block, Stamp read) {
    return order_.precedes(block, read, !horizon_.sites[read.site].writes, event_.where.warp, lane);
  });
}

// Whether a write of the present value precedes the lane, so that it would read that value in any order.
bool AccessCheck::knows_value(const History& history, u32 lane) const {
  const std::span<const Stamp> stamps = history.stamps();
  for (u32 index = stamps.size(); index-- > 0 && !history.is_outdated(index);) {
    if (horizon_.sites[stamps[index].site].writes && precedes(stamps[index], lane)) return true;
  }
  return false;
}

// Whether the store may have replaced one of another value that does not precede this access either.
bool AccessCheck::may_hide_other_value(Stamp store, u32 lane) const {
  const Effect effect = horizon_.sites[store.site].effect;
  if (effect == Effect::kChangesAgain) return true;
  const BlockRecord& block = horizon_.block_at(store.time);
  if (&block == &order_.record()) return false;
  if (block.owner != order_.record().owner && block.owner->start > watermark_) return true;
  // A block that has published anything to this lane is taken to have published the replaced write.
  return effect == Effect::kOverwrites && !precedes({block.start, store.thread, store.site}, lane);
}

Conflict AccessCheck::judge(const Touch& touch, Stamp old, bool is_outdated, bool knows_value) const {
  if (old.time < watermark_) return Conflict::kNone;
  const BlockRecord& block = horizon_.block_at(old.time);
  const bool in_one_block = &block == &order_.record();
  const AccessKind& earlier = horizon_.sites[old.site];
  const AccessKind& later = horizon_.sites[touch.stamp.site];
  const u32 offset = touch.granule << shadow_.shift();
  const Conflict conflict = conflict_between(earlier, later, block.scope_with(order_.record()), offset);
  if (conflict == Conflict::kNone || precedes(old, touch.lane)) return Conflict::kNone;
  is_outdated |=
      !earlier.writes && shadow_.has_range_write_after(old.time, offset, offset + (1U << shadow_.shift()));
  const bool is_harmless =
      !is_outdated &&
      ((knows_value && earlier.is_store() && !may_hide_other_value(old, touch.lane)) ||
       stores_equal_value(earlier, later, block.owner == order_.record().owner, in_one_block));
  // The other launch's store may have replaced its stream's earlier atomics, of which no witness is kept.
  const bool may_hide_atomics = block.owner != order_.record().owner && earlier.writes &&
                                std::max(shadow_.newest_atomic, shadow_.atomics.newest()) >= watermark_;
  if (!is_harmless && conflict == Conflict::kOrdinary && later.is_store() &&
      earlier.access->use.is_consumed && order_.has_taken_over(block, old)) {
    return Conflict::kHandedOver;
  }
  if (!is_harmless || may_hide_atomics || !is_error(conflict)) return conflict;
  return conflict == Conflict::kVolatileData ? Conflict::kVolatileSameValue : Conflict::kSameValue;
}

void AccessCheck::report(const Touch& touch, Stamp old, Conflict conflict) {
  reporter_.report({.earlier = party_of(horizon_.block_at(old.time), old, horizon_.sites[old.site]),
                    .later = party_of(order_.record(), touch.stamp, horizon_.sites[touch.stamp.site]),
                    .conflict = conflict,
                    .region = event_.region,
                    .offset = touch.granule << shadow_.shift(),
                    .order = &order_},
                   touch.is_first_granule ? 1 : 0);
}

bool AccessCheck::check_history(const Touch& touch, const History& history) {
  const AccessKind& site = horizon_.sites[touch.stamp.site];
  const std::span<const Stamp> stamps = history.stamps();
  const auto is_store = [&](Stamp stamp) { return horizon_.sites[stamp.site].is_store(); };
  bool must_keep = false;
  for (const History::Group& group : history.groups()) {
    if (group.newest < watermark_) continue;
    const lower::Scope farthest = horizon_.own_block != nullptr ? lower::Scope::kCta : lower::Scope::kGpu;
    if (conflict_between(horizon_.sites[group.site], site, farthest, touch.granule << shadow_.shift()) ==
        Conflict::kNone) {
      must_keep = true;
      continue;
    }
    // After a note, only an access from before the last change of value can make it worse.
    bool has_note = false;
    size_t observed_from = stamps.size();
    for (u32 index = group.last + 1; index-- > group.first;) {
      if (stamps[index].site != group.site || (has_note && !history.is_outdated(index))) continue;
      Conflict conflict = judge(touch, stamps[index], history.is_outdated(index));
      if (conflict == Conflict::kNone) continue;
      if (is_error(conflict) && !site.writes && knows_value(history, touch.lane))
        conflict = judge(touch, stamps[index], history.is_outdated(index), true);
      // An observer of a later write of the same kind has observed this one too, unless a store lies between.
      const bool follows_chain =
          observed_from < stamps.size() && conflict != Conflict::kNarrowScope &&
          horizon_.sites[group.site].access->scope == lower::Scope::kGpu &&
          std::ranges::none_of(stamps.subspan(index + 1, observed_from - index), is_store);
      if (follows_chain || is_observed(stamps.subspan(index), touch.lane)) {
        observed_from = index;
        continue;
      }
      report(touch, stamps[index], conflict);
      must_keep |= conflict != Conflict::kOrdinary;
      if (conflict == Conflict::kHandedOver) continue;  // which says nothing of other blocks' loads
      has_note = true;
      if (conflict != Conflict::kSameValue || !history.is_outdated(group.first)) break;
    }
  }
  return must_keep;
}

[[gnu::noinline]] bool AccessCheck::check_cell(const Touch& touch) {
  // Draining may change the cell, so it is read afterwards.
  if (shadow_.writes()[touch.granule].time == Shadow::kHasHistory) drain_observers();
  const Stamp write = shadow_.writes()[touch.granule];
  if (write.time == Shadow::kHasHistory) return check_history(touch, shadow_.history_of(touch.granule));
  if (write.time >= watermark_ && horizon_.sites[write.site].access->is_strong() &&
      judge(touch, write, false) != Conflict::kNone) {
    shadow_.expand(touch.granule, horizon_);
    return check_cell(touch);
  }

  bool must_keep = false;
  const auto check = [&](Stamp old, bool is_outdated) {
    const Conflict conflict = judge(touch, old, is_outdated);
    if (conflict != Conflict::kNone) report(touch, old, conflict);
    must_keep |= conflict != Conflict::kNone && conflict != Conflict::kOrdinary;
  };
  const AccessKind& site = horizon_.sites[touch.stamp.site];
  const Stamp read = shadow_.reads()[touch.granule];
  // A strong store has no race with a strong reader, which may have taken the place of a weak one.
  const bool may_hide_reader = site.is_silent() && access_.is_strong() && read.time >= watermark_ &&
                               horizon_.sites[read.site].access->is_strong() &&
                               read_precedes_write(read, write, horizon_.sites) &&
                               !precedes(read, touch.lane);
  check(write, may_hide_reader);
  // An atomic is in the place of the read only as `keep_latest_reader` left it.
  if (site.writes && (site.is_silent() || !horizon_.sites[read.site].writes)) {
    check(read, write.time != 0 && horizon_.sites[write.site].changes() &&
                    read_precedes_write(read, write, horizon_.sites));
  }
  return must_keep;
}

// A strong read that is still in a log may have observed one of a history's writes.
void AccessCheck::drain_observers() {
  if (access_.kind == lower::Access::Kind::kAtomic && access_.scope == lower::Scope::kGpu) return;
  if (shadow_.loads.has_strong_access()) drain_if_near(shadow_.loads);
  drain_if_near(shadow_.atomics);
}

// The read-only cache is not kept coherent within a launch, so no order helps there.
[[gnu::noinline]] void AccessCheck::check_read_only(const Touch& touch) {
  for (const Stamp stamp : shadow_.write_or_history(touch.granule)) {
    if (stamp.time < watermark_ || !horizon_.sites[stamp.site].changes()) continue;
    if (horizon_.block_at(stamp.time).owner != order_.record().owner) continue;
    const Conflict unordered =
        conflict_between(horizon_.sites[stamp.site], horizon_.sites[site_], lower::Scope::kGpu, 0);
    return report(touch, stamp, precedes(stamp, touch.lane) ? Conflict::kReadOnlyCache : unordered);
  }
  check_cell(touch);
}

// For a silent store: what it may be recorded as if it takes the place of the write before it.
std::optional<Effect> AccessCheck::effect_of_replacing(Stamp old, const Touch& touch) const {
  if (old.time < horizon_.dead_watermark) return Effect::kSilent;
  if (old.time == Shadow::kHasHistory || access_.is_strong()) return std::nullopt;
  const Effect effect = horizon_.sites[old.site].effect;
  if (old.time >= watermark_ && horizon_.sites[old.site].is_atomic()) return std::nullopt;
  if (old.time == time_ && old.thread == touch.stamp.thread) return effect;
  if (old.time < watermark_) return Effect::kSilentInLaunch;
  const bool is_behind_barrier = old.time >= own_since_ && old.time < own_watermark_;
  if (!is_behind_barrier || order_.record().has_released) return std::nullopt;
  return effect == Effect::kChanges ? Effect::kSilentInBlock : effect;
}

// Before a store takes the place of what a granule holds. A store of the same value that is unordered with it
// will get only a note, unless it also meets a reader of the value before.
void AccessCheck::keep_latest_reader(u32 granule, u32 lane) {
  Stamp latest = shadow_.reads()[granule];
  const std::span<const Stamp> stamps = shadow_.write_or_history(granule);
  const auto reader = std::find_if(stamps.rbegin(), stamps.rend(), [&](Stamp stamp) {
    return stamp.time >= horizon_.dead_watermark && !horizon_.sites[stamp.site].is_store() &&
           precedes(stamp, lane);
  });
  if (reader != stamps.rend() && reader->time >= latest.time) latest = *reader;
  if (shadow_.writes()[granule].time == Shadow::kHasHistory) shadow_.collapse(granule);
  if (latest.time < horizon_.dead_watermark) return;
  shadow_.reads()[granule] = latest;
  const u32 begin = granule << shadow_.shift();
  shadow_.read_extent.add(latest.time, begin, begin + (1U << shadow_.shift()), horizon_.dead_watermark);
}

[[gnu::noinline]] void AccessCheck::store_slowly(Touch touch, bool is_silent) {
  const u32 granule = touch.granule;
  Stamp* const writes = shadow_.writes();
  if (writes[granule].time == Shadow::kHasHistory &&
      shadow_.history_of(granule).newest() < horizon_.dead_watermark) {
    shadow_.collapse(granule);
  }
  const auto stamp_with = [&](Effect effect) {
    return stamp_of(touch.lane, site_ + static_cast<u32>(effect));
  };
  touch.stamp = stamp_with(is_silent ? Effect::kSilent : Effect::kChanges);
  const bool must_keep = check_cell(touch);

  const Stamp old = writes[granule];
  if (is_silent) {
    const std::optional<Effect> effect = effect_of_replacing(old, touch);
    const bool has_outdated_read = old.time >= horizon_.dead_watermark && old.time != time_ &&
                                   shadow_.reads()[granule].time >= watermark_ &&
                                   old.time != Shadow::kHasHistory &&
                                   shadow_.reads()[granule].time <= old.time;
    if (!effect || has_outdated_read) return shadow_.add_to_history(granule, touch.stamp, horizon_);
    writes[granule] = stamp_with(*effect);
    return;
  }
  const auto is_own_and_recent = [&](Stamp stamp) {
    return stamp.time == time_ && stamp.thread == touch.stamp.thread;
  };
  const std::span<const Stamp> replaced = shadow_.write_or_history(granule);
  const bool is_again =
      std::ranges::any_of(replaced, is_own_and_recent) || is_own_and_recent(shadow_.reads()[granule]);
  const Time newest = std::max(old.time, shadow_.reads()[granule].time);
  if (must_keep || (access_.is_strong() && newest >= horizon_.dead_watermark)) {
    return shadow_.add_to_history(granule, touch.stamp, horizon_);
  }
  // All that came before either precedes this store or has been reported.
  const auto is_own_write = [&](Stamp stamp) {
    return stamp.time >= std::max(watermark_, own_since_) && horizon_.sites[stamp.site].writes;
  };
  const bool overwrites = std::ranges::any_of(replaced, is_own_write);
  keep_latest_reader(granule, touch.lane);
  const Effect if_first = overwrites ? Effect::kOverwrites : Effect::kChanges;
  writes[granule] = stamp_with(is_again ? Effect::kChangesAgain : if_first);
}

[[gnu::noinline]] void AccessCheck::check_ranges() {
  for (const RangeAccess& range : shadow_.ranges) {
    const bool is_near = range.begin < event_.end && event_.begin < range.end;
    if (!is_near || range.owner->precedes(*order_.record().owner)) continue;
    for (const u32 lane : EachLane(event_.where.lanes)) {
      const u32 offset = event_.offset(lane);
      const Stamp stamp = stamp_of(lane, site_of(lane));
      const AccessKind& site = horizon_.sites[stamp.site];
      if (offset >= range.end || offset + access_.bytes() <= range.begin || (!range.writes && !site.writes))
        continue;
      if (order_.knows(*range.owner, event_.where.warp, lane)) continue;
      const bool is_same_value = access_.kind == lower::Access::Kind::kStore &&
                                 has_lane(event_.unchanged, lane) &&
                                 !shadow_.may_be_outdated(range, offset, offset + access_.bytes());
      reporter_.report({.earlier = Party::host_call(*range.owner, range.writes),
                        .later = party_of(order_.record(), stamp, site),
                        .conflict = is_same_value ? Conflict::kSameValue : Conflict::kOrdinary,
                        .region = event_.region,
                        .offset = std::max(offset, range.begin),
                        .order = &order_},
                       1);
    }
  }
}

}  // namespace warpsan::check
