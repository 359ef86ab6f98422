// The shape of tensor memory, and which of its columns a block has allocated.
#pragma once

#include <algorithm>
#include <vector>

#include "machine/where.h"

namespace warpsan::machine {

inline constexpr u32 kTmemLanes = 128;
inline constexpr u32 kTmemColumns = 512;
// A warp reaches one quarter of the lanes.
inline constexpr u32 kTmemQuarters = kTmemLanes / kWarpSize;
// Of an allocation.
inline constexpr u32 kFewestColumns = 32;

// A cell is one word. In the region that holds them, the lanes of a column follow each other.
struct TmemCell {
  u32 lane = 0;
  u32 column = 0;

  // As the program has it.
  static TmemCell at_address(u32 address) { return {address >> 16, address & low_bits(16)}; }
  static TmemCell at_offset(u32 offset) { return {offset / 4 % kTmemLanes, offset / 4 / kTmemLanes}; }
  u32 address() const { return lane << 16 | column; }
  u32 offset() const { return 4 * (column * kTmemLanes + lane); }
};

struct Columns {
  u32 first = 0;
  u32 count = 0;

  u32 end() const { return first + count; }
  bool overlaps(Columns other) const { return first < other.end() && other.first < end(); }
  bool operator==(const Columns&) const = default;
};

struct TmemAllocation {
  Columns columns;
  Where where;
};

using TmemAllocations = std::vector<TmemAllocation>;

// Null if no allocation has any of them.
inline const TmemAllocation* allocation_with(const TmemAllocations& allocations, Columns columns) {
  const auto found = std::ranges::find_if(
      allocations, [&](const TmemAllocation& allocation) { return allocation.columns.overlaps(columns); });
  return found != allocations.end() ? &*found : nullptr;
}

}  // namespace warpsan::machine
