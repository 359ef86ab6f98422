// The paths that nearly all accesses take, for a row of cells at a time. conflicts.cpp has the rest.
#include "check/race/access_check.h"

#include "check/race/rows.h"

namespace warpsan::check {

template <VectorTarget Target>
class RowCheck {
 public:
  explicit RowCheck(AccessCheck& check)
      : check_(check), event_(check.event_), access_(check.access_), shadow_(check.shadow_) {}

  void run() {
    if (shadow_.newest_range >= check_.watermark_) check_.check_ranges();
    if (access_.kind == lower::Access::Kind::kLoad) return load();
    if (access_.kind == lower::Access::Kind::kStore) return store();
    atomic();
  }

 private:
  using V = Simd<Target>;
  using Touch = AccessCheck::Touch;

  // What is known of one row of a shadow's stamps.
  struct Seen {
    LaneMask precedes = kAllLanes;  // by the tests that need no lookup
    LaneMask is_in_block = 0;
    LaneMask is_own_and_recent = 0;
    LaneMask is_before_floor = kAllLanes;
    LaneMask is_dead = 0;
  };

  template <typename Visit>
  void for_each_row(const Visit& visit) const {
    const u32 count = access_.bytes() >> shadow_.shift();
    Lanes offsets = event_.pattern->steps;
    for (u32& offset : offsets) offset += event_.begin;
    for (u32 index = 0; index < count; ++index) {
      visit(Row<Target>(offsets, event_.where.lanes, event_.pattern->is_contiguous, shadow_.shift(), count,
                        index));
    }
  }

  Touch touch_at(const Row<Target>& row, u32 position) const {
    const u32 lane = row.lanes[position];
    return {lane, row.granules[position], check_.stamp_of(lane, check_.site_of(lane)),
            row.parts[position] == 0};
  }

  Seen look(const Row<Target>& row, const Stamp* cells, Time warp_floor) const {
    const auto stamps = row.read(cells);
    const Lanes& times = stamps.times;
    const auto before = [&](Time limit) { return V::where([&](u32 i) { return times[i] < limit; }); };
    Seen seen{.is_before_floor = before(check_.watermark_),
              .is_dead = before(check_.horizon_.dead_watermark)};
    if ((row.positions & ~seen.is_before_floor) == 0) return seen;
    const Lanes& identities = stamps.identities;
    const u32 first_thread = event_.where.warp * kWarpSize;
    const LaneMask in_block = ~before(check_.own_since_) & before(Shadow::kHasHistory);
    const LaneMask in_warp =
        V::where([&](u32 i) { return thread_in(identities[i]) - first_thread < kWarpSize; });
    const LaneMask is_own =
        V::where([&](u32 i) { return thread_in(identities[i]) == first_thread + row.lanes[i]; });
    seen.precedes = seen.is_before_floor |
                    (in_block & (is_own | before(check_.own_watermark_) | (in_warp & before(warp_floor))));
    seen.is_in_block = in_block & ~seen.is_before_floor;
    seen.is_own_and_recent = is_own & V::where([&](u32 i) { return times[i] == check_.time_; });
    return seen;
  }

  Seen look_at_writes(const Row<Target>& row) const {
    return look(row, shadow_.writes(), warp().all.watermark());
  }
  Seen look_at_reads(const Row<Target>& row) const {
    return look(row, shadow_.reads(), std::max(warp().all.watermark(), warp().loads.watermark()));
  }
  const WarpOrder& warp() const { return check_.order_.warp(event_.where.warp); }

  void load() {
    check_.drain_if_near(shadow_.atomics);
    if (check_.is_near(shadow_.write_extent)) {
      for_each_row([&](const Row<Target>& row) {
        const Seen writes = look_at_writes(row);
        if (access_.is_read_only) {
          for (const u32 i : EachLane(row.positions & ~writes.is_before_floor))
            check_.check_read_only(touch_at(row, i));
        } else {
          for (const u32 i : EachLane(row.positions & ~writes.precedes)) check_.check_cell(touch_at(row, i));
        }
      });
    }
    check_.make_room(shadow_.loads);
    shadow_.loads.add(event_, event_.where.lanes, check_.site_, check_.time_, check_.watermark_);
  }

