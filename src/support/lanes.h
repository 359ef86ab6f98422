// The 32 lanes of a warp: sets of them, and one 32-bit value for each.
#pragma once

#include <array>
#include <bit>

#include "support/integers.h"

namespace warpsan {

inline constexpr u32 kWarpSize = 32;

using LaneMask = u32;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

constexpr LaneMask lane_bit(u32 lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask lanes, u32 lane) { return (lanes & lane_bit(lane)) != 0; }
constexpr u32 first_lane(LaneMask lanes) { return static_cast<u32>(std::countr_zero(lanes)); }
constexpr u32 lane_count(LaneMask lanes) { return static_cast<u32>(std::popcount(lanes)); }

// for (const u32 lane : EachLane(mask)) visits the lanes in ascending order.
class EachLane {
 public:
  explicit constexpr EachLane(LaneMask lanes) : rest_(lanes) {}

  constexpr EachLane begin() const { return *this; }
  static constexpr EachLane end() { return EachLane(0); }
  constexpr u32 operator*() const { return first_lane(rest_); }
  constexpr void operator++() { rest_ &= rest_ - 1; }
  constexpr bool operator==(const EachLane&) const = default;

 private:
  LaneMask rest_;
};

struct alignas(64) Lanes : std::array<u32, kWarpSize> {};

// kLaneBits[i] is lane_bit(i). Testing a mask against this table vectorises on every target.
inline constexpr Lanes kLaneBits = [] {
  Lanes bits{};
  for (u32 lane = 0; lane < kWarpSize; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

// The lanes for which `holds(lane)` is true. It is asked about all 32, so that the loop vectorises.
template <typename Predicate>
LaneMask lanes_where(const Predicate& holds) {
  LaneMask lanes = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) lanes |= kLaneBits[lane] & -static_cast<u32>(holds(lane));
  return lanes;
}

inline LaneMask nonzero_lanes(const Lanes& values) {
  return lanes_where([&](u32 lane) { return values[lane] != 0; });
}

inline void blend(Lanes& target, const Lanes& source, LaneMask lanes) {
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 chosen = -static_cast<u32>((lanes & kLaneBits[lane]) != 0);
    target[lane] ^= (target[lane] ^ source[lane]) & chosen;
  }
}

inline Lanes broadcast(u32 value) {
  Lanes lanes;
  lanes.fill(value);
  return lanes;
}

}  // namespace warpsan
