// PTX ISA, "cvt" and "cvt.pack".
#include "isa/form.h"
#include "isa/scale_factors.h"
#include "isa/small_floats.h"
#include "isa/wide.h"

namespace warpsan::isa {
namespace {

template <typename To, typename From>
struct Resize {
  static To lane(From a) { return static_cast<To>(a); }
};

template <typename To, typename From>
struct Saturate {
  static To lane(From a) { return saturate<To>(a); }
};

// The value of a floating-point source, as an f32 or an f64. Here .ftz applies to f32 alone.
template <typename From>
auto value_of(Modifiers modifiers, From a) {
  if constexpr (Small<From>) {
    return widen(a);
  } else {
    return flush(modifiers, a);
  }
}

// Rounds once, from a type that holds the value exactly.
template <typename To, typename Exact>
To round_once(Modifiers modifiers, Exact value) {
  if constexpr (Small<To>) {
    return narrow<To>(modifiers, clamp_to_unit(modifiers, round_to<f32>(kToOdd, value)));
  } else {
    To result = round_to<To>(modifiers.rounding(), value);
    if (modifiers.has(kFtz)) {
      result = flush_result(modifiers, result, round_to<To>(modifiers.rounding(), 2 * value));
    }
    return clamp_to_unit(modifiers, result);
  }
}

template <typename To, typename From>
struct IntegerToFloat {
  static To lane(Modifiers modifiers, From a) {
    if constexpr (std::floating_point<To>) {
      if (modifiers.rounding() == kRn) return clamp_to_unit(modifiers, static_cast<To>(a));
    }
    using Exact = std::conditional_t<kBits<From> == 64, f128, f64>;
    return round_once<To>(modifiers, static_cast<Exact>(a));
  }
};

// Always saturates. NaN gives zero, or the top bit alone if either type has 64 bits.
template <typename To, typename From>
struct FloatToInteger {
  static To lane(Modifiers modifiers, From a) {
    const auto value = round_to_integral(modifiers.rounding(), value_of(modifiers, a));
    using Float = std::remove_const_t<decltype(value)>;
    using Limits = std::numeric_limits<To>;
    constexpr auto kLowest = static_cast<Float>(Limits::min());
    constexpr Float kTooLarge = static_cast<Float>(u64{1} << (Limits::digits - 1)) * 2;
    constexpr bool kIsLong = kBits<To> == 64 || std::same_as<From, f64>;
    constexpr auto kFromNan = static_cast<To>(kIsLong ? u64{1} << (kBits<To> - 1) : 0);

    const Float above_lowest = value > kLowest ? value : kLowest;
    const auto result = static_cast<To>(value < kTooLarge ? above_lowest : 0);
    return is_nan(value) ? kFromNan : value < kTooLarge ? result : Limits::max();
  }
};

// A NaN from double precision is quieted, and keeps its sign and as much of its payload as fits.
template <typename To>
To nan_from_double(f64 nan) {
  const u64 bits = bits_of(quieted(nan));
  if constexpr (Small<To>) {
    const auto payload = static_cast<u32>(bits >> (52 - To::kFractionBits)) & low_bits(To::kFractionBits);
    return {(is_negative(nan) ? To::kSign : 0) | (To::kLargest + 1) | payload};
  } else {
    return static_cast<To>(std::bit_cast<f64>(bits));
  }
}

template <typename To, typename From>
struct FloatToFloat {
  static To lane(Modifiers modifiers, From a) {
    // On the way to f16 the GPU ignores .ftz, which shows when it rounds away from zero.
    auto value = value_of(std::same_as<To, F16> ? Modifiers{} : modifiers, a);
    // A conversion with nothing to do only moves bits, so even a signalling NaN survives it.
    if constexpr (std::same_as<To, decltype(value)> && !std::same_as<From, F16>) {
      if (modifiers.bits == kPlain) return value;
    }
    if (modifiers.has(kIntegral)) value = round_to_integral(modifiers.rounding(), value);
    if constexpr (std::same_as<From, f64>) {
      const To result = round_once<To>(modifiers, value);
      return is_nan(a) && !modifiers.has(kSat) ? nan_from_double<To>(a) : result;
    } else {
      const bool keeps_payload = std::same_as<To, f64> && !modifiers.has(kFtz);
      return round_once<To>(modifiers, keeps_payload ? value : with_gpu_nan(value));
    }
  }
};

// The first source goes into the upper half.
template <typename To>
Pair<To> pack_floats(Modifiers modifiers, f32 a, f32 b) {
  return Pair<To>::of(narrow<To>(modifiers, b), narrow<To>(modifiers, a));
}

template <typename To, typename From>
To reformat(Modifiers modifiers, From a) {
  return narrow<To>(modifiers, widen(a));
}

Pair<Ue8m0> pack_scales(Modifiers modifiers, f32 a, f32 b) {
  return Pair<Ue8m0>::of(narrow_scale(modifiers, b), narrow_scale(modifiers, a));
}

Ue8m0 to_scale(Modifiers modifiers, Bf16 a) { return narrow_scale(modifiers, widen(a)); }
Bf16 from_scale(Modifiers modifiers, Ue8m0 a) { return narrow<Bf16>(modifiers, widen(a)); }

// .rs: the random bits are added to the highest of those that are dropped, and a carry rounds away from zero.
template <typename To>
To round_at_random(Modifiers modifiers, f32 a, u32 random) {
  constexpr u32 kRandomBits = 23 - To::kFractionBits;
  const u32 exponent = std::max(bits_of(magnitude(a)) >> 23, 1U);
  const u32 significand = bits_of(magnitude(a)) - ((exponent - 1) << 23);
  const u32 below_normal = std::min(std::max(exponent, To::kRebias + 1) - exponent, 31U);
  const u32 dropped = significand >> below_normal & low_bits(kRandomBits);
  const bool carries = dropped + (random & low_bits(kRandomBits)) > low_bits(kRandomBits);
  const bool is_outward = carries || exponent > To::kRebias + (To::kLargest >> To::kFractionBits);
  return narrow<To>({modifiers.bits | (!is_outward ? kRz : is_negative(a) ? kRm : kRp)}, a);
}

template <typename To>
Pair<To> pack_at_random(Modifiers modifiers, f32 a, f32 b, u32 random) {
  return Pair<To>::of(round_at_random<To>(modifiers, b, random),
                      round_at_random<To>(modifiers, a, random >> 16));
}

u32 to_tf32(Modifiers modifiers, f32 a) { return narrow<Tf32>(modifiers, a).bits << (32 - Tf32::kWidth); }

// The GPU does this one in integers. It cuts a NaN short, which can leave infinity, and .satfinite takes one
// step down from whatever is not finite.
u32 to_tf32_away(Modifiers modifiers, f32 a) {
  constexpr u32 kStep = 1U << (32 - Tf32::kWidth);
  const auto is_finite = [](u32 bits) { return (bits & ~kSignBit<f32>) < bits_of(kInfinity<f32>); };
  const u32 rounded = (bits_of(a) + (is_finite(bits_of(a)) ? kStep / 2 : 0)) & ~(kStep - 1);
  return modifiers.has(kSatFinite) && !is_finite(rounded) ? rounded - kStep : rounded;
}

// Saturates a and b to `Width` bits each, and shifts them into c from below.
template <u32 Width, bool IsSigned>
u32 pack_integers(s32 a, s32 b, u32 c) {
  constexpr s32 kLowest = IsSigned ? -(1 << (Width - 1)) : 0;
  constexpr s32 kHighest = kLowest + (1 << Width) - 1;
  const auto field = [](s32 value) {
    return static_cast<u32>(std::min(std::max(value, s32{kLowest}), s32{kHighest})) & low_bits(Width);
  };
  return (c << Width | field(a)) << Width | field(b);
}

template <bool IsSigned>
u32 pack_shorts(s32 a, s32 b) {
  return pack_integers<16, IsSigned>(a, b, 0);
}

constexpr Types<u8, s8, u16, s16, u32, s32, u64, s64> kAllIntegers{
    {"u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"}};
constexpr Types<F16, Bf16, f32, f64> kAllFloats{{"f16", "bf16", "f32", "f64"}};
constexpr Types<F16, Bf16> kHalves{{"f16", "bf16"}};
constexpr Types<f32> kF32{{"f32"}};
constexpr Types<f64> kF64{{"f64"}};
constexpr Types<f32, f64> kFloats{{"f32", "f64"}};

void add_integer_conversions(FormTable& table) {
  // Once its upper bits are cut off, the sign of a source makes no difference.
  constexpr Types<u8, s8, u16, s16> kNarrow{{"u8", "s8", "u16", "s16"}};
  constexpr Types<u32, s32, U64, S64> kWide{{"u32", "s32", "u64", "s64"}};
  constexpr Types<u8, s8, u16, s16, u32, s32, U64> kSources{
      {"u8", "s8", "u16", "s16", "u32", "s32", "u64|s64"}};
  constexpr Types<u32, U64> kWideSources{{"u32|s32", "u64|s64"}};
  table.add<Resize>("cvt.type.type", kWide, kSources, kFast, Spread::kBitwise);
  table.add<Resize>("cvt.type.type", kNarrow, kWideSources, kFast, Spread::kBitwise);
  table.add<Resize>("cvt.type.type", kNarrow, kNarrow, kRare, Spread::kBitwise);
  table.add<Saturate>("cvt.sat.type.type", kAllIntegers, kAllIntegers, kRare);

  table.add<pack_shorts<false>>("cvt.pack.sat.u16.s32", kRare);
  table.add<pack_shorts<true>>("cvt.pack.sat.s16.s32", kRare);
  table.add<pack_integers<8, false>>("cvt.pack.sat.u8.s32.b32", kRare);
  table.add<pack_integers<8, true>>("cvt.pack.sat.s8.s32.b32", kRare);
  table.add<pack_integers<4, false>>("cvt.pack.sat.u4.s32.b32", kRare);
  table.add<pack_integers<4, true>>("cvt.pack.sat.s4.s32.b32", kRare);
  table.add<pack_integers<2, false>>("cvt.pack.sat.u2.s32.b32", kRare);
  table.add<pack_integers<2, true>>("cvt.pack.sat.s2.s32.b32", kRare);
}

// The common pairs of types come first, and the forms for all pairs catch the rest.
void add_mixed_conversions(FormTable& table) {
  constexpr std::string_view kToFloat = "cvt.rnd{.ftz}{.sat}.type.type";
  table.add<IntegerToFloat>(kToFloat, kFloats, kWordTypes, kFast);
  table.add<IntegerToFloat>(kToFloat, kAllFloats, kAllIntegers, kRare);

  constexpr std::string_view kToInteger = "cvt.irnd{.ftz}{.sat}.type.type";
  table.add<FloatToInteger>(kToInteger, kWordTypes, kFloats, Fast<kRz | kIntegral, kRn | kIntegral>{});
  table.add<FloatToInteger>(kToInteger, kAllIntegers, kAllFloats, kRare);
}

void add_float_conversions(FormTable& table) {
  constexpr std::string_view kAnyRounding = "cvt{.rn|rz|rm|rp|rni|rzi|rmi|rpi}{.ftz}{.sat}.type.type";
  constexpr Fast<kSat, kRn | kIntegral, kRz | kIntegral, kRm | kIntegral, kRp | kIntegral> kFastSingle;
  table.add<FloatToFloat>("cvt{.irnd}{.ftz}{.sat}.type.type", kF32, kF32, kFastSingle);
  table.add<FloatToFloat>("cvt{.ftz}{.sat}.type.type", kF32, kHalves, kFast);
  table.add<FloatToFloat>("cvt{.ftz}{.sat}.type.type", kF64, kF32, kFast);
  table.add<FloatToFloat>("cvt.rnd{.ftz}{.sat}.type.type", kF32, kF64, kFast);
  table.add<FloatToFloat>("cvt.rnd{.ftz}{.sat}.type.type", kHalves, kF32, kFast);
  table.add<FloatToFloat>("cvt.rn|rz{.relu}{.satfinite}.type.type", kHalves, kF32, kFast);
  table.add<FloatToFloat>(kAnyRounding, kAllFloats, kAllFloats, kRare);

  table.add<pack_floats<F16>>("cvt.rn|rz{.relu}{.satfinite}.f16x2.f32", kFast);
  table.add<pack_floats<Bf16>>("cvt.rn|rz{.relu}{.satfinite}.bf16x2.f32", kFast);
  table.add<to_tf32_away>("cvt.rna{.satfinite}.tf32.f32", kRare);
  table.add<to_tf32>("cvt.rn|rz{.relu}{.satfinite}.tf32.f32", kRare);
  table.add<pack_at_random<F16>>("cvt.rs{.relu}{.satfinite}.f16x2.f32", kRare);
  table.add<pack_at_random<Bf16>>("cvt.rs{.relu}{.satfinite}.bf16x2.f32", kRare);
}

template <typename To>
struct PackFloats {
  static Pair<To> lane(Modifiers modifiers, f32 a, f32 b) { return pack_floats<To>(modifiers, a, b); }
};

template <typename To, typename From>
struct ReformatPair : OnPairs<reformat<To, From>> {};

// The formats of 8 bits and fewer, which come only in pairs.
void add_narrow_conversions(FormTable& table) {
  constexpr Types<E4m3, E5m2, E3m2, E2m3, E2m1> kNarrow{{"e4m3x2", "e5m2x2", "e3m2x2", "e2m3x2", "e2m1x2"}};
  constexpr Types<F16, Bf16> kHalfPairs{{"f16x2", "bf16x2"}};
  table.add<PackFloats>("cvt.rn.satfinite{.relu}.type.f32", kNarrow, kRare);
  table.add<ReformatPair>("cvt.rn.satfinite{.relu}.type.type", kNarrow, kHalfPairs, kRare);
  table.add<ReformatPair>("cvt.rn{.relu}.type.type", kHalfPairs, kNarrow, kRare);

  table.add<pack_scales>("cvt.rz|rp{.satfinite}.ue8m0x2.f32", kRare);
  table.add<OnPairs<to_scale>::lane>("cvt.rz|rp{.satfinite}.ue8m0x2.bf16x2", kRare);
  table.add<OnPairs<from_scale>::lane>("cvt.rn.bf16x2.ue8m0x2", kRare);
}

}  // namespace

void add_conversion_forms(FormTable& table) {
  add_integer_conversions(table);
  add_mixed_conversions(table);
  add_float_conversions(table);
  add_narrow_conversions(table);
}

}  // namespace warpsan::isa
