// Checks one warp access against a region's shadow, and records it there.
#pragma once

#include "check/race/races.h"

namespace warpsan::check {

class AccessCheck {
 public:
  // Fills in the horizon's block and watermark.
  AccessCheck(const machine::AccessEvent& event, u32 site, const BlockOrder& order, const Horizon& horizon,
              RaceReporter& reporter)
      : event_(event),
        access_(*event.access),
        site_(site),
        order_(order),
        reporter_(reporter),
        shadow_(Shadow::of(*event.region)),
        horizon_{horizon.sites, horizon.epochs, &order.record(), order.watermark(true), horizon.vectors},
        time_(order.warp(event.where.warp).time),
        watermark_(order.watermark(true)) {
    if (event.region->is_private()) return;
    const bool is_shared = event.region->is_shared();
    horizon_.own_block = nullptr;
    horizon_.dead_watermark = is_shared ? order.cluster_start() : horizon.epochs.dead_watermark();
    watermark_ = is_shared ? order.cluster_start() : order.record().owner->watermark;
    own_since_ = horizon.epochs.own_since(order.record());
    own_watermark_ = order.watermark(false);
  }

  void run();

 private:
  // One lane's access to one granule.
  struct Touch {
    u32 lane = 0;
    u32 granule = 0;
    Stamp stamp;
    bool is_first_granule = true;
  };

  template <VectorTarget>
  friend class RowCheck;

  Stamp stamp_of(u32 lane, u32 site) const { return {time_, event_.where.warp * kWarpSize + lane, site}; }
  u32 site_of(u32 lane) const {
    if (!access_.atomic.is_cas) return site_;
    return site_ + (has_lane(event_.failed, lane) ? AccessKinds::kFailedCas : event_.changed_bytes[lane]);
  }
  bool is_near(const Extent& extent) const { return extent.may_touch(event_.begin, event_.end, watermark_); }
  void drain_if_near(AccessLog& log) {
    if (log.may_conflict(event_.begin, event_.end, watermark_)) shadow_.drain(log, horizon_);
  }

  void make_room(AccessLog& log) {
    if (log.newest() < horizon_.dead_watermark) log.clear();
    if (log.is_long()) shadow_.drain(log, horizon_);
  }

  // conflicts.cpp
  void drain_observers();
  void check_ranges();
  void check_read_only(const Touch& touch);

  // These return whether they found accesses that a store cannot stand for, such as those behind a note.
  bool check_cell(const Touch& touch);
  bool check_history(const Touch& touch, const History& history);
  Conflict judge(const Touch& touch, Stamp old, bool is_outdated, bool knows_value = false) const;

  bool may_hide_other_value(Stamp store, u32 lane) const;
  bool knows_value(const History& history, u32 lane) const;
  void report(const Touch& touch, Stamp old, Conflict conflict);

  bool precedes(Stamp stamp, u32 lane) const;
  bool is_observed(std::span<const Stamp> from_write, u32 lane) const;
  void keep_latest_reader(u32 granule, u32 lane);
  void store_slowly(Touch touch, bool is_silent);
  std::optional<Effect> effect_of_replacing(Stamp old, const Touch& touch) const;

  const machine::AccessEvent& event_;
  const lower::Access& access_;
  u32 site_;
  const BlockOrder& order_;
  RaceReporter& reporter_;
  Shadow& shadow_;
  Horizon horizon_;
  Time time_;
  Time watermark_;          // every access before it precedes this one
  Time own_since_ = 0;      // the times from here on are this block's,
  Time own_watermark_ = 0;  // and its accesses before this one precede
};

}  // namespace warpsan::check
