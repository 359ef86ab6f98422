// A block's seat: the cells of its shared memory, and what it knows of its latest barrier.
//
// Where there is room, the seat follows the block's own shared memory, and is known by its address there.
// Otherwise the block borrows one in global memory, which is known by its index.
#pragma once

#include "screen/device/evidence.cuh"
#include "screen/device/threads.cuh"

namespace warpsan::screen {

__device__ inline bool has_own_seat() { return warpsan_screen.seat_count == 0; }
__device__ inline Seat& borrowed_seat(u32 seat) { return array_at<Seat>(warpsan_screen.seats)[seat]; }

template <typename T>
__device__ T* shared_array_at(u32 address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

// Calls `act` with the seat and its cells. Each call is compiled for one space.
template <typename Act>
__device__ auto at_seat(u32 seat, const Act& act) {
  if (has_own_seat()) return act(*shared_array_at<Seat>(seat), shared_array_at<u64>(seat + sizeof(Seat)));
  return act(borrowed_seat(seat),
             array_at<u64>(warpsan_screen.shared_cells) + u64{seat} * warpsan_screen.cells_a_seat);
}

inline constexpr u32 kNoBarrier = ~0U;

__device__ inline u32 make_own_seat(u32 shared_end) {
  const u32 seat = (shared_end + alignof(Seat) - 1) / alignof(Seat) * alignof(Seat);
  const u32 cells = min(seat >> warpsan_screen.log_shared_granule, warpsan_screen.cells_a_seat);
#pragma unroll 1
  for (u32 index = thread_index(); index < cells; index += block_threads())
    shared_array_at<u64>(seat + sizeof(Seat))[index] = 0;
  if (thread_index() == 0) shared_array_at<Seat>(seat)->last_barrier = kNoBarrier;
  count_arrivals();
  return seat;
}

// There are more seats than resident blocks. The block's other threads find the seat as its first did.
__device__ inline u32 borrow_seat() {
  const u32 owner = block_index() + 1;
  const auto next = [](u32 seat) { return seat + 1 == warpsan_screen.seat_count ? 0 : seat + 1; };
  u32 seat = owner % warpsan_screen.seat_count;
  if (thread_index() == 0) {
    while (atomicCAS(&borrowed_seat(seat).owner, 0, owner) != 0) seat = next(seat);
    borrowed_seat(seat).leavers = 0;
    borrowed_seat(seat).last_barrier = kNoBarrier;
  }
  count_arrivals();
  while (latest(borrowed_seat(seat).owner) != owner) seat = next(seat);
  return seat;
}

__device__ inline u32 take_seat(u32 shared_end) {
  return has_own_seat() ? make_own_seat(shared_end) : borrow_seat();
}

__device__ inline void leave_seat(u32 seat) {
  if (has_own_seat()) return;
  const u32 lanes = __activemask();
  if (!is_first_of(lanes)) return;
  if (atomicAdd(&borrowed_seat(seat).leavers, __popc(lanes)) + __popc(lanes) == block_threads())
    atomicExch(&borrowed_seat(seat).owner, 0);
}

}  // namespace warpsan::screen
