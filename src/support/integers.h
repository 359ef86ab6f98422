// Short names for the fixed-width integers, spelled as in PTX.
#pragma once

#include <cstddef>
#include <cstdint>

namespace warpsan {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

template <typename T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename T>
constexpr T align_up(T value, T alignment) {
  return divide_up(value, alignment) * alignment;
}

// A mask of the `count` lowest bits, for a count from 0 to 32.
constexpr u32 low_bits(u32 count) { return static_cast<u32>((u64{1} << count) - 1); }

}  // namespace warpsan
