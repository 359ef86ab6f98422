// Arithmetic and conversions, beside the host's own and those that CUDA's headers do in software.
// cuda_fp4.h has such parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <cuda_bf16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cfenv>
#include <cmath>

#include "../async/device.cuh"

constexpr u32 kCases = 1 << 15;
constexpr u32 kThreads = 256;
constexpr u32 kNan = 0x7fffffff;

// A kernel in which `text` makes %0 from %1, %2 and %3. Their low bits are in `byte`, `half` and `other`.
#define INSTRUCTION(name, text)                                                       \
  __global__ void name(const u32* in, u32* out) {                                     \
    const u32 i = blockIdx.x * kThreads + threadIdx.x;                                \
    asm("{ .reg .b8 byte; .reg .b16 half, other; .reg .b32 spare; .reg .b64 x, y, z;" \
        "cvt.u8.u32 byte, %1; cvt.u16.u32 half, %1; cvt.u16.u32 other, %2;"           \
        "mov.b64 x, {%1, %2}; mov.b64 y, {%2, %3}; mov.b64 z, {%3, %1};" text "; }"   \
        : "=r"(out[i])                                                                \
        : "r"(in[3 * i]), "r"(in[3 * i + 1]), "r"(in[3 * i + 2]));                    \
  }
#define FROM_BYTE "; cvt.u32.u8 %0, byte"
#define FROM_HALF "; cvt.u32.u16 %0, half"
#define LOW_OF_X "; mov.b64 {%0, spare}, x"
#define HIGH_OF_X "; mov.b64 {spare, %0}, x"

