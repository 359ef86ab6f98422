// The instructions for which the ISA gives only an error bound.
//
// They are computed from series in plain arithmetic, so the results are the same on every host. They are
// closer to the true values than the GPU's, and may differ from those in the last bits.
#include "isa/form.h"
#include "isa/small_floats.h"

namespace warpsan::isa {
namespace {

constexpr f64 kLn2 = 0.6931471805599453;
constexpr f64 kTwoPi = 6.283185307179586;

// 2^x for |x| <= 1/2, by the Taylor series up to the given power.
template <typename T, u32 Degree>
T exp2_near_zero(T x) {
  constexpr auto kCoefficients = [] {
    std::array<T, Degree + 1> coefficients{};
    f64 term = 1;
    for (u32 power = 0; power <= Degree; ++power) {
      coefficients[power] = static_cast<T>(term);
      term *= kLn2 / (power + 1);
    }
    return coefficients;
  }();
  T sum = kCoefficients[Degree];
#pragma GCC unroll 16
  for (u32 i = 1; i <= Degree; ++i) sum = sum * x + kCoefficients[Degree - i];
  return sum;
}

f32 ex2(Modifiers modifiers, f32 a) {
  // Results that vanish are computed as 2^0 and dropped, because underflow is slow on many processors.
  const bool is_in_range = a >= (modifiers.has(kFtz) ? -126.0F : -151.0F);
  const f32 x = is_in_range ? std::min(a, 128.0F) : 0;
  constexpr f32 kRounder = 0x1.8p23F;
  const f32 whole = (x + kRounder) - kRounder;
  const auto exponent = static_cast<s32>(whole);
  // Two factors reach the subnormals and infinity, which one cannot.
  const f32 result = exp2_near_zero<f32, 7>(x - whole) * power_of_two(exponent >> 1) *
                     power_of_two(exponent - (exponent >> 1));
  return is_nan(a) ? std::bit_cast<f32>(kNan32) : is_in_range ? result : 0;
}

f32 lg2(Modifiers modifiers, f32 a) {
  a = flush(modifiers, a);
  // a = 2^exponent * m with m between sqrt(1/2) and sqrt(2), and ln(m) = 2 atanh((m - 1) / (m + 1)).
  constexpr u64 kRootOfHalf = std::bit_cast<u64>(0.7071067811865476);
  const u64 bits = bits_of(f64{a});
  const s32 exponent = static_cast<s32>((bits - kRootOfHalf) >> 32) >> 20;
  const f64 m = std::bit_cast<f64>(bits - (static_cast<u64>(exponent) << 52));
  const f64 t = (m - 1) / (m + 1);
  const f64 square = t * t;
  const f64 series = 1 + square * (1.0 / 3 + square * (1.0 / 5 + square * (1.0 / 7 + square * (1.0 / 9))));
  auto result = static_cast<f32>(exponent + 2 / kLn2 * t * series);
  result = a == kInfinity<f32> ? a : result;
  result = a == 0 ? -kInfinity<f32> : result;
  return a >= 0 ? result : std::bit_cast<f32>(kNan32);
}

// sin(2 pi turns) for |turns| <= 1/4.
f32 sine_of_turns(f64 turns) {
  const f64 x = kTwoPi * turns;
  f64 sum = 1;
#pragma GCC unroll 8
  for (u32 n = 12; n > 0; n -= 2) sum = 1 - sum * (x * x) * (1.0 / (n * (n + 1)));
  return static_cast<f32>(x * sum);
}

// The angle in turns, between -1/2 and 1/2.
f64 reduce(f32 angle) {
  const f64 turns = angle * (1 / kTwoPi);
  return turns - round_to_integral(kRn, turns);
}

// Like the GPU, this flushes a subnormal angle even without .ftz.
f32 sin(f32 a) {
  a = flush({kFtz}, a);
  const f64 turns = reduce(a);
  const f64 size = magnitude(turns);
  const f32 result = sine_of_turns(with_sign_of(turns, std::min(size, 0.5 - size)));
  return a == 0 ? a : with_gpu_nan(result);
}

f32 cos(f32 a) { return with_gpu_nan(sine_of_turns(0.25 - magnitude(reduce(a)))); }

f32 tanh(f32 a) {
  // Below the first bound tanh(a) rounds to a, and above the second to 1.
  const f32 size = magnitude(a);
  const f64 x = (size < 10 ? size : 10) * (2 / kLn2);
  const f64 whole = round_to_integral(kRn, x);
  const f64 growth = exp2_near_zero<f64, 10>(x - whole) * power_of_two(static_cast<s32>(whole));
  const auto result = static_cast<f32>((growth - 1) / (growth + 1));
  return with_gpu_nan(size > 0x1p-12F ? with_sign_of(a, result) : a);
}

f32 rsqrt(Modifiers modifiers, f32 a) { return with_gpu_nan(1 / square_root(flush(modifiers, a))); }

// The ISA defines this as a * (1 / b), so it is zero for a divisor whose reciprocal is subnormal.
f32 div_approx(Modifiers modifiers, f32 a, f32 b) {
  a = flush(modifiers, a);
  b = flush(modifiers, b);
  const f32 result = magnitude(b) > 0x1p126F ? a * flush({kFtz}, 1 / b) : a / b;
  return with_gpu_nan(flush(modifiers, result));
}

f64 rsqrt_double(f64 a) { return with_gpu_nan(1 / square_root(a), a); }

f64 reciprocal(f64 a) { return 1 / a; }

// The .ftz.f64 forms read and write only the upper 32 bits.
template <f64 (*Function)(f64)>
f64 on_upper_word(f64 a) {
  const auto upper_word = [](f64 value) {
    const u64 kept = magnitude(value) < kMinNormal<f64> ? kSignBit<f64> : ~u64{0} << 32;
    return std::bit_cast<f64>(bits_of(value) & kept);
  };
  const f64 result = Function(upper_word(a));
  return is_nan(result) ? std::bit_cast<f64>(u64{kNan32} << 32) : upper_word(result);
}

template <typename T>
T ex2_half(Modifiers modifiers, T a) {
  return narrow<T>({}, ex2(modifiers, widen(a)));
}

template <typename T>
T tanh_half(Modifiers /*modifiers*/, T a) {
  return narrow<T>({}, tanh(widen(a)));
}

}  // namespace

void add_approximate_forms(FormTable& table) {
  constexpr Fast<kPlain, kFtz> kFastWithFtz;
  table.add<ex2>("ex2.approx{.ftz}.f32", kFastWithFtz);
  table.add<lg2>("lg2.approx{.ftz}.f32", kFastWithFtz);
  table.add<sin>("sin.approx{.ftz}.f32", kFast);
  table.add<cos>("cos.approx{.ftz}.f32", kFast);
  table.add<tanh>("tanh.approx.f32", kFast);
  table.add<rsqrt>("rsqrt.approx{.ftz}.f32", kFastWithFtz);
  table.add<div_approx>("div.approx{.ftz}.f32", kFastWithFtz);

  table.add<rsqrt_double>("rsqrt.approx.f64", kRare);
  table.add<on_upper_word<rsqrt_double>>("rsqrt.approx.ftz.f64", kRare);
  table.add<on_upper_word<reciprocal>>("rcp.approx.ftz.f64", kRare);

  table.add<ex2_half<F16>>("ex2.approx.f16", kRare);
  table.add<ex2_half<Bf16>>("ex2.approx.ftz.bf16", kRare);
  table.add<tanh_half<F16>>("tanh.approx.f16", kRare);
  table.add<tanh_half<Bf16>>("tanh.approx.bf16", kRare);
  table.add<OnPairs<ex2_half<F16>>::lane>("ex2.approx.f16x2", kRare);
  table.add<OnPairs<ex2_half<Bf16>>::lane>("ex2.approx.ftz.bf16x2", kRare);
  table.add<OnPairs<tanh_half<F16>>::lane>("tanh.approx.f16x2", kRare);
  table.add<OnPairs<tanh_half<Bf16>>::lane>("tanh.approx.bf16x2", kRare);
}

}  // namespace warpsan::isa
