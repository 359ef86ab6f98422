// How an H100's tensor cores add floating-point products.
//
// A block of products and the accumulator are added at once. The products are exact, and not normalised: the
// exponent of each is the sum of its factors'. All terms are aligned to the largest exponent and truncated,
// added as integers, and rounded once. No step here depends on the host's rounding or flushing.
#pragma once

#include <algorithm>

#include "isa/floats.h"
#include "isa/product.h"

namespace warpsan::isa {

struct FloatFormat {
  u32 exponent_bits = 8;
  u32 fraction_bits = 23;
  u32 ignored_bits = 0;  // below the fraction
  bool has_infinity = true;

  s32 bias() const { return static_cast<s32>(low_bits(exponent_bits - 1)); }
  u32 sign_position() const { return exponent_bits + fraction_bits; }
  u32 infinity() const { return low_bits(exponent_bits) << fraction_bits; }
  u32 nan() const { return low_bits(sign_position()); }
};

// A zero never decides the alignment. An infinity or a NaN always does, even times zero, and so is noticed.
inline constexpr s32 kZeroExponent = -1024;
inline constexpr s32 kSpecialExponent = 4096;
// Of an element that a sparse matrix lacks. It makes no term, even with an infinity.
inline constexpr s32 kAbsentExponent = -8192;

// significand * 2^exponent. The significand is below 2, and that of an infinity is 1.
struct Term {
  f32 significand = 0;
  s32 exponent = 0;
};

inline Term term_of(FloatFormat format, u32 word) {
  const u32 bits = word >> format.ignored_bits;
  const u32 size = bits & format.nan();
  const auto field = static_cast<s32>(std::max(size >> format.fraction_bits, 1U));
  const auto whole = static_cast<s32>(size - ((field - 1) << format.fraction_bits));
  const f32 significand = static_cast<f32>(whole) * power_of_two(-static_cast<s32>(format.fraction_bits));
  s32 exponent = size == 0 ? kZeroExponent : field - format.bias();
  if (size >= (format.has_infinity ? format.infinity() : format.nan())) exponent = kSpecialExponent;
  return {std::bit_cast<f32>(bits_of(significand) | bits >> format.sign_position() << 31), exponent};
}

template <size_t kSize>
struct Terms {
  std::array<f32, kSize> significands;
  std::array<s32, kSize> exponents;

  void assign(FloatFormat format, const u32* words, u32 count) {
    for (u32 i = 0; i < count; ++i) {
      const Term term = term_of(format, words[i]);
      significands[i] = term.significand;
      exponents[i] = term.exponent;
    }
  }
};

struct Accumulation {
  FloatFormat format;
  s32 aligned_bits = 25;  // that a term keeps, below the point of the largest
  u32 cleared_bits = 0;   // at the low end of a result
  bool rounds_to_nearest = false;
};

// Rounds (first + second) * 2^unit. The sum may need 33 bits, but its magnitude does not.
inline u32 rounded_sum(Accumulation accumulation, s32 first, s32 second, s32 unit) {
  const FloatFormat format = accumulation.format;
  const u32 sign = first < -second ? 1 : 0;
  const u32 wrapped = static_cast<u32>(first) + static_cast<u32>(second);
  const u32 size = sign != 0 ? -wrapped : wrapped;
  // With no two neighbouring bits set, the conversion cannot round up to the next power of two.
  const u32 leading = (bits_of(static_cast<f32>((size & ~(size >> 1)) | 1)) >> 23) - 127;
  const u32 normalised = size << (31 - leading);
  const u32 significand = normalised >> 2 | ((normalised & 3) != 0 ? 1 : 0);

  const s32 field = static_cast<s32>(leading) + unit + format.bias();
  const s32 kept_field = std::clamp(field, 1, 2 * format.bias() + 1);
  const u32 dropped = std::min(29 - format.fraction_bits + std::max(kept_field - field, 0), 31U);
  const u32 to_nearest = (~(~0U << dropped) >> 1) + (significand >> dropped & 1);
  const u32 increment = accumulation.rounds_to_nearest ? to_nearest : 0;
  const u32 bits = ((kept_field - 1) << format.fraction_bits) + ((significand + increment) >> dropped);
  const u32 result = std::min(bits, format.infinity()) & ~low_bits(accumulation.cleared_bits);
  return size == 0 || result == 0 ? 0 : result | sign << format.sign_position();
}

// Some columns of a band of A, or part of a column of B.
struct Factors {
  const f32* significands;
  const s32* exponents;
};

// The result for a row that has an infinity or a NaN among its terms.
[[gnu::noinline]] inline u32 special_sum(FloatFormat format, Factors a, Factors b, u32 block, Term c) {
  const auto value = [](f32 significand, s32 exponent) {
    if (exponent != kSpecialExponent) return significand;
    return magnitude(significand) == 1 ? significand * kInfinity<f32> : std::bit_cast<f32>(kNan32);
  };
  f32 sum = value(c.significand, c.exponent);
  for (u32 k = 0; k < block; ++k) {
    if (a.exponents[k * kBandRows] == kAbsentExponent) continue;
    sum += value(a.significands[k * kBandRows], a.exponents[k * kBandRows]) *
           value(b.significands[k], b.exponents[k]);
  }
  return is_nan(sum) ? format.nan() : format.infinity() | bits_of(sum) >> 31 << format.sign_position();
}

// Adds kBlock products to each of a column's accumulators. The loops over rows are the vectorised ones.
template <u32 kBlock>
void add_aligned(Accumulation accumulation, Factors a, Factors b, u32* accumulators) {
  constexpr s32 kLowestAlignment = -133;
  constexpr s32 kNegligible = -64;
  Terms<kBandRows> c;
  c.assign(accumulation.format, accumulators, kBandRows);
  std::array<s32, kBandRows> largest;
  std::array<std::array<s32, kBandRows>, 2> halves;  // either fits in 32 bits
#pragma GCC unroll 1
  for (u32 row = 0; row < kBandRows; ++row) {
    s32 top = std::max(c.exponents[row], kLowestAlignment);
#pragma GCC unroll 32
    for (u32 k = 0; k < kBlock; ++k) top = std::max(top, a.exponents[k * kBandRows + row] + b.exponents[k]);
    const s32 shift = accumulation.aligned_bits - top;
    const auto aligned = [&](f32 significand, s32 exponent) {
      return static_cast<s32>(significand * power_of_two(std::max(exponent + shift, s32{kNegligible})));
    };
    std::array<s32, 2> sums{aligned(c.significands[row], c.exponents[row]), 0};
#pragma GCC unroll 32
    for (u32 k = 0; k < kBlock; ++k) {
      sums[2 * k / kBlock] += aligned(a.significands[k * kBandRows + row] * b.significands[k],
                                      a.exponents[k * kBandRows + row] + b.exponents[k]);
    }
    largest[row] = top;
    halves[0][row] = sums[0];
    halves[1][row] = sums[1];
  }
  s32 overall = 0;
#pragma GCC unroll 1
  for (u32 row = 0; row < kBandRows; ++row) {
    accumulators[row] =
        rounded_sum(accumulation, halves[0][row], halves[1][row], largest[row] - accumulation.aligned_bits);
    overall = std::max(overall, largest[row]);
  }
  for (u32 row = 0; overall >= kSpecialExponent + kZeroExponent && row < kBandRows; ++row) {
    if (largest[row] < kSpecialExponent + kZeroExponent) continue;
    accumulators[row] = special_sum(accumulation.format, {a.significands + row, a.exponents + row}, b, kBlock,
                                    {c.significands[row], c.exponents[row]});
  }
}

}  // namespace warpsan::isa
