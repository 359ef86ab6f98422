// Works out, once for the copy and all the checks, which lanes of an access lie in a region, and in what
// pattern. An instruction nearly always has the pattern that it had last time, and then one comparison does.
#pragma once

#include <algorithm>

#include "machine/state.h"
#include "support/simd.h"

namespace warpsan::machine {

struct Addresses {
  Lanes low;
  Lanes high;
  bool is_wide = false;

  u64 of(u32 lane) const { return (is_wide ? u64{high[lane]} << 32 : 0) | low[lane]; }

  void compute(const Step& step, const lower::Op& op, lower::Space space) {
    const Lanes base = step.source(op, lower::kAddressLow);
    const auto offset = static_cast<u32>(op.offset);
    for (u32 lane = 0; lane < kWarpSize; ++lane) low[lane] = base[lane] + offset;
    is_wide = space != lower::Space::kShared && space != lower::Space::kLocal;
    if (!is_wide) return;
    const Lanes upper = step.source(op, lower::kAddressHigh);
    const auto sign = static_cast<u32>(op.offset >> 31);
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      high[lane] = upper[lane] + sign + (low[lane] < offset ? 1 : 0);
  }
};

template <VectorTarget Target>
class Shaper {
 public:
  Shaper(AccessEvent& event, const Addresses& addresses, Pattern& pattern)
      : event_(event), addresses_(addresses), pattern_(pattern), bytes_(event.access->bytes()) {}

  // Fills in the event for those of `lanes` whose access to its region is valid: none, unless the first is.
  void shape(LaneMask lanes, u64& patterns_made) {
    const Region& region = *event_.region;
    // A byte-wide atomic is a word-wide CAS loop, which may overhang the end. That is reported apart.
    const u32 size = event_.access->is_cas && bytes_ == 4 ? align_up(region.size, 4U) : region.size;
    const u32 last = size - bytes_;
    const u32 leader = first_lane(lanes);
    const u32 first = addresses_.low[leader] - static_cast<u32>(region.address);
    if (size < bytes_ || first > last || (first & (event_.access->alignment - 1)) != 0) return;

    u32 begin = first - pattern_.steps[leader];
    const bool may_repeat = pattern_.lanes == lanes && begin <= first && pattern_.span <= last - begin;
    if (!may_repeat || !repeats(leader)) {
      begin = learn(lanes, first, last);
      pattern_.id = ++patterns_made;
    }
    for (u32 lane = 0; lane < kWarpSize; ++lane) event_.offsets[lane] = begin + pattern_.steps[lane];
    event_.pattern = &pattern_;
    event_.where.lanes = pattern_.lanes;
    event_.begin = begin;
    event_.end = begin + pattern_.span + bytes_;
    constexpr u32 kFitsInCache = 1 << 18;
    constexpr u32 kLongestPrefetch = 512;
    if (region.size > kFitsInCache && pattern_.span < kLongestPrefetch) prefetch_upcoming();
  }

 private:
  using V = Simd<Target>;

  // Successive warps, and passes of a loop, tend to move by a constant stride.
  void prefetch_upcoming() {
    constexpr u32 kStridesAhead = 3;
    const Region& region = *event_.region;
    const u32 stride = event_.begin - std::exchange(pattern_.last_begin, event_.begin);
    const u32 upcoming = event_.begin + kStridesAhead * stride;
    if (upcoming >= region.size) return;
    event_.upcoming = upcoming;
    prefetch(region.data, upcoming, event_.end - event_.begin);
    if (!region.is_all_defined()) prefetch(region.states(), upcoming / 4, 1);
  }

  bool repeats(u32 leader) const {
    const Addresses& at = addresses_;
    const u32 lowest = at.low[leader] - pattern_.steps[leader];
    Lanes differences;
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      differences[lane] = at.low[lane] ^ (lowest + pattern_.steps[lane]);
    if (at.is_wide) {
      const u32 high = at.high[leader];
      for (u32 lane = 0; lane < kWarpSize; ++lane) differences[lane] |= at.high[lane] ^ high;
    }
    return (V::nonzero(differences) & pattern_.lanes) == 0;
  }

  // Returns the lowest offset.
  u32 learn(LaneMask lanes, u32 first, u32 last) {
    const Addresses& at = addresses_;
    const u32 leader = first_lane(lanes);
    const u32 base = event_.region->address;
    const u32 misalignment = event_.access->alignment - 1;
    Lanes offsets;
    Lanes faults;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      offsets[lane] = at.low[lane] - base;
      faults[lane] = (offsets[lane] > last ? 1 : 0) | (offsets[lane] & misalignment);
    }
    if (at.is_wide) {
      const u32 high = at.high[leader];
      for (u32 lane = 0; lane < kWarpSize; ++lane) faults[lane] |= at.high[lane] ^ high;
    }
    lanes &= ~V::nonzero(faults);
    if (lanes != kAllLanes) blend(offsets, broadcast(first), ~lanes);
    u32 lowest = first;
    u32 highest = first;
    for (const u32 offset : offsets) {
      lowest = std::min(lowest, offset);
      highest = std::max(highest, offset);
    }
    for (u32 lane = 0; lane < kWarpSize; ++lane) pattern_.steps[lane] = offsets[lane] - lowest;
    pattern_.lanes = lanes;
    pattern_.span = highest - lowest;
    const u32 bytes = bytes_;
    pattern_.is_contiguous =
        pattern_.span == (kWarpSize - 1) * bytes &&
        V::where([&](u32 lane) { return offsets[lane] == first + lane * bytes; }) == kAllLanes;
    const bool stores = event_.access->kind == lower::Access::Kind::kStore;
    pattern_.is_distinct = pattern_.is_contiguous || (stores && V::are_distinct(offsets, lanes));
    return lowest;
  }

  AccessEvent& event_;
  const Addresses& addresses_;
  Pattern& pattern_;
  u32 bytes_;
};

}  // namespace warpsan::machine
