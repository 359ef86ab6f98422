// Checks one warp access against a region's shadow, and records it there.
#pragma once

#include "check/race/races.h"

namespace warpsan::check {

class AccessCheck {
 public:
  AccessCheck(const machine::AccessEvent& event, u32 site, const BlockOrder& order, const Sites& sites,
              const Ledger& ledger, RaceReporter& reporter);

  // For some of the event's lanes.
  void run(LaneMask lanes);

 private:
  // One lane's access to one granule.
  struct Touch {
    u32 lane = 0;
    u32 granule = 0;
    Stamp stamp;
    bool is_first_granule = true;
  };

  // Whether a stamp precedes the lane, by the tests that need no lookup.
  bool surely_precedes(Stamp stamp, u32 thread) const {
    return stamp.time < floor_ || (stamp.time >= own_since_ && stamp.time != Shadow::kHasHistory &&
                                   (stamp.time < own_floor_ || stamp.thread == thread));
  }
  Stamp stamp_of(u32 lane, u32 site) const { return {time_, event_.where.warp * kWarpSize + lane, site}; }
  u32 site_of(u32 lane) const;

  void drain_if_near(AccessLog& log);
  void drain_observers();
  void log(AccessLog& log, LaneMask lanes);
  void check_load(LaneMask lanes);
  void check_atomic(LaneMask lanes);
  void check_store(LaneMask lanes);
  void check_ranges(LaneMask lanes);
  void check_read_only(const Touch& touch);

  // These return whether they found accesses that a store cannot stand for, such as those behind a note.
  bool check_cell(const Touch& touch);
  bool check_history(const Touch& touch, const History& history);
  Conflict judge(const Touch& touch, Stamp old, bool is_outdated) const;
  void report(const Touch& touch, Stamp old, Conflict conflict);

  bool precedes(Stamp stamp, u32 lane) const;
  bool is_observed(std::span<const Stamp> from_write, u32 lane) const;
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
  Time floor_;      // every access before it precedes this one
  Time own_since_;  // the times from here on are this block's,
  Time own_floor_;  // and its accesses before this one precede
};

}  // namespace warpsan::check
