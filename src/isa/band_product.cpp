#include "isa/band_product.h"

#include "isa/aligned_sum.h"
#include "isa/scale_factors.h"

namespace warpsan::isa {
namespace {

constexpr FloatFormat kSingleFormat{};
constexpr FloatFormat kHalfFormat{5, 10};

Term term_of_single(f32 value) { return term_of(kSingleFormat, bits_of(value)); }

struct DecodeTerms {
  template <typename Decode>
  static void each(DecodedFactor& factor, std::span<const u32> elements, f32 sign, const Decode& decode) {
    f32* const significands = factor.significands.data();
    s32* const exponents = factor.exponents.data();
    for (size_t i = 0; i < elements.size(); ++i) {
      const Term term = decode(elements[i]);
      significands[i] = sign * term.significand;
      exponents[i] = term.exponent;
    }
  }

  template <typename Narrow>
  static void widened(DecodedFactor& factor, std::span<const u32> elements, f32 sign) {
    each(factor, elements, sign, [](u32 bits) { return term_of_single(widen(Narrow{bits})); });
  }

  template <VectorTarget>
  static void run(DecodedFactor& factor, FactorType type, std::span<const u32> elements, f32 sign) {
    if (type == FactorType::kE4m3) return widened<E4m3>(factor, elements, sign);
    if (type == FactorType::kE5m2) return widened<E5m2>(factor, elements, sign);
    if (type == FactorType::kE2m3) return widened<E2m3>(factor, elements, sign);
    if (type == FactorType::kE3m2) return widened<E3m2>(factor, elements, sign);
    if (type == FactorType::kE2m1) return widened<E2m1>(factor, elements, sign);
    FloatFormat format = kHalfFormat;
    if (type == FactorType::kBf16) format = {8, 7};
    if (type == FactorType::kTf32) format = {8, 10, 13};
    each(factor, elements, sign, [format](u32 bits) { return term_of(format, bits); });
  }
};

Term term_of_scale(ScaleType type, u32 bits) {
  if (type == ScaleType::kUe4m3) return term_of_single(widen(Ue4m3{bits}));
  return bits == Ue8m0::kNan ? term_of(kSingleFormat, kNan32) : Term{1, static_cast<s32>(bits) - 127};
}

// It is exact, since the two have few bits and their exponents are kept apart.
Term scaled(Term element, Term scale) {
  if (scale.exponent == kSpecialExponent) return scale;
  if (element.exponent == kSpecialExponent || element.exponent == kZeroExponent) return element;
  if (scale.exponent == kZeroExponent) return scale;
  const f32 significand = element.significand * scale.significand;
  const bool carries = magnitude(significand) >= 2;
  return {carries ? significand / 2 : significand, element.exponent + scale.exponent + (carries ? 1 : 0)};
}

struct ScaleTerms {
  template <VectorTarget>
  static void run(DecodedFactor& factor, ScaleType type, std::span<const u8> scales) {
    f32* const significands = factor.significands.data();
    s32* const exponents = factor.exponents.data();
    for (size_t i = 0; i < scales.size(); ++i) {
      const Term term = scaled({significands[i], exponents[i]}, term_of_scale(type, scales[i]));
      significands[i] = term.significand;
      exponents[i] = term.exponent;
    }
  }
};

using BandSignature = void(const BandProduct&, const DecodedFactor&, const DecodedFactor&, u32,
                           std::span<u32>);

template <u32 kBlock>
struct FloatBand {
  template <VectorTarget>
  static void run(const BandProduct& product, const DecodedFactor& a, const DecodedFactor& b,
                  u32 first_column, std::span<u32> sums) {
    const bool is_half = product.sum == SumType::kF16;
    const Accumulation accumulation{.format = is_half ? kHalfFormat : kSingleFormat,
                                    .rounds_to_nearest = is_half};
    for (size_t column = 0; column < sums.size() / kBandRows; ++column) {
      const size_t in_b = (first_column + column) * product.depth;
      for (size_t k = 0; k < product.depth; k += kBlock) {
        add_aligned<kBlock>(accumulation, {&a.significands[k * kBandRows], &a.exponents[k * kBandRows]},
                            {&b.significands[in_b + k], &b.exponents[in_b + k]}, &sums[column * kBandRows]);
      }
    }
  }
};

struct IntegerBand {
  template <VectorTarget>
  static void run(const BandProduct& product, const DecodedFactor& a, const DecodedFactor& b,
                  u32 first_column, std::span<u32> sums) {
    constexpr s64 kLargest = std::numeric_limits<s32>::max();
    for (size_t column = 0; column < sums.size() / kBandRows; ++column) {
      std::array<s32, kBandRows> products{};
      for (size_t k = 0; k < product.depth; ++k) {
        const s32 factor = b.integers[(first_column + column) * product.depth + k];
        for (size_t row = 0; row < kBandRows; ++row)
          products[row] += a.integers[k * kBandRows + row] * factor;
      }
      for (size_t row = 0; row < kBandRows; ++row) {
        u32& sum = sums[column * kBandRows + row];
        const s64 total = s64{products[row]} + static_cast<s32>(sum);
        sum = product.saturates ? std::clamp(total, -kLargest - 1, s64{kLargest}) : total;
      }
    }
  }
};

void shift_sums(const BandProduct& product, std::span<u32> sums) {
  const f32 factor = power_of_two(-static_cast<s32>(product.sum_shift));
  for (u32& sum : sums) {
    sum = product.sum == SumType::kF16 ? narrow<F16>({}, widen(F16{sum}) * factor).bits
                                       : bits_of(std::bit_cast<f32>(sum) * factor);
  }
}

}  // namespace

void DecodedFactor::assign(FactorType type, std::span<const u32> elements, bool negates,
                           VectorTarget target) {
  if (type == FactorType::kU8 || type == FactorType::kS8) {
    const s32 sign = type == FactorType::kS8 ? 0x80 : 0;
    integers.resize(elements.size());
    std::ranges::transform(elements, integers.begin(),
                           [sign](u32 bits) { return (static_cast<s32>(bits) ^ sign) - sign; });
    return;
  }
  significands.resize(elements.size());
  exponents.resize(elements.size());
  using Signature = void(DecodedFactor&, FactorType, std::span<const u32>, f32);
  Vectorised<DecodeTerms, Signature>::pick(target)(*this, type, elements, negates ? -1 : 1);
}

void DecodedFactor::scale(ScaleType type, std::span<const u8> scales, VectorTarget target) {
  Vectorised<ScaleTerms, void(DecodedFactor&, ScaleType, std::span<const u8>)>::pick(target)(*this, type,
                                                                                             scales);
}

void multiply_band(const BandProduct& product, const DecodedFactor& a, const DecodedFactor& b,
                   u32 first_column, std::span<u32> sums, VectorTarget target) {
  if (product.sum == SumType::kS32)
    return Vectorised<IntegerBand, BandSignature>::pick(target)(product, a, b, first_column, sums);
  if (product.sum == SumType::kF16) {
    for (u32& sum : sums) sum &= low_bits(16);
  }
  if (product.sum_shift != 0) shift_sums(product, sums);
  constexpr std::array kByBlock{Vectorised<FloatBand<8>, BandSignature>::pick,
                                Vectorised<FloatBand<16>, BandSignature>::pick,
                                Vectorised<FloatBand<32>, BandSignature>::pick};
  kByBlock.at(std::countr_zero(product.block / 8))(target)(product, a, b, first_column, sums);
}

}  // namespace warpsan::isa
