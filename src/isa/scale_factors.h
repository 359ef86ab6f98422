// The unsigned formats in which a block of narrow values has its common factor.
#pragma once

#include "isa/small_floats.h"

namespace warpsan::isa {

// An exponent alone: the powers of two from 2^-127 to 2^127, and a NaN. It has no zero.
struct Ue8m0 {
  static constexpr u8 kWidth = 8;
  static constexpr u32 kNan = 0xff;

  u32 bits;
};

// An e4m3 without its sign.
struct Ue4m3 {
  static constexpr u8 kWidth = 7;

  u32 bits;
};

// The f32 that 2^-127 is, a subnormal one.
inline constexpr u32 kSmallestScale = 1U << 22;

inline f32 widen(Ue8m0 value) {
  return std::bit_cast<f32>(value.bits == Ue8m0::kNan ? kNan32
                                                      : std::max(value.bits << 23, u32{kSmallestScale}));
}

inline f32 widen(Ue4m3 value) { return widen(E4m3{value.bits & low_bits(Ue4m3::kWidth)}); }

// Applies .rz or .rp to the magnitude. What is too large becomes a NaN, unless there is a .satfinite.
inline Ue8m0 narrow_scale(Modifiers modifiers, f32 value) {
  const u32 size = bits_of(magnitude(value));
  const bool rounds_up = modifiers.rounding() == kRp && size > kSmallestScale;
  const u32 exponent = (size + (rounds_up ? low_bits(23) : 0)) >> 23;
  const u32 limit = modifiers.has(kSatFinite) ? Ue8m0::kNan - 1 : Ue8m0::kNan;
  return {is_nan(value) ? Ue8m0::kNan : std::min(exponent, limit)};
}

}  // namespace warpsan::isa
