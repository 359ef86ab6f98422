// The paths that nearly all accesses take. conflicts.cpp has the rest.
#include "check/race/access_check.h"

namespace warpsan::check {
namespace {

using Kind = lower::Access::Kind;

// A longer log is moved into the cells, where repeated accesses take no further room.
constexpr size_t kLongestGlobalLog = size_t{48} << 20;
constexpr size_t kLongestSharedLog = size_t{1} << 20;

}  // namespace

AccessCheck::AccessCheck(const machine::AccessEvent& event, u32 site, const BlockOrder& order, const Sites& sites,
                         const Ledger& ledger, RaceReporter& reporter)
    : event_(event),
      access_(*event.access),
      site_(site),
      order_(order),
      reporter_(reporter),
      shadow_(Shadow::of(*event.region)),
      horizon_{sites, ledger, &order.record(), order.floor(true)},
      time_(order.warp(event.where.warp).time),
      floor_(order.floor(true)),
      own_since_(0),
      own_floor_(0) {
  if (!event.region->is_shared()) {
    horizon_.own_block = nullptr;
    horizon_.dead_floor = ledger.dead_floor();
    floor_ = order.record().owner->floor;
    own_since_ = ledger.own_since(order.record());
    own_floor_ = order.floor(false);
  }
  shadow_.prepare(access_.element_bytes, event.begin, event.end);
}

void AccessCheck::run(LaneMask lanes) {
  if (shadow_.newest_range >= floor_) check_ranges(lanes);
  if (access_.kind == Kind::kLoad) return check_load(lanes);
  if (access_.kind == Kind::kStore) return check_store(lanes);
  check_atomic(lanes);
}

void AccessCheck::drain_if_near(AccessLog& log) {
  if (log.may_conflict(event_.begin, event_.end, floor_)) shadow_.drain(log, horizon_);
}

u32 AccessCheck::site_of(u32 lane) const {
  if (!access_.is_cas) return site_;
  return site_ + (has_lane(event_.failed, lane) ? Sites::kFailedCas : event_.changed_bytes[lane]);
}

void AccessCheck::log(AccessLog& log, LaneMask lanes) {
  if (log.newest() < horizon_.dead_floor) log.clear();
  if (log.bytes() > (horizon_.own_block != nullptr ? kLongestSharedLog : kLongestGlobalLog)) shadow_.drain(log, horizon_);
  while (lanes != 0) {
    const u32 site = site_of(first_lane(lanes));
    LaneMask others = access_.is_cas ? lanes : 0;
    while (others != 0 && site_of(first_lane(others)) == site) others &= others - 1;
    log.add({.time = time_, .warp = event_.where.warp, .site = site, .lanes = lanes & ~others, .floor = floor_}, event_);
    lanes = others;
  }
}

void AccessCheck::check_load(LaneMask lanes) {
  drain_if_near(shadow_.atomics);
  if (shadow_.newest_write >= floor_) {
    const u32 shift = shadow_.shift();
    const u32 granules = access_.bytes() >> shift;
    const Stamp* const writes = shadow_.writes();
    const bool is_read_only = access_.is_read_only;
    for (const u32 lane : EachLane(lanes)) {
      const Stamp stamp = stamp_of(lane, site_);
      const u32 first = event_.offsets[lane] >> shift;
      for (u32 granule = first; granule < first + granules; ++granule) {
        if (writes[granule].time < floor_) continue;
        const Touch touch{lane, granule, stamp, granule == first};
        if (is_read_only) {
          check_read_only(touch);
        } else if (!surely_precedes(writes[granule], stamp.thread)) {
          check_cell(touch);
        }
      }
    }
  }
  log(shadow_.loads, lanes);
}

void AccessCheck::check_atomic(LaneMask lanes) {
  drain_if_near(shadow_.loads);
  // The log holds only atomics that are morally strong with each other.
  const bool is_narrow = access_.scope == lower::Scope::kCta && horizon_.own_block == nullptr;
  if (std::exchange(shadow_.atomic_bytes, access_.element_bytes) != access_.element_bytes || is_narrow) {
    shadow_.drain(shadow_.atomics, horizon_);
  }
  if (std::max(shadow_.newest_write, shadow_.newest_read) >= floor_) {
    const u32 shift = shadow_.shift();
    for (const u32 lane : EachLane(lanes)) {
      const Stamp stamp = stamp_of(lane, site_of(lane));
      const u32 first = event_.offsets[lane] >> shift;
      for (u32 granule = first; granule < first + (access_.bytes() >> shift); ++granule) {
        if (surely_precedes(shadow_.writes()[granule], stamp.thread) && surely_precedes(shadow_.reads()[granule], stamp.thread)) continue;
        check_cell({lane, granule, stamp, granule == first});
      }
    }
  }
  log(shadow_.atomics, lanes);
  if (is_narrow) shadow_.drain(shadow_.atomics, horizon_);
}

void AccessCheck::check_store(LaneMask lanes) {
  drain_if_near(shadow_.atomics);
  drain_if_near(shadow_.loads);
  const u32 shift = shadow_.shift();
  const u32 granules = access_.element_bytes >> shift;
  Stamp* const writes = shadow_.writes();
  const Stamp* const reads = shadow_.reads();
  const bool has_reads = shadow_.newest_read >= floor_;
  const bool is_plain = !access_.is_strong();
  const Time dead_floor = horizon_.dead_floor;
  shadow_.newest_write = std::max(shadow_.newest_write, time_);
  for (u32 element = 0; element < access_.elements; ++element) {
    const LaneMask silent = event_.unchanged[element];
    for (const u32 lane : EachLane(lanes)) {
      Stamp stamp = stamp_of(lane, site_);
      const u32 first = (event_.offsets[lane] >> shift) + element * granules;
      for (u32 granule = first; granule < first + granules; ++granule) {
        const Stamp write = writes[granule];
        const Stamp read = has_reads ? reads[granule] : Stamp{};
        const bool may_replace = write.time < dead_floor ||
                                 (is_plain && !has_lane(silent, lane) && surely_precedes(write, stamp.thread));
        if (!may_replace || !surely_precedes(read, stamp.thread)) {
          store_slowly({lane, granule, stamp_of(lane, site_), granule == first && element == 0}, has_lane(silent, lane));
          continue;
        }
        Effect effect = write.time == time_ || read.time == time_ ? Effect::kChangesAgain : Effect::kChanges;
        if (has_lane(silent, lane)) effect = Effect::kSilent;
        stamp.site = site_ + static_cast<u32>(effect);
        writes[granule] = stamp;
      }
    }
  }
}

}  // namespace warpsan::check
