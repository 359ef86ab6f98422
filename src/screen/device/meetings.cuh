// The life of a block: its start, its barriers and collectives, its loops, and its end.
#pragma once

#include "screen/device/evidence.cuh"

namespace warpsan::screen {

__device__ inline u32 block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline u32 block_index() { return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
__device__ inline Seat& seat_at(u32 seat) { return array_at<Seat>(warpsan_screen.seats)[seat]; }
__device__ inline u32 thread_index() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// Unlike `__syncthreads()` this is defined wherever the threads come from.
__device__ inline u32 count_arrivals() {
  u32 count = 0;
  asm volatile("{ .reg .pred yes; setp.eq.u32 yes, 0, 0; barrier.red.popc.u32 %0, 0, yes; }"
               : "=r"(count)
               :
               : "memory");
  return count;
}

__device__ inline u64 first_stamp() {
  const u32 thread = thread_index();
  if (thread == 0) {
    atomicAdd(&evidence().progress, 1);
    if (block_index() == 0) evidence().started_epoch = warpsan_screen.pages.epoch;
  }
  return ThreadField::holding(thread) | BlockField::holding(block_index()) |
         EpochField::holding(warpsan_screen.pages.epoch);
}

// There are more seats than resident blocks. The block may have no shared memory to spare, so its other
// threads find the seat as the first did.
__device__ inline u32 take_seat(u64 stamp) {
  const u32 owner = block_index() + 1;
  const auto next = [](u32 seat) { return seat + 1 == warpsan_screen.seat_count ? 0 : seat + 1; };
  u32 seat = owner % warpsan_screen.seat_count;
  if (ThreadField::of(stamp) == 0) {
    while (atomicCAS(&seat_at(seat).owner, 0, owner) != 0) seat = next(seat);
    seat_at(seat).leavers = 0;
    seat_at(seat).last_barrier = ~0U;
  }
  count_arrivals();
  while (latest(seat_at(seat).owner) != owner) seat = next(seat);
  return seat;
}

__device__ inline void leave_seat(u32 seat) {
  if (warpsan_screen.seat_count == 0) return;
  const u32 lanes = __activemask();
  if (__ffs(lanes) - 1 != LaneField::of(thread_index())) return;
  if (atomicAdd(&seat_at(seat).leavers, __popc(lanes)) + __popc(lanes) == block_threads())
    atomicExch(&seat_at(seat).owner, 0);
}

// `calls` stands for the calls that led here, since a barrier is another one in each.
__device__ inline u64 pass_barrier(u32 site, u32 calls, u64 stamp, u32 seat) {
  constexpr u32 kPlaceBits = 22;
  const u32 ours = PhaseField::of(stamp) << kPlaceBits | (calls + site) % (1U << kPlaceBits);
  const bool is_first = __ffs(__match_any_sync(__activemask(), ours)) - 1 == LaneField::of(stamp);
  const u32 theirs = is_first ? atomicExch(&seat_at(seat).last_barrier, ours) : ours;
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

__device__ inline void give_up(u32 suspicion, u32 seat) {
  add_suspicions(suspicion);
  leave_seat(seat);
  asm volatile("exit;");
}

// `watch` holds the progress that this thread saw last, and since when. Gives the next.
__device__ inline u64 watch_progress(u64 watch, u32 seat) {
  u64 nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  const auto now = static_cast<u32>(nanoseconds >> 20);
  const u32 progress = latest(evidence().progress);
  const bool stands_still = watch != 0 && progress == watch >> 32;
  const bool is_too_long = stands_still && now - static_cast<u32>(watch) > warpsan_screen.patience;
  if (is_too_long || (latest(evidence().suspicions) & kStuck) != 0) give_up(kStuck, seat);
  return stands_still ? watch : u64{progress} << 32 | now;
}

}  // namespace warpsan::screen
