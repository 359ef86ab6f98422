// PTX ISA, "Floating-Point Instructions": those whose results are fixed to the bit.
#include "isa/floats.h"
#include "isa/form.h"
#include "isa/small_floats.h"

namespace warpsan::isa {
namespace {

template <typename T, typename... Operands>
T finish(Modifiers modifiers, T result, Operands... operands) {
  return clamp_to_unit(modifiers, with_gpu_nan(flush(modifiers, result), operands...));
}

template <typename T>
T sum(Modifiers modifiers, T a, T b) {
  a = flush(modifiers, a);
  b = flush(modifiers, b);
  return modifiers.rounding() == kRn ? a + b : directed_fma(modifiers.rounding(), a, T{1}, b);
}

template <typename T>
T add(Modifiers modifiers, T a, T b) {
  return finish(modifiers, sum(modifiers, a, b), b, a);
}

template <typename T>
T sub(Modifiers modifiers, T a, T b) {
  return finish(modifiers, sum(modifiers, a, -b), b, a);
}

// `scaled(k)` is k times the exact result, rounded. Sums need none of this: a tiny sum is exact.
template <typename T, typename Scaled, typename... Operands>
T finish_scaled(Modifiers modifiers, Scaled scaled, Operands... operands) {
  T result = scaled(T{1});
  if (modifiers.has(kFtz)) result = flush_result(modifiers, result, scaled(T{2}));
  return clamp_to_unit(modifiers, with_gpu_nan(result, operands...));
}

template <typename T>
T mul(Modifiers modifiers, T a, T b) {
  a = flush(modifiers, a);
  b = flush(modifiers, b);
  const u32 rounding = modifiers.rounding();
  const auto scaled = [=](T k) {
    return rounding == kRn ? k * a * b : round_to<T>(rounding, static_cast<Wider<T>>(k * a) * b);
  };
  return finish_scaled<T>(modifiers, scaled, b, a);
}

template <typename T>
T fma(Modifiers modifiers, T a, T b, T c) {
  a = flush(modifiers, a);
  b = flush(modifiers, b);
  c = flush(modifiers, c);
  const u32 rounding = modifiers.rounding();
  const auto scaled = [=](T k) {
    return rounding == kRn ? nearest_fma(k * a, b, k * c) : directed_fma(rounding, k * a, b, k * c);
  };
  return finish_scaled<T>(modifiers, scaled, b, c, a);
}

template <typename T>
T div(Modifiers modifiers, T a, T b) {
  a = flush(modifiers, a);
  b = flush(modifiers, b);
  const u32 rounding = modifiers.rounding();
  const auto scaled = [=](T k) {
    return rounding == kRn ? k * a / b : round_to<T>(rounding, static_cast<Wider<T>>(k * a) / b);
  };
  return finish_scaled<T>(modifiers, scaled, a, b);
}

template <typename T>
T rcp(Modifiers modifiers, T a) {
  return div(modifiers, T{1}, a);
}

template <typename T>
T sqrt(Modifiers modifiers, T a) {
  a = flush(modifiers, a);
  T root = square_root(a);
  if (modifiers.rounding() != kRn)
    root = step(modifiers.rounding(), root, a - static_cast<Wider<T>>(root) * root);
  return with_gpu_nan(root, a);
}

template <typename T>
T abs(Modifiers modifiers, T a) {
  return finish(modifiers, magnitude(a), a);
}

template <typename T>
T neg(Modifiers modifiers, T a) {
  return finish(modifiers, -a, a);
}

template <typename T>
T min(Modifiers modifiers, T a, T b) {
  return extreme<false>(modifiers, flush(modifiers, a), flush(modifiers, b));
}

template <typename T>
T max(Modifiers modifiers, T a, T b) {
  return extreme<true>(modifiers, flush(modifiers, a), flush(modifiers, b));
}

template <bool IsMax>
f32 extreme_of_three(Modifiers modifiers, f32 a, f32 b, f32 c) {
  const auto operand = [=](f32 value) {
    return flush(modifiers, modifiers.has(kAbs) ? magnitude(value) : value);
  };
  return extreme<IsMax>(modifiers, extreme<IsMax>(modifiers, operand(a), operand(b)), operand(c));
}

// PTX ISA, "Mixed Precision Floating-Point Instructions".
template <typename Half>
struct MixedAdd {
  static f32 lane(Modifiers modifiers, Half a, f32 c) { return add(modifiers, widen(a), c); }
};

template <typename Half>
struct MixedSub {
  static f32 lane(Modifiers modifiers, Half a, f32 c) { return sub(modifiers, widen(a), c); }
};

template <typename Half>
struct MixedFma {
  static f32 lane(Modifiers modifiers, Half a, Half b, f32 c) {
    return fma(modifiers, widen(a), widen(b), c);
  }
};

// The ISA counts zero as normal.
template <typename T>
bool testp(Modifiers modifiers, T a) {
  if (is_nan(a)) return modifiers.has(kNotANumber);
  if (magnitude(a) == kInfinity<T>) return modifiers.has(kInfinite);
  return modifiers.has(a != 0 && magnitude(a) < kMinNormal<T> ? kSubnormal : kNormal);
}

// -ftz=true and --use_fast_math put .ftz on every instruction.
constexpr Fast<kPlain, kFtz> kFastWithFtz;

void add_single_forms(FormTable& table) {
  // expf has an fma.rm.
  constexpr Fast<kPlain, kFtz, kRm> kFastFma;
  table.add<add<f32>>("add{.rnd}{.ftz}{.sat}.f32", kFastWithFtz);
  table.add<sub<f32>>("sub{.rnd}{.ftz}{.sat}.f32", kFastWithFtz);
  table.add<mul<f32>>("mul{.rnd}{.ftz}{.sat}.f32", kFastWithFtz);
  table.add<fma<f32>>("fma.rnd{.ftz}{.sat}.f32", kFastFma);
  table.add<fma<f32>>("mad.rnd{.ftz}{.sat}.f32", kFastFma);
  table.add<div<f32>>("div.rnd{.ftz}.f32", kFastWithFtz);
  table.add<rcp<f32>>("rcp.rnd{.ftz}.f32", kFastWithFtz);
  table.add<sqrt<f32>>("sqrt.rnd{.ftz}.f32", kFastWithFtz);
  table.add<abs<f32>>("abs{.ftz}.f32", kFastWithFtz);
  table.add<neg<f32>>("neg{.ftz}.f32", kFastWithFtz);
  table.add<min<f32>>("min{.ftz}{.NaN}.f32", kFastWithFtz);
  table.add<max<f32>>("max{.ftz}{.NaN}.f32", kFastWithFtz);
  table.add<min<f32>>("min{.ftz}{.NaN}.xorsign.abs.f32", kFastWithFtz);
  table.add<max<f32>>("max{.ftz}{.NaN}.xorsign.abs.f32", kFastWithFtz);
  table.add<extreme_of_three<false>>("min{.ftz}{.NaN}{.abs}.f32", kFastWithFtz);
  table.add<extreme_of_three<true>>("max{.ftz}{.NaN}{.abs}.f32", kFastWithFtz);
  table.add<with_sign_of<f32>>("copysign.f32", kFast, Spread::kBitwise);
  table.add<testp<f32>>("testp.class.f32", kRare);

  // The nearest value is within the bounds of these approximations.
  table.add<div<f32>>("div.full{.ftz}.f32", kFastWithFtz);
  table.add<rcp<f32>>("rcp.approx{.ftz}.f32", kFastWithFtz);
  table.add<sqrt<f32>>("sqrt.approx{.ftz}.f32", kFastWithFtz);
}

void add_mixed_precision_forms(FormTable& table) {
  constexpr Types<F16, Bf16> kHalfTypes{{"f16", "bf16"}};
  table.add<MixedAdd>("add{.rnd}{.sat}.f32.type", kHalfTypes, kRare);
  table.add<MixedSub>("sub{.rnd}{.sat}.f32.type", kHalfTypes, kRare);
  table.add<MixedFma>("fma.rnd{.sat}.f32.type", kHalfTypes, kRare);
}

void add_double_forms(FormTable& table) {
  table.add<add<f64>>("add{.rnd}.f64", kFast);
  table.add<sub<f64>>("sub{.rnd}.f64", kFast);
  table.add<mul<f64>>("mul{.rnd}.f64", kFast);
  table.add<fma<f64>>("fma.rnd.f64", kFast);
  table.add<fma<f64>>("mad.rnd.f64", kFast);
  table.add<div<f64>>("div.rnd.f64", kFast);
  table.add<rcp<f64>>("rcp.rnd.f64", kFast);
  table.add<sqrt<f64>>("sqrt.rnd.f64", kFast);
  table.add<abs<f64>>("abs.f64", kFast);
  table.add<neg<f64>>("neg.f64", kFast);
  table.add<min<f64>>("min.f64", kFast);
  table.add<max<f64>>("max.f64", kFast);
  table.add<with_sign_of<f64>>("copysign.f64", kRare, Spread::kBitwise);
  table.add<testp<f64>>("testp.class.f64", kRare);
}

}  // namespace

void add_float_forms(FormTable& table) {
  add_single_forms(table);
  add_mixed_precision_forms(table);
  add_double_forms(table);
}

}  // namespace warpsan::isa
