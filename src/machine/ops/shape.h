// Works out, once for the copy and all the checks, which lanes of an access lie in a region, and in what
// pattern.
#pragma once

#include <algorithm>

#include "machine/state.h"
#include "support/simd.h"

namespace warpsan::machine {

struct Addresses {
  Lanes low;
  Lanes high;
  bool is_wide = false;

  u64 of(u32 lane) const { return u64{high[lane]} << 32 | low[lane]; }

  void compute(const Step& step, const lower::Op& op, lower::Space space) {
    const Lanes& base = step.source(op, lower::kAddressLow);
    const auto offset = static_cast<u32>(op.offset);
#pragma GCC ivdep
    for (u32 lane = 0; lane < kWarpSize; ++lane) low[lane] = base[lane] + offset;
    is_wide = space != lower::Space::kShared && space != lower::Space::kLocal;
    if (!is_wide) {
      high = broadcast(0);
      return;
    }
    const Lanes& upper = step.source(op, lower::kAddressHigh);
    const auto sign = static_cast<u32>(op.offset >> 31);
#pragma GCC ivdep
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      high[lane] = upper[lane] + sign + (low[lane] < offset ? 1 : 0);
  }
};

// Fills in a pattern from the offsets of lanes that are all valid, and returns the lowest. The other lanes
// have the first one's offset.
template <VectorTarget Target>
u32 learn_pattern(Pattern& pattern, const Lanes& offsets, LaneMask lanes, const lower::Access& access) {
  using V = Simd<Target>;
  const auto [lowest, highest] = V::bounds(offsets);
#pragma GCC ivdep
  for (u32 lane = 0; lane < kWarpSize; ++lane) pattern.steps[lane] = offsets[lane] - lowest;
  pattern.lanes = lanes;
  pattern.span = highest - lowest;
  const u32 bytes = access.bytes();
  pattern.is_contiguous =
      lanes == kAllLanes && pattern.span == (kWarpSize - 1) * bytes &&
      V::where([&](u32 lane) { return pattern.steps[lane] == lane * bytes; }) == kAllLanes;
  const bool stores = access.kind == lower::Access::Kind::kStore;
  pattern.is_distinct =
      pattern.is_contiguous || std::has_single_bit(lanes) || (stores && V::are_distinct(offsets, lanes));
  return lowest;
}

// Fills in the event for those of `lanes` whose access to its region is valid: none, unless the first is.
// A `window` is where the addresses of a peer's shared memory begin.
template <VectorTarget Target>
void shape_access(AccessEvent& event, const Addresses& addresses, LaneMask lanes, Pattern& pattern,
                  u64& patterns_made, u32 window = 0) {
  const Region& region = *event.region;
  const u32 bytes = event.access->bytes();
  // A byte-wide atomic is a word-wide CAS loop, which may overhang the end. That is reported apart.
  const u32 size = event.access->atomic.is_cas && bytes == 4 ? align_up(region.size, 4U) : region.size;
  const u32 last = size - bytes;
  const u32 leader = first_lane(lanes);
  const auto base = static_cast<u32>(region.address) + window;
  const u32 first = addresses.low[leader] - base;
  const u32 misalignment = event.access->alignment - 1;
  if (size < bytes || first > last || (first & misalignment) != 0) return;

  Lanes offsets;
  Lanes faults;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    offsets[lane] = addresses.low[lane] - base;
    faults[lane] = (offsets[lane] > last ? 1 : 0) | (offsets[lane] & misalignment);
  }
  lanes &= ~Simd<Target>::nonzero(faults);
  if (addresses.is_wide) lanes &= Simd<Target>::equal(addresses.high, addresses.high[leader]);
  if (lanes != kAllLanes) Simd<Target>::fill(offsets, first, ~lanes);

  event.begin = learn_pattern<Target>(pattern, offsets, lanes, *event.access);
  pattern.id = ++patterns_made;
  event.pattern = &pattern;
  event.where.lanes = lanes;
  event.end = event.begin + pattern.span + bytes;
}

}  // namespace warpsan::machine