static float as_float(u32 bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

static u32 as_bits(float value) {
  u32 bits;
  std::memcpy(&bits, &value, sizeof bits);
  return std::isnan(value) ? kNan : bits;
}

static float from_half(u32 bits) { return __half2float(__half_raw{u16(bits)}); }
static u32 as_bits(__half2_raw pair) { return u32{pair.y} << 16 | pair.x; }

// Every exponent, with fractions of a few bits for the ties, and with zeros, infinities and NaNs.
static Words any_floats() {
  Words words = noise<u32>(3 * kCases);
  for (u32 i = 0; i < words.size(); ++i) {
    constexpr u32 kKept[] = {~0u, 0xfff80000, 0xff800000, 0xffff0001};
    const u64 luck = scrambled(i + 1'000'000);
    words[i] &= kKept[luck % 4];
    if (luck / 4 % 2 == 0) words[i] = (words[i] & 0x87ffffff) + (119 << 23);
  }
  return words;
}

template <typename Reference>
static void expect_like(void (*kernel)(const u32*, u32*), Reference reference,
                        const Words& in = any_floats()) {
  Words expected(kCases);
  for (u32 i = 0; i < kCases; ++i) expected[i] = reference(in[3 * i], in[3 * i + 1], in[3 * i + 2]);
  const DeviceArray<u32> operands(in), results(kCases);
  kernel<<<kCases / kThreads, kThreads>>>(operands, results);
  EXPECT(results.holds(expected));
}

static float2 upper_first(u32 a, u32 b) { return {as_float(b), as_float(a)}; }

INSTRUCTION(to_e2m1, "cvt.rn.satfinite.e2m1x2.f32 byte, %1, %2" FROM_BYTE)
INSTRUCTION(to_e2m1_relu, "cvt.rn.satfinite.relu.e2m1x2.f32 byte, %1, %2" FROM_BYTE)
INSTRUCTION(to_e2m3, "cvt.rn.satfinite.e2m3x2.f32 half, %1, %2" FROM_HALF)
INSTRUCTION(to_e3m2, "cvt.rn.satfinite.e3m2x2.f32 half, %1, %2" FROM_HALF)
INSTRUCTION(from_e2m1, "cvt.rn.f16x2.e2m1x2 %0, byte")
INSTRUCTION(from_e2m3, "and.b16 half, half, 0x3f3f; cvt.rn.f16x2.e2m3x2 %0, half")
INSTRUCTION(from_e3m2, "and.b16 half, half, 0x3f3f; cvt.rn.f16x2.e3m2x2 %0, half")

static void narrow_floats() {
  const auto fp4 = [](u32 a, u32 b, u32) {
    return __nv_cvt_float2_to_fp4x2(upper_first(a, b), __NV_E2M1, cudaRoundNearest);
  };
  const auto relu = [](u32 bits) { return bits >> 31 != 0 && !std::isnan(as_float(bits)) ? 0 : bits; };
  expect_like(to_e2m1, fp4);
  expect_like(to_e2m1_relu, [&](u32 a, u32 b, u32) { return fp4(relu(a), relu(b), 0); });
  expect_like(from_e2m1, [](u32 a, u32, u32) { return as_bits(__nv_cvt_fp4x2_to_halfraw2(a, __NV_E2M1)); });
  for (const __nv_fp6_interpretation_t type : {__NV_E2M3, __NV_E3M2}) {
    expect_like(type == __NV_E2M3 ? to_e2m3 : to_e3m2, [&](u32 a, u32 b, u32) {
      return __nv_cvt_float2_to_fp6x2(upper_first(a, b), type, cudaRoundNearest);
    });
    expect_like(type == __NV_E2M3 ? from_e2m3 : from_e3m2,
                [&](u32 a, u32, u32) { return as_bits(__nv_cvt_fp6x2_to_halfraw2(a & 0x3f3f, type)); });
  }
}

INSTRUCTION(to_scale_down, "cvt.rz.ue8m0x2.f32 half, %1, %2" FROM_HALF)
INSTRUCTION(to_scale_up, "cvt.rp.ue8m0x2.f32 half, %1, %2" FROM_HALF)
INSTRUCTION(to_finite_scale_down, "cvt.rz.satfinite.ue8m0x2.f32 half, %1, %2" FROM_HALF)
INSTRUCTION(to_finite_scale_up, "cvt.rp.satfinite.ue8m0x2.f32 half, %1, %2" FROM_HALF)
INSTRUCTION(halves_to_scale, "cvt.rp.satfinite.ue8m0x2.bf16x2 half, %1" FROM_HALF)
INSTRUCTION(from_scale, "cvt.rn.bf16x2.ue8m0x2 %0, half")

static void scale_factors() {
  const auto in_mode = [](__nv_saturation_t saturation, cudaRoundMode rounding) {
    return
        [=](u32 a, u32 b, u32) { return __nv_cvt_float2_to_e8m0x2(upper_first(a, b), saturation, rounding); };
  };
  expect_like(to_scale_down, in_mode(__NV_NOSAT, cudaRoundZero));
  expect_like(to_scale_up, in_mode(__NV_NOSAT, cudaRoundPosInf));
  expect_like(to_finite_scale_down, in_mode(__NV_SATFINITE, cudaRoundZero));
  expect_like(to_finite_scale_up, in_mode(__NV_SATFINITE, cudaRoundPosInf));
  expect_like(halves_to_scale, [](u32 a, u32, u32) {
    return __nv_cvt_bfloat162raw_to_e8m0x2({u16(a), u16(a >> 16)}, __NV_SATFINITE, cudaRoundPosInf);
  });
  expect_like(from_scale, [](u32 a, u32, u32) {
    const __nv_bfloat162_raw pair = __nv_cvt_e8m0x2_to_bf162raw(a);
    return u32{pair.y} << 16 | pair.x;
  });
}

INSTRUCTION(to_bf16_at_random, "cvt.rs.bf16x2.f32 %0, %1, %2, %3")
INSTRUCTION(to_f16_at_random, "and.b32 spare, %3, 0x1fff1fff; cvt.rs.f16x2.f32 %0, %1, %2, spare")

// The random bits are added to those that are cut off.
static void stochastic_rounding() {
  Words normal = noise<u32>(3 * kCases);
  for (u32 i = 0; i < normal.size(); ++i)
    normal[i] = i % 3 == 2 ? normal[i] : (normal[i] & 0x87ffffff) + (119 << 23);
  const auto cut = [](u32 bits) { return u32{__half_raw(__float2half_rz(as_float(bits))).x}; };
  expect_like(
      to_bf16_at_random,
      [](u32 a, u32 b, u32 r) { return (a + (r >> 16)) >> 16 << 16 | (b + (r & 0xffff)) >> 16; }, normal);
  expect_like(
      to_f16_at_random,
      [&](u32 a, u32 b, u32 r) { return cut(a + (r >> 16 & 0x1fff)) << 16 | cut(b + (r & 0x1fff)); }, normal);
}

INSTRUCTION(add_low, "add.f32x2 x, x, y" LOW_OF_X)
INSTRUCTION(subtract_high, "sub.rn.f32x2 x, x, y" HIGH_OF_X)
INSTRUCTION(multiply_high, "mul.f32x2 x, x, z" HIGH_OF_X)
INSTRUCTION(fuse_low, "fma.rn.f32x2 x, x, y, z" LOW_OF_X)
INSTRUCTION(add_down_high, "add.rm.f32x2 x, x, y" HIGH_OF_X)
INSTRUCTION(add_mixed, "add.f32.f16 %0, half, %2")
INSTRUCTION(subtract_mixed, "sub.f32.bf16 %0, half, %2")
INSTRUCTION(fuse_mixed, "fma.rn.f32.f16 %0, half, other, %3")

static float sum_rounded_down(volatile float a, volatile float b) {
  std::fesetround(FE_DOWNWARD);
  volatile const float sum = a + b;
  std::fesetround(FE_TONEAREST);
  return sum;
}

static void pairs_and_mixed_precision() {
  expect_like(add_low, [](u32 a, u32 b, u32) { return as_bits(as_float(a) + as_float(b)); });
  expect_like(subtract_high, [](u32, u32 b, u32 c) { return as_bits(as_float(b) - as_float(c)); });
  expect_like(multiply_high, [](u32 a, u32 b, u32) { return as_bits(as_float(b) * as_float(a)); });
  expect_like(fuse_low,
              [](u32 a, u32 b, u32 c) { return as_bits(std::fma(as_float(a), as_float(b), as_float(c))); });
  expect_like(add_down_high,
              [](u32, u32 b, u32 c) { return as_bits(sum_rounded_down(as_float(b), as_float(c))); });
  expect_like(add_mixed, [](u32 a, u32 b, u32) { return as_bits(from_half(a) + as_float(b)); });
  expect_like(subtract_mixed, [](u32 a, u32 b, u32) { return as_bits(as_float(a << 16) - as_float(b)); });
  expect_like(fuse_mixed,
              [](u32 a, u32 b, u32 c) { return as_bits(std::fma(from_half(a), from_half(b), as_float(c))); });
}

// As the PTX ISA defines `min` and `max`.
struct Extreme {
  bool is_max = false;
  bool keeps_nan = false;
  bool takes_magnitudes = false;

  u32 operator()(u32 a, u32 b, u32 c) const { return of({a, b, c}); }

  u32 of(const Words& operands) const {
    float best = NAN;
    for (const u32 bits : operands) {
      const float value = takes_magnitudes ? std::fabs(as_float(bits)) : as_float(bits);
      if (std::isnan(value) && keeps_nan) return kNan;
      const bool is_better = value == best ? std::signbit(value) != is_max
                             : is_max      ? value > best
                                           : value < best;
      if (std::isnan(best) || is_better) best = value;
    }
    return as_bits(best);
  }
};

INSTRUCTION(least, "min.f32 %0, %1, %2, %3")
INSTRUCTION(greatest, "max.f32 %0, %1, %2, %3")
INSTRUCTION(least_or_nan, "min.NaN.f32 %0, %1, %2, %3")
INSTRUCTION(greatest_magnitude, "max.NaN.abs.f32 %0, %1, %2, %3")

// Each run of `length` operands has a few special values, or only those.
static Words with_specials(u32 length) {
  constexpr u32 kSpecials[] = {0, 0x80000000, 0x7fc00001, 0xffffffff, 0x7f800000, 0xff800000};
  Words words = any_floats();
  for (u32 i = 0; i < words.size(); ++i) {
    const u64 of_run = scrambled(i / length);
    if (scrambled(i + 7) % 8 < of_run % 12) words[i] = kSpecials[(of_run / 12 + scrambled(i) % 2) % 6];
  }
  return words;
}

static void extremes_of_three() {
  expect_like(least, Extreme{}, with_specials(3));
  expect_like(greatest, Extreme{true}, with_specials(3));
  expect_like(least_or_nan, Extreme{false, true}, with_specials(3));
  expect_like(greatest_magnitude, Extreme{true, true, true}, with_specials(3));
}

INSTRUCTION(least_in_warp, "redux.sync.min.f32 %0, %1, -1")
INSTRUCTION(greatest_in_warp, "redux.sync.max.f32 %0, %1, -1")
INSTRUCTION(least_or_nan_in_warp, "redux.sync.min.NaN.f32 %0, %1, -1")
INSTRUCTION(greatest_magnitude_in_warp, "redux.sync.max.abs.NaN.f32 %0, %1, -1")

static void expect_reduction(void (*kernel)(const u32*, u32*), Extreme extreme) {
  const Words in = with_specials(3 * 32);
  u32 thread = 0;
  const auto of_next_thread = [&](u32, u32, u32) {
    Words warp;
    for (u32 lane = 0; lane < 32; ++lane) warp.push_back(in[3 * (thread / 32 * 32 + lane)]);
    ++thread;
    return extreme.of(warp);
  };
  expect_like(kernel, of_next_thread, in);
}

static void extremes_in_a_warp() {
  expect_reduction(least_in_warp, {});
  expect_reduction(greatest_in_warp, {true});
  expect_reduction(least_or_nan_in_warp, {false, true});
  expect_reduction(greatest_magnitude_in_warp, {true, true, true});
}

int main(int argc, char** argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(narrow_floats), SCENARIO(scale_factors), SCENARIO(stochastic_rounding),
       SCENARIO(pairs_and_mixed_precision), SCENARIO(extremes_of_three), SCENARIO(extremes_in_a_warp)});
}
