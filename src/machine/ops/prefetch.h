// Guesses which global memory a warp will touch next, and asks the processor for it. No result depends on
// this.
#pragma once

#include "machine/state.h"
#include "support/simd.h"

namespace warpsan::machine {

inline constexpr u32 kFitsInCache = 1 << 18;
// With more lanes than this, their cache misses overlap anyway.
inline constexpr u32 kFewLanes = 8;

// A warp tends to move by a constant stride, from block to block or from one pass of a loop to the next.
inline void prefetch_strided(AccessCache& cache, const AccessEvent& event) {
  constexpr u32 kStridesAhead = 2;
  const Region& region = *event.region;
  const u32 stride = event.begin - std::exchange(cache.last_begins[event.where.warp], event.begin);
  const u32 upcoming = event.begin + kStridesAhead * stride;
  if (upcoming >= region.size) return;
  prefetch(region.data, upcoming, event.end - event.begin);
  if (!region.is_all_defined()) __builtin_prefetch(&region.defined_words().chunk_of(upcoming / 4));
}

// For `table[indices[i]]`, where each lane walks along a list of indices of its own. The words that it looks
// at may be changing.
[[gnu::no_sanitize_thread]] inline void prefetch_indexed(Launch& launch, AccessCache& cache,
                                                         const AccessEvent& event) {
  constexpr u32 kIndicesAhead = 4;
  const LaneMask lanes = event.where.lanes;
  if (event.region->size <= kFitsInCache || lane_count(lanes) > kFewLanes) return;
  const u32 bytes = event.access->bytes();
  const IndexLoad load = std::exchange(launch.index_load, {});
  if (bytes == 4 && event.access->kind == lower::Access::Kind::kLoad) {
    for (const u32 lane : EachLane(lanes)) __builtin_prefetch(event.region->data + event.offset(lane) + 64);
    launch.index_load = {event.region->data + event.begin, event.pattern};
  }
  if (load.pattern == nullptr || load.pattern == event.pattern || load.pattern->lanes != lanes) return;
  const auto indices_of = [&](u32 lane) {
    return reinterpret_cast<const u32*>(load.first + load.pattern->steps[lane]);
  };
  const u32 table = event.offset(first_lane(lanes)) - bytes * *indices_of(first_lane(lanes));
  const bool is_same_table = cache.table == table;
  cache.table = table;
  if (!is_same_table) return;
  for (const u32 lane : EachLane(lanes))
    prefetch(event.region->data, table + bytes * indices_of(lane)[kIndicesAhead], 1);
}

}  // namespace warpsan::machine
