// The formats narrower than single precision. Each converts to f32 exactly, and is computed there.
#pragma once

#include <algorithm>

#include "isa/floats.h"

namespace warpsan::isa {

// What a format has besides numbers.
enum class Specials : u8 { kInfinityAndNan, kNanOnly, kNone };

template <u32 ExponentBits, u32 FractionBits, Specials Has = Specials::kInfinityAndNan>
struct SmallFloat {
  static constexpr u8 kWidth = 1 + ExponentBits + FractionBits;
  static constexpr u32 kFractionBits = FractionBits;
  static constexpr u32 kSign = 1U << (kWidth - 1);
  // What a NaN converts to. In a format that has none, that is the largest number.
  static constexpr u32 kNan = kSign - 1;
  static constexpr u32 kLargest = Has == Specials::kNone      ? kNan
                                  : Has == Specials::kNanOnly ? kNan - 1
                                                              : kNan - (1U << FractionBits);
  static constexpr u32 kOverflow = std::min(kLargest + 1, u32{kNan});
  static constexpr u32 kSmallestNormal = 1U << FractionBits;
  // What turns a biased exponent of this format into one of f32.
  static constexpr u32 kRebias = 127 - low_bits(ExponentBits - 1);

  u32 bits;
};

using F16 = SmallFloat<5, 10>;
using Bf16 = SmallFloat<8, 7>;
using Tf32 = SmallFloat<8, 10>;
using E5m2 = SmallFloat<5, 2>;
using E4m3 = SmallFloat<4, 3, Specials::kNanOnly>;
using E3m2 = SmallFloat<3, 2, Specials::kNone>;
using E2m3 = SmallFloat<2, 3, Specials::kNone>;
using E2m1 = SmallFloat<2, 1, Specials::kNone>;

template <typename T>
concept Small = requires {
  T::kFractionBits;
};

// Two values in one register: f16x2 and its like. A value of 6 bits is padded to a byte.
template <typename Element>
struct Pair {
  static constexpr u8 kStep = std::bit_ceil(Element::kWidth);
  static constexpr u8 kWidth = 2 * kStep;

  u32 bits;

  static Pair of(Element low, Element high) { return {high.bits << kStep | low.bits}; }
  Element low() const { return {bits & low_bits(Element::kWidth)}; }
  Element high() const { return {bits >> kStep & low_bits(Element::kWidth)}; }
};

template <Small T>
T flush(Modifiers modifiers, T value) {
  const bool is_flushed = modifiers.has(kFtz) && (value.bits & ~T::kSign) < T::kSmallestNormal;
  return {is_flushed ? value.bits & T::kSign : value.bits};
}

template <Small T>
f32 widen(T value) {
  constexpr u32 kShift = 23 - T::kFractionBits;
  if constexpr (T::kRebias == 0) {
    return std::bit_cast<f32>(value.bits << kShift);
  } else {
    constexpr f32 kSubnormalUnit = std::bit_cast<f32>((T::kRebias + 1 - T::kFractionBits) << 23);
    const u32 size = value.bits & ~T::kSign;
    const u32 subnormal = bits_of(static_cast<f32>(static_cast<s32>(size)) * kSubnormalUnit);
    u32 bits = size < T::kSmallestNormal ? subnormal : (size << kShift) + (T::kRebias << 23);
    bits = size > T::kLargest ? size << kShift | bits_of(kInfinity<f32>) : bits;
    return std::bit_cast<f32>(bits | (value.bits & T::kSign) << (32 - T::kWidth));
  }
}

// Applies the rounding mode, .relu and .satfinite.
template <Small T>
T narrow(Modifiers modifiers, f32 value) {
  const u32 size = bits_of(magnitude(value));
  const u32 sign = bits_of(value) >> 31;
  const u32 rounding = modifiers.rounding();

  // A result below the normal range has the lowest exponent, and drops more bits of its significand.
  const u32 exponent = std::max(size >> 23, 1U);
  const u32 kept_exponent = std::max(exponent, T::kRebias + 1);
  const u32 significand = size - ((exponent - 1) << 23);
  const u32 dropped = std::min(23 - T::kFractionBits + kept_exponent - exponent, 31U);
  const u32 dropped_mask = ~(~u32{0} << dropped);

  const bool is_outward = rounding == (sign != 0 ? kRm : kRp);
  u32 increment = is_outward ? dropped_mask : 0;
  if (rounding == kRn) increment = (dropped_mask >> 1) + (significand >> dropped & 1);
  u32 bits = ((kept_exponent - T::kRebias - 1) << T::kFractionBits) + ((significand + increment) >> dropped);

  const bool overflows = rounding == kRn || is_outward || size == bits_of(kInfinity<f32>);
  bits = std::min(bits, overflows && !modifiers.has(kSatFinite) ? T::kOverflow : T::kLargest);
  bits = modifiers.has(kRelu) && sign != 0 ? 0 : bits | sign << (T::kWidth - 1);
  return {size > bits_of(kInfinity<f32>) ? T::kNan : bits};
}

// Applies a function of single values, with its modifiers, to both halves of each operand.
template <auto Function>
struct OnPairs;

template <typename Result, typename... Sources, Result (*Function)(Modifiers, Sources...)>
struct OnPairs<Function> {
  static Pair<Result> lane(Modifiers modifiers, Pair<Sources>... pairs) {
    return Pair<Result>::of(Function(modifiers, pairs.low()...), Function(modifiers, pairs.high()...));
  }
};

}  // namespace warpsan::isa
