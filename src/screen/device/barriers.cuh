// The life of a block: its start, its barriers and collectives, its loops, and its end.
#pragma once

#include "screen/device/shadow_slots.cuh"

namespace warpsan::screen {

__device__ inline u64 first_stamp() {
  const u32 thread = thread_index();
  if (thread == 0) {
    atomicAdd(&evidence().progress, 1);
    if (block_index() == 0) evidence().started_epoch = warpsan_screen.pages.epoch;
  }
  return ThreadField::encode(thread) | BlockField::encode(block_index()) |
         EpochField::encode(warpsan_screen.pages.epoch);
}

// `calls` stands for the calls that led here, since a barrier is another one in each.
__device__ inline u64 pass_barrier(u32 site, u32 calls, u64 stamp, u32 shadow_slot) {
  constexpr u32 kPlaceBits = 22;
  const u32 ours = PhaseField::of(stamp) << kPlaceBits | (calls + site) % (1U << kPlaceBits);
  const auto swap_with_latest = [ours](ShadowSlot& own, u64*) { return atomicExch(&own.last_barrier, ours); };
  const u32 theirs = is_first_of(__match_any_sync(__activemask(), ours))
                         ? with_shadow_slot(shadow_slot, swap_with_latest)
                         : ours;
  const bool is_elsewhere = theirs != ours && (theirs ^ ours) >> kPlaceBits == 0;
  if (is_elsewhere) suspect(kUnordered, site, stamp);
  if (count_arrivals() != block_threads()) suspect(kUnordered, site, stamp);
  return PhaseField::advance(stamp);
}

__device__ inline u32 lanes_of_warp(u64 stamp) {
  const u32 rest = block_threads() - 32 * WarpField::of(stamp);
  return rest >= 32 ? ~0U : (1U << rest) - 1;
}

__device__ inline void check_mask(u32 mask, u32 site, u64 stamp) {
  const bool is_named = (mask >> LaneField::of(stamp) & 1) != 0;
  if (!is_named || __ballot_sync(mask, true) != (mask & lanes_of_warp(stamp)))
    suspect(kUnordered, site, stamp);
}

// Only a meeting of the whole warp counts as order.
__device__ inline u64 pass_warp_barrier(u32 mask, u32 site, u64 stamp) {
  check_mask(mask, site, stamp);
  return (lanes_of_warp(stamp) & ~mask) == 0 ? WarpPhaseField::advance(stamp) : stamp;
}

__device__ inline void give_up(u32 suspicion, u32 shadow_slot) {
  add_suspicions(suspicion);
  leave_shadow_slot(shadow_slot);
  asm volatile("exit;");
}

// `watch` holds the progress that this thread saw last, and since when. Gives the next.
__device__ inline u64 watch_progress(u64 watch, u32 shadow_slot) {
  u64 nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  const auto now = static_cast<u32>(nanoseconds >> 20);
  const u32 progress = latest(evidence().progress);
  const bool stands_still = watch != 0 && progress == watch >> 32;
  const bool is_too_long = stands_still && now - static_cast<u32>(watch) > warpsan_screen.spin_budget;
  if (is_too_long || (latest(evidence().suspicions) & kStuck) != 0) give_up(kStuck, shadow_slot);
  return stands_still ? watch : u64{progress} << 32 | now;
}

}  // namespace warpsan::screen
