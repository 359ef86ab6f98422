// What the machine tells the checkers of the `tcgen05` instructions. As with other asynchronous work, it does
// each at once. A commit is told as the arrival that it makes.
#pragma once

#include "machine/async/events.h"

namespace warpsan::machine {

// An operation that touches tensor memory. An allocation and its end each count as a write of their columns.
struct TmemIssue {
  Where where;
  const lower::Async& op;
  // Each is sorted by block and address.
  std::span<const ByteRange> shared_reads;
  std::span<const ByteRange> reads;
  std::span<const ByteRange> writes;
  u64 accumulator = 0;           // of a product: equal for two that have the same address, shape and kind
  std::optional<Where> partner;  // of an allocation by a pair: the warp of the other block
};

struct TmemMisuse {
  enum class Kind : u8 {
    kUnallocated,
    kFreed,           // by the other
    kOutsideQuarter,  // the value is the first lane, and the limit their number
    kNotAnAllocation,
    kBadCount,  // the value
    kDifferentOperands,
    kPartialWarp,
    kAfterRelinquish,    // by the other
    kGrowingAllocation,  // the value follows the other's limit
    kLeak,
    kNoPeer,
    kPeerNotStarted,
    kMixedGroups,    // with the other
    kPairDisagrees,  // the other has `other_columns`
  };

  Where where;
  Kind kind = Kind::kUnallocated;
  Columns columns;
  u32 value = 0;
  u32 limit = 0;
  std::optional<Where> other;
  Columns other_columns;
  TmemAllocations allocations;  // that the block has
};

class TmemObserver {
 public:
  virtual ~TmemObserver() = default;

  virtual void issued(const TmemIssue& event) = 0;
  // For a wait or a fence.
  virtual void executed(const Where& where, lower::TmemOp::Kind kind) = 0;
  // A warp has come to an allocation that it is to make with the other block of its pair.
  virtual void turned_to_peer(const Where& where) = 0;
  virtual void misused(const TmemMisuse& event) = 0;
};

}  // namespace warpsan::machine
