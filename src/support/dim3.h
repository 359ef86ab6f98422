#pragma once

#include "support/integers.h"

namespace warpsan {

// The size of a grid or a block, or a position in one.
struct Dim3 {
  u32 x = 1;
  u32 y = 1;
  u32 z = 1;

  constexpr u64 volume() const { return u64{x} * y * z; }
  // The position with this linear index; x varies fastest.
  constexpr Dim3 position_of(u64 index) const {
    return {static_cast<u32>(index % x), static_cast<u32>(index / x % y), static_cast<u32>(index / x / y)};
  }
  constexpr bool operator==(const Dim3&) const = default;
};

}  // namespace warpsan
