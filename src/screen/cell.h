// What the screen remembers of one granule of memory, in 64 bits. Both the host and the device compile this.
//
// The model is a hierarchy: lanes in a warp, warps in a block, blocks in a launch. A cell names one thread at
// one time, how far up the hierarchy others have joined it, and what all of them have done since the warp's
// last `__syncwarp()`, since the block's last barrier, and since the launch began. That decides exactly
// whether those two calls order an access after the earlier ones. Nothing else counts as order, and a phase
// that wraps round looks like the present one, so it errs only towards a conflict.
#pragma once

#include "support/integers.h"

#ifdef __CUDACC__
#define WARPSAN_ON_BOTH __host__ __device__
#else
#define WARPSAN_ON_BOTH
#endif

namespace warpsan::screen {

// Uses are joined by `|`. Those that give kWrite conflict, unless they are ordered.
enum Use : u8 { kUnused, kRead, kAtomic, kWrite };

// The bits of a stamp, which says who accesses and when, and those that a cell adds to it.
template <u32 kFirst, u32 kBits>
struct Field {
  static constexpr u64 kValues = u64{1} << kBits;
  static constexpr u64 kMask = (kValues - 1) << kFirst;

  WARPSAN_ON_BOTH static constexpr u32 of(u64 word) { return (word & kMask) >> kFirst; }
  WARPSAN_ON_BOTH static constexpr u64 encode(u64 value) { return value << kFirst & kMask; }
  WARPSAN_ON_BOTH static constexpr u64 advance(u64 word) { return (word & ~kMask) | encode(of(word) + 1); }
};

using LaneField = Field<0, 5>;
using WarpField = Field<5, 5>;
using ThreadField = Field<0, 10>;
using WarpPhaseField = Field<10, 6>;
using PhaseField = Field<16, 10>;
using BlockField = Field<26, 22>;
using EpochField = Field<48, 8>;  // counts launches; 0 in a cell that was never used
using StampField = Field<0, 56>;
using SharersField = Field<56, 2>;
using WarpUseField = Field<58, 2>;
using BlockUseField = Field<60, 2>;
using LaunchUseField = Field<62, 2>;

enum Sharers : u8 { kOneThread, kLanes, kWarps, kBlocks };

struct Touch {
  u64 stamp = 0;
  Use use = kRead;
  Use use_between_blocks = kRead;  // an atomic of the block's scope is a write to the others
  bool is_by_several_lanes = false;
  bool is_shared = false;  // then a cell of another block is a leftover
};

struct Update {
  u64 cell = 0;
  bool conflicts = false;
};

WARPSAN_ON_BOTH constexpr bool may_be_written(u64 cell, u32 epoch) {
  return EpochField::of(cell) == epoch && (LaunchUseField::of(cell) & kAtomic) != 0;
}

WARPSAN_ON_BOTH constexpr Update record(u64 cell, const Touch& touch) {
  const u64 differences = cell ^ touch.stamp;
  const auto differs = [differences](u64 mask) { return (differences & mask) != 0; };
  const u64 warp_use = WarpUseField::encode(touch.use);
  const u64 block_use = BlockUseField::encode(touch.use);
  const u64 uses = warp_use | block_use | LaunchUseField::encode(touch.use_between_blocks);
  const u64 joined = cell | uses;

  // It is unordered with the cell's accesses, whose uses are in one of the three fields.
  const auto beside = [joined](Sharers sharers, u64 use_mask) {
    return Update{(joined & ~SharersField::kMask) | SharersField::encode(sharers),
                  (joined & use_mask) == use_mask};
  };
  // It follows them, and the fields in `kept` still matter to other threads.
  const auto after = [&](u64 kept) {
    const u64 next = touch.stamp | (cell & kept) | uses;
    if (!touch.is_by_several_lanes) return Update{next, false};
    return Update{next | SharersField::encode(kLanes), WarpUseField::of(next) == kWrite};
  };

  const u32 sharers = SharersField::of(cell);
  if (differs(EpochField::kMask) || (touch.is_shared && differs(BlockField::kMask))) return after(0);
  if (sharers == kBlocks || differs(BlockField::kMask)) return beside(kBlocks, LaunchUseField::kMask);
  if (differs(PhaseField::kMask)) return after(LaunchUseField::kMask);
  if (sharers == kWarps || differs(WarpField::kMask)) return beside(kWarps, BlockUseField::kMask);
  if (differs(WarpPhaseField::kMask)) return after(LaunchUseField::kMask | BlockUseField::kMask);
  if (sharers == kLanes || differs(LaneField::kMask)) return beside(kLanes, WarpUseField::kMask);
  return after(~(StampField::kMask | SharersField::kMask));
}

}  // namespace warpsan::screen
