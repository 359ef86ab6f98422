// Integer results that need more bits than their operands have.
#pragma once

#include <limits>
#include <utility>

#include "isa/planes.h"

namespace warpsan::isa {

// Clamps to the range of `To`.
template <std::integral To, std::integral From>
constexpr To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  if (std::cmp_less(value, Limits::min())) return Limits::min();
  return std::cmp_greater(value, Limits::max()) ? Limits::max() : static_cast<To>(value);
}

// The upper half of the full product.
template <typename T>
constexpr T high_product(T a, T b) {
  using Wide64 = std::conditional_t<kIsSigned<T>, s64, u64>;
  using Wide128 = std::conditional_t<kIsSigned<T>, __int128_t, __uint128_t>;
  using Wide = std::conditional_t<kBits<T> == 64, Wide128, Wide64>;
  const Wide product = Wide{static_cast<Native<T>>(a)} * static_cast<Native<T>>(b);
  return static_cast<T>(static_cast<Native<T>>(product >> kBits<T>));
}

}  // namespace warpsan::isa
