// What the host, the rewritten kernel and the checks in device/ agree on. Both compilers read this.
#pragma once

#include "screen/cell.h"

// The device's compiler cannot call the members of std::array.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace warpsan::screen {

// A site is an instruction that is checked. This word describes an access, and is the same for each thread.
using LogBytesField = Field<0, 3>;
using UseField = Field<3, 2>;
using IsBlockScopedField = Field<5, 1>;
using IsReadOnlyField = Field<6, 1>;
inline constexpr u32 kAccessKindBits = 7;
using SiteField = Field<8, 20>;

// What a launch can give cause to suspect.
enum Suspicion : u16 {
  kUnordered = 1,    // accesses that conflict, or threads that did not meet as they should
  kOverrun = 2,      // of a variable or an allocation, with no effect on a correct program
  kDropped = 4,      // an access that would have faulted
  kOtherBlocks = 8,  // blocks that Evidence does not list are concerned too
  kStuck = 16,       // the launch got nowhere for too long, and its threads left
  kTrapped = 32,     // a thread left in place of a trap or a failed assertion
  kShadowIsFull = 64,
};

// A site has two marks: for what is unordered, and for what is out of bounds.
inline constexpr u32 kMarksPerSite = 2;
WARPSAN_ON_BOTH constexpr u32 marks_of(u32 suspicions) {
  return ((suspicions & kUnordered) != 0 ? 1 : 0) | ((suspicions & (kOverrun | kDropped)) != 0 ? 2 : 0);
}

inline constexpr u32 kListedBlocks = 64;

// In device memory. The marks follow it, a bit for each.
struct Evidence {
  u32 suspicions = 0;
  u32 started_epoch = 0;
  u32 progress = 0;                // grows when a block starts, and when a page is first touched
  u32 blocks[kListedBlocks] = {};  // each 1 more than a suspect block's index, or 0
  u64 stray_address = 0;           // of an access outside all allocations
  u64 digest = 0;                  // of what the launch changed, once that has been asked for
};

// Each resident block has one, and with it cells for its shared memory. It is aligned as the widest access
// is.
struct alignas(16) ShadowSlot {
  u32 owner = 0;  // of one that is borrowed: 1 more than the block's index, or 0
  u32 exited_threads = 0;
  u32 last_barrier = 0;
};

struct Range {
  u64 begin = 0;
  u64 end = 0;
};

inline constexpr u32 kLogPageCells = 10;
inline constexpr u32 kPageCells = 1 << kLogPageCells;
inline constexpr u32 kLogLargestGranule = 2;
inline constexpr u32 kLargestPageBytes = kPageCells << kLogLargestGranule;

// The shadow of global memory: a hash table of the pages that one launch has touched. Each slot has a key, a
// cell for each granule, and the bytes that the written granules held before the launch.
struct Pages {
  u64 keys = 0;  // this and the next two are the addresses of arrays
  u64 cells = 0;
  u64 saved = 0;
  u32 slots = 0;
  u32 log_granule = 0;
  u32 epoch = 0;

  WARPSAN_ON_BOTH constexpr u32 log_page_bytes() const { return kLogPageCells + log_granule; }
  WARPSAN_ON_BOTH constexpr u64 page_of(u64 address) const { return address >> log_page_bytes(); }
  WARPSAN_ON_BOTH constexpr u64 key_of(u64 address) const {
    return page_of(address) * EpochField::kValues + epoch;
  }
  WARPSAN_ON_BOTH constexpr bool is_current(u64 key) const { return key % EpochField::kValues == epoch; }
  WARPSAN_ON_BOTH constexpr u64 address_of(u64 key) const {
    return key / EpochField::kValues << log_page_bytes();
  }
};

inline constexpr u32 kMostDelayedSites = 16;

// Given to each launch in constant memory, so that the kernel keeps its parameters.
struct Screen {
  Pages pages;
  u64 evidence = 0;
  u64 alarm = 0;        // a word of pinned memory, set along with the first suspicion
  u64 allocations = 0;  // Ranges, in order
  u32 allocation_count = 0;
  u32 allows_strays = 0;  // an address outside all of them is taken on trust
  u64 heap = 0;           // a Range round all that `malloc` has given to kernels

  u64 shadow_slots = 0;
  u64 shared_cells = 0;
  u32 shadow_slot_count = 0;  // 0 if each block has its own
  u32 cells_per_shadow_slot = 0;
  u32 log_shared_granule = 0;
  u32 dynamic_shared_bytes = 0;  // that the program asked for

  u32 spin_budget = 0;  // in units of 2^20 ns
  u32 zero = 0;         // which no compiler can know

  // A rerun prints nothing and keeps no cells for shared memory. With a seed it has delays.
  u32 is_rerun = 0;
  u32 delay_seed = 0;
  u32 delayed_site_count = 0;
  u32 delayed_sites[kMostDelayedSites] = {};
};

inline constexpr const char* kScreenSymbol = "warpsan_screen";
inline constexpr const char* kVariablesSymbol = "warpsan_variables";
inline constexpr const char* kKernelSymbol = "warpsan_kernel";

}  // namespace warpsan::screen
// NOLINTEND(modernize-avoid-c-arrays)
