// The operands and modifiers of a kAsync operation: an asynchronous copy, or what orders one.
#pragma once

#include <string>
#include <vector>

#include "isa/atomic.h"
#include "lower/spaces.h"
#include "lower/tmem.h"

namespace warpsan::lower {

// An mbarrier's first word counts the phases that have ended, and this is its second.
inline constexpr u32 kLiveMbarrier = 0x6D62'6172;
// A copy's accesses to global memory come in every power of two up to this.
inline constexpr u32 kWidestPiece = 128;

inline constexpr u8 kMapAlignment = 64;

// The response to a `try_cancel` is the three coordinates of a block, and whether it was cancelled.
inline constexpr u32 kResponseBytes = 16;
inline constexpr u32 kIsCancelledWord = 3;

inline constexpr u32 kWarpsInWarpgroup = 4;

// Asynchronous work of each kind is committed and waited for in groups of its own.
enum class Queue : u8 { kCopies, kBulkCopies, kProducts };

// Ordinary writes reach these readers only through a proxy fence.
enum class Proxy : u8 { kShared, kGlobal, kTensorMap };

// Which rows of a tensor a copy moves.
enum class TensorMode : u8 {
  kTile,
  kFourRows,  // `.tile::gather4` and `.tile::scatter4`
  kIm2col,
};

struct Async {
  enum class Kind : u8 {
    kCopy,        // `cp.async`: `number` bytes, of which the amount come from the source
    kBulkCopy,    // of the amount; the extra is the mask of a multicast; a value is a mask of bytes
    kTensorCopy,  // the same; its global address is the map's, and its values are `number` coordinates, then
                  // offsets
    kCancel,      // `clusterlaunchcontrol.try_cancel`, whose response goes to the target
    kStore,       // `st.async` and `red.async`: `number` bytes of values
    kReplace,     // in the tensor map at the target: `field`, at the ordinal `number`
    kSeeRefusal,  // the lanes have found that a kCancel failed
    kCommit,
    kWait,        // leaves `number` groups in flight
    kProxyFence,  // `number` has a bit for each Proxy
    kAcquireMap,  // the one at the target
    kInitFence,
    kInit,  // with the amount as its count
    kInvalidate,
    kSignal,           // the amount is its arrivals, and the extra its bytes
    kArriveForCopies,  // the amount is its arrivals
    kClusterArrive,
    kClusterWait,
    kRaiseRegisters,  // `setmaxnreg`, as is the next: to `number` for each thread
    kLowerRegisters,
    // `tcgen05`. Its target is an address in tensor memory, its source is A or a descriptor, and its amount
    // counts columns. The extra is the mask of a multicast.
    kTmem,
    kTouch,  // the next operation may read what Program::matrices[number] gave `field` or more commits ago
  };

  // Positions among the sources. An address is generic, and takes two.
  enum Operand : u8 {
    kEnabled,
    kTarget,
    kSource = kTarget + 2,
    kMbarrier = kSource + 2,
    kAmount = kMbarrier + 2,
    kExtra,
    kValues,
  };

  Kind kind = Kind::kCopy;
  Queue queue = Queue::kCopies;
  Scope scope = Scope::kCta;
  TensorMode tensor_mode = TensorMode::kTile;
  bool is_relaxed = false;
  bool is_aligned = false;  // a cluster's barrier that a warp has to execute as one
  bool has_mbarrier = false;
  bool multicasts = false;
  bool is_for_pair = false;  // a copy whose mbarrier may be in either block of its target's pair
  bool frees_source_only = false;
  bool arrives = false;
  bool drops = false;
  bool must_not_complete = false;
  bool delivers = false;  // its bytes have come, where otherwise they are expected
  u8 field = 0;
  u32 number = 0;
  std::string reduction;  // "add", or empty for a plain copy
  isa::AtomicArithmetic arithmetic;
  TmemOp tmem;

  // Into Program::accesses. For global memory each is the first of several: see kWidestPiece.
  u32 source_access = 0;
  u32 target_access = 0;
  u32 mbarrier_access = 0;
  u32 map_access = 0;
  u32 first_access = 0;
  u32 end_access = 0;

  std::vector<isa::Slot> sources;
  std::vector<isa::Slot> results;  // of a load from tensor memory, for which its Op has no room
  u32 pc = ~u32{0};                // stays so if it cannot be reached

  bool copies() const { return kind <= Kind::kStore; }
  bool is_bulk() const {
    return kind == Kind::kBulkCopy || kind == Kind::kTensorCopy || kind == Kind::kCancel;
  }
  bool is_bulk_into_shared() const { return is_bulk() && has_mbarrier; }
  bool reduces() const { return !reduction.empty(); }
  bool is_tmem() const { return kind == Kind::kTmem; }
  bool is_tmem(TmemOp::Kind which) const { return is_tmem() && tmem.kind == which; }
  // It comes straight after the meeting of its warp, and works on the registers of all the lanes.
  bool needs_whole_warp() const { return is_tmem() && (tmem.is_transfer() || tmem.is_wait()); }
  bool sets_registers() const { return kind == Kind::kRaiseRegisters || kind == Kind::kLowerRegisters; }
};

}  // namespace warpsan::lower
