// The checks before a load, a store or an atomic. Each says whether the access may be made.
//
// Cells and keys are read through the cache, so they may be stale. That loses nothing: a change is made by
// compare-and-swap, and where a stale cell already covers an access, so does what later threads have seen.
#pragma once

#include "screen/device/shadow_slots.cuh"

namespace warpsan::screen {

__device__ inline Touch touch_of(u32 access, u64 stamp) {
  const auto use = static_cast<Use>(UseField::of(access));
  return {stamp, use, IsBlockScopedField::of(access) != 0 ? kWrite : use};
}

// The lanes that are in one check may come from different sites. Of neighbours that do the same thing to the
// same address, the first acts for all.
template <typename Address>
__device__ bool represents_its_neighbours(Address address, u32 access, Touch& touch) {
  const u32 lanes = __activemask();
  const u32 lane = LaneField::of(touch.stamp);
  const u32 has_neighbour = lanes << 1 >> lane & 1;
  const Address key = address | Address{access} << (8 * sizeof address - kAccessKindBits);
  const bool is_same = __shfl_sync(lanes, key, lane - has_neighbour) == key;
  const u32 followers = __ballot_sync(lanes, is_same && has_neighbour != 0) >> lane;
  touch.is_by_several_lanes = (followers & 2) != 0;
  return (followers & 1) == 0;
}

__device__ inline u32 bytes_of(u32 access) { return 1U << LogBytesField::of(access); }

// Half of the warps wait, for up to some 30 microseconds.
__device__ inline void delay(u32 site, u64 stamp) {
  bool is_delayed = false;
#pragma unroll 1
  for (u32 i = 0; i < warpsan_screen.delayed_site_count; ++i)
    is_delayed |= warpsan_screen.delayed_sites[i] == site;
  const u64 when = stamp & ~(EpochField::kMask | LaneField::kMask);
  const u64 draw = scramble(scramble(when) + (u64{warpsan_screen.delay_seed} << 32 | site));
  if (!is_delayed || draw % 2 == 0) return;
  const u32 cycles = 1024U << (draw >> 8) % 7;
  for (const u32 start = clock(); static_cast<u32>(clock()) - start < cycles;) continue;
}

struct Verdict {
  u32 suspicions = 0;
  bool may_go_ahead = true;
};

__device__ inline u32 conclude(Verdict verdict, u32 access, u64 stamp) {
  if (verdict.suspicions != 0) suspect(verdict.suspicions, SiteField::of(access), stamp);
  if (warpsan_screen.delay_seed != 0) delay(SiteField::of(access), stamp);
  return verdict.may_go_ahead ? 1 : 0;
}

// This and the others that record give their suspicions.
__device__ inline u32 record_in_shared(u64* cell, const Touch& touch) {
  for (u64 old = *cell;;) {
    const Update update = record(old, touch);
    const u64 found = update.cell == old ? old : swap_if(cell, old, update.cell);
    if (found == old) return update.conflicts ? kUnordered : 0;
    old = found;
  }
}

struct SharedBounds {
  u32 end = 0;       // of the block's memory
  u32 variable = 0;  // that the address was derived from, if that is known
  u32 variable_bytes = ~0U;
};

__device__ inline Verdict check_shared(u32 address, u32 access, u64 stamp, u32 shadow_slot,
                                       SharedBounds bounds) {
  // In a cluster, an address has the block's rank above these bits.
  constexpr u32 kOffsetMask = 0xFFFFFF;
  constexpr u32 kMostRanks = 16;
  const Screen& screen = warpsan_screen;
  const u32 bytes = bytes_of(access);
  if (address / (kOffsetMask + 1) < kMostRanks) address &= kOffsetMask;
  if ((address & (bytes - 1)) != 0 || address >= (bounds.end & kOffsetMask) ||
      address >> screen.log_shared_granule >= screen.cells_per_shadow_slot) {
    // The compiler lifts loads out of the tests that guard them, and then ignores their values.
    return {UseField::of(access) == kRead ? kOverrun : kDropped, false};
  }
  Verdict verdict;
  if (u64{address - (bounds.variable & kOffsetMask)} + bytes > bounds.variable_bytes)
    verdict.suspicions = kOverrun;
  Touch touch = touch_of(access, stamp);
  touch.is_shared = true;
  touch.use_between_blocks = kUnused;
  if (screen.is_rerun != 0 || !represents_its_neighbours(address, access, touch)) return verdict;

  const u32 last = (address + bytes - 1) >> screen.log_shared_granule;
  with_shadow_slot(shadow_slot, [&](ShadowSlot&, u64* cells) {
#pragma unroll 1
    for (u32 index = address >> screen.log_shared_granule; index <= last; ++index)
      verdict.suspicions |= record_in_shared(cells + index, touch);
  });
  return verdict;
}

// The end of the last allocation that begins at or before the address, or 0.
__device__ inline u64 end_of_allocation(u64 address) {
  const Range* ranges = array_at<Range>(warpsan_screen.allocations);
  u32 low = 0;
  for (u32 high = warpsan_screen.allocation_count; low < high;) {
    const u32 middle = (low + high) / 2;
    if (ranges[middle].begin <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low == 0 ? 0 : ranges[low - 1].end;
}

// The parameters, and the words in which cooperative groups keeps the barrier of a grid.
__device__ inline bool is_the_drivers(u64 address) {
  constexpr u64 kGridWorkspaceBytes = 64;
  u32 high = 0;
  u32 low = 0;
  asm("mov.u32 %0, %%envreg1;" : "=r"(high));
  asm("mov.u32 %0, %%envreg2;" : "=r"(low));
  const u64 workspace = u64{high} << 32 | low;
  return (workspace != 0 && address - workspace < kGridWorkspaceBytes) ||
         __isGridConstant(reinterpret_cast<const void*>(address));
}

__device__ inline Range& heap() { return *array_at<Range>(warpsan_screen.heap); }

__device__ inline void widen_heap(u64 address, u64 bytes) {
  if (address == 0) return;
  atomicMin(reinterpret_cast<unsigned long long*>(&heap().begin), address);
  atomicMax(reinterpret_cast<unsigned long long*>(&heap().end), address + bytes);
  __threadfence();
}

__device__ inline bool may_stray_to(u64 address) {
  const volatile Range& blocks = heap();
  return warpsan_screen.allows_strays != 0 || (blocks.begin <= address && address < blocks.end);
}

// Gives the key that has the slot. Swaps of one word take turns, so only one of a warp's lanes tries at a
// time.
__device__ inline u64 key_after_claim(u32 slot, u64 key) {
  const Pages& pages = warpsan_screen.pages;
  u64* place = array_at<u64>(pages.keys) + slot;
  u64 found = *place;
  for (; !pages.is_current(found); found = latest(*place)) {
    if (is_first_of(__match_any_sync(__activemask(), slot)) && swap_if(place, found, key) == found)
      atomicAdd(&evidence().progress, 1);
  }
  return found;
}

inline constexpr u32 kNoSlot = ~0U;

__device__ inline u32 slot_of(u64 address) {
  constexpr u32 kMostProbes = 256;
  constexpr u32 kGoldenRatio = 0x9E3779B9;
  const Pages& pages = warpsan_screen.pages;
  const u64 key = pages.key_of(address);
  u32 slot = __umulhi(static_cast<u32>(pages.page_of(address)) * kGoldenRatio, pages.slots);
#pragma unroll 1
  for (u32 probe = 0; probe < kMostProbes; ++probe, slot = slot + 1 == pages.slots ? 0 : slot + 1) {
    if (key_after_claim(slot, key) == key) return slot;
  }
  add_suspicions(kShadowIsFull);
  return kNoSlot;
}

__device__ inline u32 record_in_global(u32 slot, u64 granule, const Touch& touch, u32 access) {
  const Pages& pages = warpsan_screen.pages;
  const u32 index = (granule >> pages.log_granule) % kPageCells;
  u64* cell = array_at<u64>(pages.cells) + u64{slot} * kPageCells + index;
  u64 old = *cell;
  const u32 before = touch.use != kRead ? load_granule(granule, pages.log_granule) : 0;
  Update update = record(old, touch);
  for (; update.cell != old; update = record(old, touch)) {
    // Others write as soon as they see the new cell, so the swap is made to wait for the old bytes.
    const u64 found = swap_if(cell, old, update.cell | (before & warpsan_screen.zero));
    if (found == old) break;
    old = found;
  }
  const bool was_written = may_be_written(old, pages.epoch);
  if (!was_written && touch.use != kRead) {
    const u64 place = pages.saved + u64{slot} * kLargestPageBytes + (index << pages.log_granule);
    store_granule(place, pages.log_granule, before);
  }
  if (!update.conflicts && !(was_written && IsReadOnlyField::of(access) != 0)) return 0;
  if (SharersField::of(update.cell) != kBlocks) return kUnordered;
  list_block(BlockField::of(old));
  return kUnordered | kOtherBlocks;
}

__device__ inline u32 record_range(u64 address, u32 access, const Touch& touch) {
  const u32 slot = slot_of(address);
  if (slot == kNoSlot) return 0;
  const u64 step = 1U << warpsan_screen.pages.log_granule;
  u32 suspicions = 0;
#pragma unroll 1
  for (u64 granule = address & -step; granule < address + bytes_of(access); granule += step)
    suspicions |= record_in_global(slot, granule, touch, access);
  return suspicions;
}

__device__ inline Verdict check_global(u64 address, u32 access, u64 stamp) {
  const u64 end = end_of_allocation(address);
  const bool is_stray = address >= end;
  if (is_stray && is_the_drivers(address)) return {};
  if ((address & (bytes_of(access) - 1)) != 0 || (is_stray && !may_stray_to(address))) {
    if (is_stray) evidence().stray_address = address;
    return {kDropped, false};
  }
  Verdict verdict;
  if (!is_stray && address + bytes_of(access) > end) verdict.suspicions = kOverrun;
  // A lane that writes acts for itself, since the old bytes must be saved first.
  Touch touch = touch_of(access, stamp);
  if (touch.use != kRead || represents_its_neighbours(address, access, touch))
    verdict.suspicions |= record_range(address, access, touch);
  return verdict;
}

}  // namespace warpsan::screen
