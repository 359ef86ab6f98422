// A warp access's cells, 32 at a time.
//
// An access that covers several granules in each lane has as many rows. Those of a contiguous access are runs
// of neighbouring cells, whichever lanes they belong to; otherwise a row has one cell of each lane.
#pragma once

#include "check/filter/cells.h"
#include "support/simd.h"

namespace warpsan::check {

template <VectorTarget Target>
class Row {
 public:
  using V = Simd<Target>;

  // The fields of 32 cells.
  struct Contents {
    Lanes times;
    Lanes whos;
  };

  Lanes granules;
  Lanes lanes;  // that each position belongs to
  LaneMask positions;

  // `count` is the number of rows, a power of two.
  Row(const Lanes& offsets, LaneMask active, bool is_contiguous, u32 shift, u32 count, u32 index)
      : positions(active), is_contiguous_(is_contiguous) {
    if (is_contiguous) {
      const u32 first = offsets[0] >> shift;
      const u32 per_lane = std::countr_zero(count);
      for (u32 i = 0; i < kWarpSize; ++i) {
        granules[i] = first + index * kWarpSize + i;
        lanes[i] = (index * kWarpSize + i) >> per_lane;
      }
      return;
    }
    for (u32 i = 0; i < kWarpSize; ++i) {
      granules[i] = (offsets[i] >> shift) + index;
      lanes[i] = i;
    }
  }

  Contents read(const Cell* cells) const {
    alignas(64) std::array<u64, kWarpSize> both;
    if (is_contiguous_) {
      std::memcpy(both.data(), cells + granules[0], sizeof both);
    } else {
      V::template gather_into<8, 8>(both.data(), cells, granules);
    }
    Contents contents;
    for (u32 i = 0; i < kWarpSize; ++i) {
      contents.times[i] = both[i];
      contents.whos[i] = both[i] >> 32;
    }
    return contents;
  }

  void write(Cell* cells, Time time, const Lanes& whos, LaneMask chosen) const {
    alignas(64) std::array<u64, kWarpSize> both;
    for (u32 i = 0; i < kWarpSize; ++i) both[i] = time | u64{whos[i]} << 32;
    if (is_contiguous_ && chosen == kAllLanes) {
      std::memcpy(static_cast<void*>(cells + granules[0]), both.data(), sizeof both);
    } else {
      V::template scatter<8, 8>(cells, granules, both.data(), chosen);
    }
  }

 private:
  bool is_contiguous_;
};

}  // namespace warpsan::check
