// 64-bit integers as two 32-bit halves, the way registers hold them.
//
// Arithmetic on the halves vectorises with no shuffles, where joining them into a u64 and splitting the
// result would cost more than the operation.
#pragma once

#include <concepts>
#include <type_traits>

#include "support/integers.h"

namespace warpsan::isa {

template <typename Whole>
struct Planes {
  using High = std::conditional_t<std::is_signed_v<Whole>, s32, u32>;

  u32 low = 0;
  u32 high = 0;

  constexpr Planes() = default;
  constexpr Planes(u32 low_half, u32 high_half) : low(low_half), high(high_half) {}

  template <typename Other>
  explicit constexpr Planes(Planes<Other> other) : low(other.low), high(other.high) {}

  template <std::integral T>
  explicit constexpr Planes(T value) : low(static_cast<u32>(value)) {
    if constexpr (sizeof(T) == sizeof(u64)) {
      high = static_cast<u32>(value >> 32);
    } else if constexpr (std::is_signed_v<T>) {
      high = static_cast<u32>(s32{value} >> 31);
    }
  }

  template <std::integral T>
  explicit constexpr operator T() const {
    if constexpr (sizeof(T) == sizeof(u64)) return static_cast<T>(u64{high} << 32 | low);
    return static_cast<T>(low);
  }

  friend constexpr Planes operator~(Planes a) { return {~a.low, ~a.high}; }
  friend constexpr Planes operator&(Planes a, Planes b) { return {a.low & b.low, a.high & b.high}; }
  friend constexpr Planes operator|(Planes a, Planes b) { return {a.low | b.low, a.high | b.high}; }
  friend constexpr Planes operator^(Planes a, Planes b) { return {a.low ^ b.low, a.high ^ b.high}; }

  friend constexpr Planes operator+(Planes a, Planes b) {
    const u32 sum = a.low + b.low;
    return {sum, a.high + b.high + (sum < a.low ? 1 : 0)};
  }
  friend constexpr Planes operator-(Planes a, Planes b) {
    return {a.low - b.low, a.high - b.high - (a.low < b.low ? 1 : 0)};
  }
  friend constexpr Planes operator*(Planes a, Planes b) {
    const auto carried = static_cast<u32>(u64{a.low} * b.low >> 32);
    return {a.low * b.low, carried + a.low * b.high + a.high * b.low};
  }

  // Both shifts take a count below 64.
  friend constexpr Planes operator<<(Planes a, u32 count) {
    const u32 within = count & 31;
    const u32 lower = a.low << within;
    const u32 upper = a.high << within | a.low >> 1 >> (31 - within);
    return {count < 32 ? lower : 0, count < 32 ? upper : lower};
  }
  friend constexpr Planes operator>>(Planes a, u32 count) {
    const u32 within = count & 31;
    const auto fill = static_cast<u32>(static_cast<High>(a.high) >> 31 >> 1);
    const auto upper = static_cast<u32>(static_cast<High>(a.high) >> within);
    const u32 lower = a.low >> within | a.high << 1 << (31 - within);
    return {count < 32 ? lower : upper, count < 32 ? upper : fill};
  }

  friend constexpr bool operator==(Planes a, Planes b) { return ((a.low ^ b.low) | (a.high ^ b.high)) == 0; }
  friend constexpr bool operator<(Planes a, Planes b) {
    const u32 by_low = a.low < b.low ? 1 : 0;
    const u32 by_high = static_cast<High>(a.high) < static_cast<High>(b.high) ? 1 : 0;
    return (a.high == b.high ? by_low : by_high) != 0;
  }
  friend constexpr bool operator>(Planes a, Planes b) { return b < a; }
  friend constexpr bool operator<=(Planes a, Planes b) { return !(b < a); }
  friend constexpr bool operator>=(Planes a, Planes b) { return !(a < b); }
};

using U64 = Planes<u64>;
using S64 = Planes<s64>;

template <typename T>
inline constexpr u32 kBits = sizeof(T) * 8;

template <typename T>
inline constexpr bool kIsSigned = (std::integral<T> && std::is_signed_v<T>) || std::same_as<T, S64>;

// The type in which arithmetic on T wraps round, with no promotion to int.
template <typename T>
using Modular = std::conditional_t<kBits<T> == 64, U64, u32>;

// The built-in type with the values of T.
template <typename T>
using Native =
    std::conditional_t<std::same_as<T, U64>, u64, std::conditional_t<std::same_as<T, S64>, s64, T>>;

}  // namespace warpsan::isa
