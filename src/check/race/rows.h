// A warp access's cells, 32 at a time.
//
// An access that covers several granules in each lane has as many rows. Those of a contiguous access are runs
// of neighbouring cells, whichever lanes they belong to; otherwise a row has one cell of each lane.
#pragma once

#include "check/vocabulary.h"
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

  struct Stamps {
    Lanes times;
    Lanes identities;
  };

  Stamps read(const Stamp* cells) const {
    alignas(64) std::array<u64, kWarpSize> both;
    if (is_contiguous_) {
      std::memcpy(both.data(), cells + granules[0], sizeof both);
    } else {
      V::template gather_into<8, 8>(both.data(), cells, granules);
    }
    Stamps stamps;
    for (u32 i = 0; i < kWarpSize; ++i) {
      stamps.times[i] = both[i];
      stamps.identities[i] = both[i] >> 32;
    }
    return stamps;
  }

  void write(Stamp* cells, Time time, const Lanes& identities, LaneMask chosen) const {
    alignas(64) std::array<u64, kWarpSize> stamps;
    for (u32 i = 0; i < kWarpSize; ++i) stamps[i] = time | u64{identities[i]} << 32;
    if (is_contiguous_ && chosen == kAllLanes) {
      std::memcpy(static_cast<void*>(cells + granules[0]), stamps.data(), sizeof stamps);
    } else {
      V::template scatter<8, 8>(cells, granules, stamps.data(), chosen);
    }
  }

 private:
  bool is_contiguous_;
};

}  // namespace warpsan::check
