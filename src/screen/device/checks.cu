// The functions that a rewritten kernel calls. Their PTX is put in front of it.
//
// None calls another, so they save few registers. None may use `__syncwarp(__activemask())` round a
// loop of atomics: an H100 can let some of the lanes through it, and keep the others for ever.
#include "screen/device/accesses.cuh"
#include "screen/device/barriers.cuh"

using namespace warpsan;
using namespace warpsan::screen;

extern "C" {

__device__ u64 warpsan_start() { return first_stamp(); }
__device__ u32 warpsan_take_shadow_slot(u32 shared_end) { return take_shadow_slot(shared_end); }
__device__ void warpsan_leave(u32 shadow_slot) { leave_shadow_slot(shadow_slot); }
__device__ void warpsan_trap(u32 shadow_slot) { give_up(kTrapped, shadow_slot); }
__device__ u64 warpsan_watch(u64 watch, u32 shadow_slot) { return watch_progress(watch, shadow_slot); }

__device__ void warpsan_overrun(u32 site, u64 stamp) { suspect(kOverrun, site, stamp); }
__device__ void warpsan_widen_heap(u64 address, u64 bytes) { widen_heap(address, bytes); }

__device__ u64 warpsan_barrier(u32 site, u32 calls, u64 stamp, u32 shadow_slot) {
  return pass_barrier(site, calls, stamp, shadow_slot);
}

__device__ u64 warpsan_warp_barrier(u32 mask, u32 site, u64 stamp) {
  return pass_warp_barrier(mask, site, stamp);
}

__device__ void warpsan_collective(u32 mask, u32 site, u64 stamp) { check_mask(mask, site, stamp); }

__device__ u32 warpsan_global(u64 address, u32 access, u64 stamp) {
  return conclude(check_global(address, access, stamp), access, stamp);
}

__device__ u32 warpsan_shared(u32 address, u32 access, u64 stamp, u32 shadow_slot, u32 end, u32 variable,
                              u32 bytes) {
  return conclude(check_shared(address, access, stamp, shadow_slot, {end, variable, bytes}), access, stamp);
}

__device__ u32 warpsan_generic(u64 address, u32 access, u64 stamp, u32 shadow_slot, u32 shared_end) {
  const auto* pointer = reinterpret_cast<const void*>(address);
  Verdict verdict;
  if (__isShared(pointer)) {
    verdict = check_shared(__cvta_generic_to_shared(pointer), access, stamp, shadow_slot, {shared_end});
  } else if (__isGlobal(pointer)) {
    verdict = check_global(address, access, stamp);
  }
  return conclude(verdict, access, stamp);
}
}