  void atomic() {
    check_.drain_if_near(shadow_.loads);
    // The log holds only atomics that are morally strong with each other.
    const bool is_narrow = access_.scope != lower::Scope::kGpu && check_.horizon_.own_block == nullptr;
    if (std::exchange(shadow_.atomic_bytes, access_.element_bytes) != access_.element_bytes || is_narrow) {
      shadow_.drain(shadow_.atomics, check_.horizon_);
    }
    const bool has_reads = check_.is_near(shadow_.read_extent);
    if (has_reads || check_.is_near(shadow_.write_extent)) {
      for_each_row([&](const Row<Target>& row) {
        const LaneMask ordered =
            look_at_writes(row).precedes & (has_reads ? look_at_reads(row).precedes : kAllLanes);
        for (const u32 i : EachLane(row.positions & ~ordered)) check_.check_cell(touch_at(row, i));
      });
    }
    check_.make_room(shadow_.atomics);
    shadow_.log_atomics(event_, check_.site_, check_.time_, check_.watermark_);
    if (is_narrow) shadow_.drain(shadow_.atomics, check_.horizon_);
  }

  LaneMask silent_positions(const Row<Target>& row) const {
    LaneMask silent = 0;
    for (u32 i = 0; i < kWarpSize; ++i) silent |= (event_.unchanged >> row.lanes[i] & 1) << i;
    return silent;
  }

  void store() {
    check_.drain_if_near(shadow_.atomics);
    check_.drain_if_near(shadow_.loads);
    const bool has_reads = check_.is_near(shadow_.read_extent);
    const bool is_plain = !access_.is_strong();
    const bool has_writes = check_.is_near(shadow_.write_extent) || shadow_.has_histories() || !is_plain;
    const bool may_meet_atomics = shadow_.newest_atomic >= check_.watermark_;
    shadow_.write_extent.add(check_.time_, event_.begin, event_.end, check_.watermark_);
    for_each_row([&](const Row<Target>& row) {
      const LaneMask silent = silent_positions(row);
      const Seen writes = has_writes || silent != 0 ? look_at_writes(row) : Seen{};
      const Seen reads = has_reads ? look_at_reads(row) : Seen{};
      LaneMask replaced = writes.is_dead;
      if (is_plain) replaced |= writes.is_before_floor | (may_meet_atomics ? 0 : writes.precedes & ~silent);
      replaced &= event_.pattern->is_distinct ? reads.precedes & row.positions : 0;

      const LaneMask again = writes.is_own_and_recent | reads.is_own_and_recent;
      Lanes identities;
      for (u32 i = 0; i < kWarpSize; ++i) {
        const auto holds = [&](LaneMask positions) { return (positions & kLaneBits[i]) != 0; };
        const Effect if_silent = holds(writes.is_dead) ? Effect::kSilent : Effect::kSilentInLaunch;
        const Effect if_first = holds(writes.is_in_block) ? Effect::kOverwrites : Effect::kChanges;
        const Effect if_not = holds(again) ? Effect::kChangesAgain : if_first;
        const u32 site = check_.site_ + static_cast<u32>(holds(silent) ? if_silent : if_not);
        identities[i] = identity_of(event_.where.warp * kWarpSize + row.lanes[i], site);
      }
      row.write(shadow_.writes(), check_.time_, identities, replaced);
      for (const u32 i : EachLane(row.positions & ~replaced))
        check_.store_slowly(touch_at(row, i), has_lane(silent, i));
    });
  }

  AccessCheck& check_;
  const machine::AccessEvent& event_;
  const lower::Access& access_;
  Shadow& shadow_;
};

namespace {

struct RunCheck {
  template <VectorTarget Target>
  static void run(AccessCheck& check) {
    RowCheck<Target>(check).run();
  }
};

}  // namespace

void AccessCheck::run() {
  shadow_.drain_stores(horizon_);
  Vectorised<RunCheck, void(AccessCheck&)>::pick(horizon_.vectors)(*this);
}

}  // namespace warpsan::check
