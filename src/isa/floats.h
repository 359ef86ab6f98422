// Single and double precision as the GPU has them: its NaNs, its flushing and all four rounding modes.
//
// The host always rounds to nearest. Another mode takes the result in a wider type, where a product is exact
// and the error of a sum can be recovered, and steps to the neighbouring value if nearest went the wrong way.
// A quotient of p-bit values needs no error term: with 2p + 2 bits it never lands on a p-bit value by
// rounding.
#pragma once

#include <bit>
#include <cfloat>
#include <concepts>
#include <limits>

#include "isa/modifiers.h"

namespace warpsan::isa {

using f32 = float;
using f64 = double;
#if LDBL_MANT_DIG == 113
using f128 = long double;
#else
using f128 = __float128;
#endif

template <std::floating_point T>
using Wider = std::conditional_t<std::same_as<T, f32>, f64, f128>;

template <std::floating_point T>
using BitsOf = std::conditional_t<std::same_as<T, f32>, u32, u64>;

template <std::floating_point T>
inline constexpr BitsOf<T> kSignBit = BitsOf<T>{1} << (sizeof(T) * 8 - 1);

template <std::floating_point T>
inline constexpr T kInfinity = std::numeric_limits<T>::infinity();

template <std::floating_point T>
inline constexpr T kMinNormal = std::numeric_limits<T>::min();

template <std::floating_point T>
BitsOf<T> bits_of(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

template <std::floating_point T>
bool is_nan(T value) {
  return __builtin_isunordered(value, value);
}

template <std::floating_point T>
bool is_negative(T value) {
  return (bits_of(value) & kSignBit<T>) != 0;
}

template <std::floating_point T>
T magnitude(T value) {
  return std::bit_cast<T>(bits_of(value) & ~kSignBit<T>);
}

template <std::floating_point T>
T with_sign_of(T sign, T value) {
  return std::bit_cast<T>((bits_of(sign) & kSignBit<T>) | (bits_of(value) & ~kSignBit<T>));
}

inline f32 power_of_two(s32 exponent) { return std::bit_cast<f32>((exponent + 127) << 23); }

// IEEE 754 fixes every bit of these two, so it makes no difference who computes them.
inline f32 square_root(f32 a) { return __builtin_sqrtf(a); }
inline f64 square_root(f64 a) { return __builtin_sqrt(a); }
inline f32 nearest_fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
inline f64 nearest_fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

inline constexpr u32 kNan32 = 0x7fffffff;
inline constexpr u64 kNan64 = 0xfff8000000000000;

inline f64 quieted(f64 nan) { return std::bit_cast<f64>(bits_of(nan) | u64{1} << 51); }

// Single precision has one NaN. Double precision passes on the first NaN among the operands listed.
template <std::floating_point T, std::same_as<T>... Operands>
T with_gpu_nan(T result, Operands... operands) {
  if constexpr (std::same_as<T, f32>) {
    return is_nan(result) ? std::bit_cast<f32>(kNan32) : result;
  } else {
    f64 nan = 0;
    ((nan = is_nan(nan) ? nan : operands), ...);
    nan = is_nan(nan) ? quieted(nan) : std::bit_cast<f64>(kNan64);
    return is_nan(result) ? nan : result;
  }
}

// .ftz, which leaves double precision alone.
inline f64 flush(Modifiers /*modifiers*/, f64 value) { return value; }
inline f32 flush(Modifiers modifiers, f32 value) {
  const bool is_flushed = modifiers.has(kFtz) && (bits_of(value) & bits_of(kInfinity<f32>)) == 0;
  return std::bit_cast<f32>(bits_of(value) & (is_flushed ? kSignBit<f32> : ~u32{0}));
}

// .ftz on a result. The GPU rounds as if the exponent had no lower limit and flushes what is then too small,
// which includes some values that IEEE 754 rounds up to the smallest normal. `doubled` is twice the exact
// result, rounded: near that boundary it still has all its bits.
inline f64 flush_result(Modifiers /*modifiers*/, f64 result, f64 /*doubled*/) { return result; }
inline f32 flush_result(Modifiers modifiers, f32 result, f32 doubled) {
  const bool is_flushed = modifiers.has(kFtz) && magnitude(doubled) < 2 * kMinNormal<f32>;
  return std::bit_cast<f32>(bits_of(result) & (is_flushed ? kSignBit<f32> : ~u32{0}));
}

// .sat, which turns NaN into zero.
template <std::floating_point T>
T clamp_to_unit(Modifiers modifiers, T value) {
  if (!modifiers.has(kSat)) return value;
  const T positive = value > 0 ? value : 0;
  return positive < 1 ? positive : 1;
}

// Rounds an exact result, given the nearest value and a number with the sign of (exact - nearest).
template <std::floating_point T, typename Wide>
T step(u32 rounding, T nearest, Wide excess) {
  using Bits = BitsOf<T>;
  const Bits above = excess > 0 ? 1 : 0;
  const Bits below = excess < 0 ? 1 : 0;
  const Bits negative = bits_of(nearest) >> (sizeof(T) * 8 - 1);
  const Bits overshot = negative != 0 ? above : below;
  Bits bits = bits_of(nearest);
  if (rounding == kRz) bits -= overshot;
  if (rounding == kRm) bits += negative != 0 ? below : 0 - below;
  if (rounding == kRp) bits += negative != 0 ? 0 - above : above;
  if (rounding == kToOdd) bits = (bits - overshot) | above | below;
  return std::bit_cast<T>(bits);
}

template <std::floating_point T, typename Wide>
T round_to(u32 rounding, Wide exact) {
  const auto nearest = static_cast<T>(exact);
  return rounding == kRn ? nearest : step(rounding, nearest, exact - nearest);
}

// a * b + c in any mode but kRn. The error of the sum is Knuth's TwoSum.
template <std::floating_point T>
T directed_fma(u32 rounding, T a, T b, T c) {
  using Wide = Wider<T>;
  const Wide product = static_cast<Wide>(a) * b;
  const Wide sum = product + c;
  const Wide from_c = sum - product;
  const Wide error = (product - (sum - from_c)) + (c - from_c);
  // Negating twice makes terms that cancel give -0, as rounding down must.
  const T nearest = rounding == kRm ? -static_cast<T>(-product - c) : static_cast<T>(sum);
  return step(rounding, nearest, (sum - nearest) + error);
}

template <std::floating_point T>
T round_to_integral(u32 rounding, T value) {
  // From this value on, neighbours are one apart, so adding it rounds the fraction away.
  constexpr T kFirstWhole = 1 / std::numeric_limits<T>::epsilon();
  const T size = magnitude(value);
  const T nearest_size = size < kFirstWhole ? (size + kFirstWhole) - kFirstWhole : size;
  const T nearest = with_sign_of(value, nearest_size);
  T result = nearest;
  if (rounding == kRz) result = nearest_size > size ? nearest_size - 1 : nearest_size;
  if (rounding == kRm) result = nearest > value ? nearest - 1 : nearest;
  if (rounding == kRp) result = nearest < value ? nearest + 1 : nearest;
  return with_sign_of(value, result);
}

// min and max. A NaN loses to a number unless .NaN is given, and -0 is less than +0.
template <bool IsMax, std::floating_point T>
T extreme(Modifiers modifiers, T a, T b) {
  const T sign = std::bit_cast<T>(bits_of(a) ^ bits_of(b));
  if (modifiers.has(kXorSign)) {
    a = magnitude(a);
    b = magnitude(b);
  }
  const T tie = std::bit_cast<T>(IsMax ? bits_of(a) & bits_of(b) : bits_of(a) | bits_of(b));
  T result = (IsMax ? a > b : a < b) ? a : b;
  result = a == b ? tie : result;
  if (modifiers.has(kKeepNan)) {
    result = is_nan(a) ? a : result;
  } else {
    result = is_nan(b) ? a : result;
  }
  return with_gpu_nan(modifiers.has(kXorSign) ? with_sign_of(sign, result) : result, b, a);
}

}  // namespace warpsan::isa
