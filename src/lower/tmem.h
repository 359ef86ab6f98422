// The modifiers of a `tcgen05` instruction, which works on tensor memory. Its operands are those of the
// kAsync operation that holds this.
#pragma once

#include "support/integers.h"

namespace warpsan::lower {

struct TmemOp {
  enum class Kind : u8 {
    // A whole warp executes these.
    kAllocate,
    kFree,
    kRelinquish,
    kLoad,
    kStore,
    kWaitForLoads,
    kWaitForStores,
    // And one thread these.
    kCopy,
    kShift,
    kProduct,
    kCommit,
    kFenceBefore,
    kFenceAfter,
  };

  // In lanes and bits.
  enum class Shape : u8 {
    k32x32,
    k16x64,
    k16x128,
    k16x256,
    k16x32Twice,
    // The rest are of a copy.
    k128x256,
    k4x256,
    k128x128,
    k64x128ToHalves,      // `.warpx2::02_13`
    k64x128ToNeighbours,  // `.warpx2::01_23`
    k32x128,
  };

  // The `.kind` of a product.
  enum class Family : u8 { kF16, kTf32, kF8f6f4, kI8, kMxF8f6f4, kMxF4, kMxF4Nvf4 };

  // Positions among the values of a product. The last has the lanes that it leaves alone, or both halves of
  // the descriptor of the columns that count as zero.
  enum Value : u8 { kB, kDescriptor = kB + 2, kAddsD, kMetadata, kScaleA, kScaleB, kMask };

  Kind kind = Kind::kFenceBefore;
  u8 blocks = 0;  // its `.cta_group`, if it has one
  Shape shape = Shape::k32x32;
  bool packs = false;    // a register has the low halves of two cells
  u32 split_offset = 0;  // the columns between the two parts of k16x32Twice
  u8 source_bits = 8;    // that a copy widens to each byte

  Family family = Family::kF16;
  bool has_a_in_tmem = false;
  bool is_sparse = false;
  bool is_weight_stationary = false;
  bool shifts_a = false;
  u8 scales = 0;     // for each row of A and each column of B
  u8 sum_shift = 0;  // D is divided by this power of two before it is added

  bool is_for_pair() const { return blocks == 2; }
  bool is_by_warp() const { return kind <= Kind::kWaitForStores; }
  bool is_transfer() const { return kind == Kind::kLoad || kind == Kind::kStore; }
  bool is_wait() const { return kind == Kind::kWaitForLoads || kind == Kind::kWaitForStores; }
  bool is_fence() const { return kind == Kind::kFenceBefore || kind == Kind::kFenceAfter; }
  bool reads_shared_memory() const { return kind == Kind::kCopy || kind == Kind::kProduct; }
  bool ends_with_commit() const { return reads_shared_memory() || kind == Kind::kShift; }
};

}  // namespace warpsan::lower
