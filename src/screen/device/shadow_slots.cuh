// A block's shadow slot: the cells of its shared memory, and what it knows of its latest barrier.
//
// Where there is room, the shadow slot follows the block's own shared memory, and is known by its address
// there. Otherwise the block borrows one in global memory, which is known by its index.
#pragma once

#include "screen/device/evidence.cuh"
#include "screen/device/threads.cuh"

namespace warpsan::screen {

__device__ inline bool has_own_shadow_slot() { return warpsan_screen.shadow_slot_count == 0; }
__device__ inline ShadowSlot& borrowed_shadow_slot(u32 shadow_slot) {
  return array_at<ShadowSlot>(warpsan_screen.shadow_slots)[shadow_slot];
}

template <typename T>
__device__ T* shared_array_at(u32 address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

// Calls `act` with the shadow slot and its cells. Each call is compiled for one space.
template <typename Act>
__device__ auto with_shadow_slot(u32 shadow_slot, const Act& act) {
  if (has_own_shadow_slot())
    return act(*shared_array_at<ShadowSlot>(shadow_slot),
               shared_array_at<u64>(shadow_slot + sizeof(ShadowSlot)));
  return act(borrowed_shadow_slot(shadow_slot), array_at<u64>(warpsan_screen.shared_cells) +
                                                    u64{shadow_slot} * warpsan_screen.cells_per_shadow_slot);
}

inline constexpr u32 kNoBarrier = ~0U;

__device__ inline u32 make_own_shadow_slot(u32 shared_end) {
  const u32 shadow_slot = (shared_end + alignof(ShadowSlot) - 1) / alignof(ShadowSlot) * alignof(ShadowSlot);
  const u32 cells =
      min(shadow_slot >> warpsan_screen.log_shared_granule, warpsan_screen.cells_per_shadow_slot);
#pragma unroll 1
  for (u32 index = thread_index(); index < cells; index += block_threads())
    shared_array_at<u64>(shadow_slot + sizeof(ShadowSlot))[index] = 0;
  if (thread_index() == 0) shared_array_at<ShadowSlot>(shadow_slot)->last_barrier = kNoBarrier;
  count_arrivals();
  return shadow_slot;
}

// There are more shadow slots than resident blocks. The block's other threads find the shadow slot as its
// first did.
__device__ inline u32 borrow_shadow_slot() {
  const u32 owner = block_index() + 1;
  const auto next = [](u32 shadow_slot) {
    return shadow_slot + 1 == warpsan_screen.shadow_slot_count ? 0 : shadow_slot + 1;
  };
  u32 shadow_slot = owner % warpsan_screen.shadow_slot_count;
  if (thread_index() == 0) {
    while (atomicCAS(&borrowed_shadow_slot(shadow_slot).owner, 0, owner) != 0)
      shadow_slot = next(shadow_slot);
    borrowed_shadow_slot(shadow_slot).exited_threads = 0;
    borrowed_shadow_slot(shadow_slot).last_barrier = kNoBarrier;
  }
  count_arrivals();
  while (latest(borrowed_shadow_slot(shadow_slot).owner) != owner) shadow_slot = next(shadow_slot);
  return shadow_slot;
}

__device__ inline u32 take_shadow_slot(u32 shared_end) {
  return has_own_shadow_slot() ? make_own_shadow_slot(shared_end) : borrow_shadow_slot();
}

__device__ inline void leave_shadow_slot(u32 shadow_slot) {
  if (has_own_shadow_slot()) return;
  const u32 lanes = __activemask();
  if (!is_first_of(lanes)) return;
  if (atomicAdd(&borrowed_shadow_slot(shadow_slot).exited_threads, __popc(lanes)) + __popc(lanes) ==
      block_threads())
    atomicExch(&borrowed_shadow_slot(shadow_slot).owner, 0);
}

}  // namespace warpsan::screen
