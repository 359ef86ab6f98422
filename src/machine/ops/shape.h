// Works out, once for the copy and all the checks, which lanes of an access lie in a region and in what
// pattern: contiguous, all at one address, or scattered.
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

// Fills in the event for those of `lanes` whose access to its region is valid: none, unless the first is.
template <VectorTarget Target>
void shape(AccessEvent& event, const Addresses& addresses, LaneMask lanes) {
  using V = Simd<Target>;
  const Region& region = *event.region;
  const lower::Access& access = *event.access;
  const u32 bytes = access.bytes();
  // A byte-wide atomic is a word-wide CAS loop, which may overhang the end. That is reported apart.
  const u32 size = access.is_cas && bytes == 4 ? align_up(region.size, 4U) : region.size;
  const u32 base = region.address;
  const u32 last = size - bytes;
  const u32 misalignment = access.alignment - 1;
  const u32 leader = first_lane(lanes);
  const u32 first = addresses.low[leader] - base;
  if (size < bytes || first > last || (first & misalignment) != 0) return;

  Lanes offsets;
  for (u32 lane = 0; lane < kWarpSize; ++lane) offsets[lane] = addresses.low[lane] - base;
  if (addresses.is_wide) {
    const u32 high = addresses.high[leader];
    lanes &= V::where([&](u32 lane) { return addresses.high[lane] == high; });
  }
  lanes &=
      V::where([&](u32 lane) { return (offsets[lane] <= last) & ((offsets[lane] & misalignment) == 0); });
  if (lanes != kAllLanes) blend(offsets, broadcast(first), ~lanes);
  event.offsets = offsets;
  event.where.lanes = lanes;
  event.begin = first;
  event.is_contiguous =
      V::where([&](u32 lane) { return offsets[lane] == first + lane * bytes; }) == kAllLanes;
  if (event.is_contiguous) {
    event.end = first + kWarpSize * bytes;
    return;
  }
  const u32 final = offsets[kWarpSize - 1 - std::countl_zero(lanes)];
  event.end = final + bytes;
  if (first <= final &&
      V::where([&](u32 lane) { return offsets[lane] - first <= final - first; }) == kAllLanes)
    return;
  u32 lowest = first;
  u32 highest = first;
  for (const u32 offset : offsets) {
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  event.begin = lowest;
  event.end = highest + bytes;
}

}  // namespace warpsan::machine
