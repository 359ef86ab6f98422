// D = A B + D for 16 rows, as `tcgen05.mma` does it.
//
// No hardware has been recorded for this. Sums are exact where they fit. Otherwise they are rounded as an
// H100 rounds those of halves (aligned_sum.h), for every type, so their last bits may differ from a device's.
#pragma once

#include <span>
#include <vector>

#include "isa/floats.h"
#include "support/vector_target.h"

namespace warpsan::isa {

enum class FactorType : u8 { kF16, kBf16, kTf32, kE4m3, kE5m2, kE2m3, kE3m2, kE2m1, kU8, kS8 };
enum class SumType : u8 { kF16, kF32, kS32 };
enum class ScaleType : u8 { kUe8m0, kUe4m3 };

constexpr u32 bits_in(FactorType type) {
  switch (type) {
    case FactorType::kTf32:
      return 32;
    case FactorType::kF16:
    case FactorType::kBf16:
      return 16;
    case FactorType::kE2m3:
    case FactorType::kE3m2:
      return 6;
    case FactorType::kE2m1:
      return 4;
    default:
      return 8;
  }
}

// The elements of A or B, taken apart for multiplying. In a band of A the columns follow each other, as they
// do in B.
struct DecodedFactor {
  std::vector<f32> significands;
  std::vector<s32> exponents;
  std::vector<s32> integers;  // in place of those two

  void assign(FactorType type, std::span<const u32> elements, bool negates, VectorTarget target);
  // `scales` has one for each element.
  void scale(ScaleType type, std::span<const u8> scales, VectorTarget target);
};

struct BandProduct {
  SumType sum = SumType::kF32;
  u32 depth = 0;
  u32 block = 0;      // terms that are added at once: 8, 16 or 32
  u32 sum_shift = 0;  // D is first divided by this power of two
  bool saturates = false;
};

// `sums` has columns of 16 words, for those of B from `first_column` on. The target makes no difference to
// them.
void multiply_band(const BandProduct& product, const DecodedFactor& a, const DecodedFactor& b,
                   u32 first_column, std::span<u32> sums, VectorTarget target);

}  // namespace warpsan::isa
