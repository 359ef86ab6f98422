// The cells and the shared memory that one `tcgen05` operation touches, as they are gathered.
#pragma once

#include "machine/tmem/tmem.h"

namespace warpsan::machine {

// A bit for each lane of tensor memory.
using TmemLanes = std::array<LaneMask, kTmemQuarters>;

inline constexpr TmemLanes kAllTmemLanes{kAllLanes, kAllLanes, kAllLanes, kAllLanes};

// They have to lie in one quarter.
inline TmemLanes lanes_from(u32 first, u32 count) {
  TmemLanes lanes{};
  lanes[first / kWarpSize] = low_bits(count) << first % kWarpSize;
  return lanes;
}

struct TmemTile {
  Columns columns;
  TmemLanes lanes{};
};

class TmemFootprint {
 public:
  explicit TmemFootprint(const AsyncStep& at) : at_(at) {}

  const AsyncStep& at() const { return at_; }

  // These return whether all its columns are allocated. If not, they report that, and leave the tile out.
  bool read(TensorMemory& memory, const TmemTile& tile) { return add(memory, tile, reads_); }
  bool write(TensorMemory& memory, const TmemTile& tile) { return add(memory, tile, writes_); }
  void read_shared(Region& region, u32 begin, u32 bytes);

  void tell(u64 accumulator = 0, const std::optional<Where>& partner = std::nullopt);

 private:
  bool add(TensorMemory& memory, const TmemTile& tile, std::vector<ByteRange>& ranges);

  const AsyncStep& at_;
  std::vector<ByteRange> shared_reads_;
  std::vector<ByteRange> reads_;
  std::vector<ByteRange> writes_;
};

// Of the cell's low bytes. Bits that were never written get this instruction as their source.
Taint cell_taint(Step& step, const TensorMemory& memory, TmemCell cell, u32 bytes = 4);

// For the target of an operation whose fault has been reported: the part that is allocated becomes undefined.
void spoil_tile(Step& step, TensorMemory& memory, const TmemTile& tile);

// moves.cpp: `tcgen05.shift`, and the `.ashift` of a product.
void shift_rows(TmemFootprint& footprint, TensorMemory& memory, u32 first_column);

}  // namespace warpsan::machine
