// A warp access's cells, 32 at a time.
//
// An access that covers several granules in each lane has as many rows. Those of a contiguous access are runs
// of neighbouring cells, whichever lanes they belong to; otherwise a row has one cell of each lane.
#pragma once

#include "check/race/ledger.h"
#include "support/simd.h"

namespace warpsan::check {

// The second word of a stamp.
constexpr u32 identity_of(u32 thread, u32 site) { return thread | site << 10; }
constexpr u32 thread_in(u32 identity) { return identity & 1023; }

template <VectorTarget Target>
class Row {
 public:
  using V = Simd<Target>;

  Lanes granules;
  Lanes lanes;  // that each position belongs to
  Lanes parts;  // which of its lane's granules it is
  LaneMask positions;
  u32 index;

  // `count` is the number of rows, a power of two.
  Row(const Lanes& offsets, LaneMask active, bool is_contiguous, u32 shift, u32 count, u32 which)
      : positions(active), index(which), is_contiguous_(is_contiguous) {
    if (is_contiguous) {
      const u32 first = offsets[0] >> shift;
      const u32 per_lane = std::countr_zero(count);
      for (u32 i = 0; i < kWarpSize; ++i) {
        const u32 nth = index * kWarpSize + i;
        granules[i] = first + nth;
        lanes[i] = nth >> per_lane;
        parts[i] = nth & (count - 1);
      }
      return;
    }
    for (u32 i = 0; i < kWarpSize; ++i) {
      granules[i] = (offsets[i] >> shift) + index;
      lanes[i] = i;
      parts[i] = index;
    }
  }

  Lanes times(const Stamp* cells) const { return words(cells, 0); }
  Lanes identities(const Stamp* cells) const { return words(cells, 1); }

  void write(Stamp* cells, Time time, const Lanes& identities, LaneMask chosen) const {
    std::array<u64, kWarpSize> stamps;
    for (u32 i = 0; i < kWarpSize; ++i) stamps[i] = time | u64{identities[i]} << 32;
    if (is_contiguous_ && chosen == kAllLanes) {
      std::memcpy(static_cast<void*>(cells + granules[0]), stamps.data(), sizeof stamps);
    } else {
      V::template scatter<8, 8>(cells, granules, stamps.data(), chosen);
    }
  }

 private:
  Lanes words(const Stamp* cells, size_t which) const {
    if (!is_contiguous_) return V::template gather<8>(reinterpret_cast<const u32*>(cells) + which, granules);
    std::array<u64, kWarpSize> stamps;
    std::memcpy(stamps.data(), cells + granules[0], sizeof stamps);
    Lanes result;
    for (u32 i = 0; i < kWarpSize; ++i) result[i] = stamps[i] >> 32 * which;
    return result;
  }

  bool is_contiguous_;
};

}  // namespace warpsan::check
