// sm_120a's `mma` of narrow floats, scaled and sparse, beside the PTX ISA's description. All the sums are
// exact, since the ISA leaves their order open.
// cuda_fp4.h has such parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cmath>

#include "../async/device.cuh"

enum Type { kE4m3, kE5m2, kE3m2, kE2m3, kE2m1, kPackedE2m1 };

// What one lane gives. The scales are followed by their byte and their thread.
struct Lane {
  u32 a[4];
  u32 b[4];
  u32 sums[4];
  u32 metadata;
  u32 a_scales;
  u32 b_scales;
  u16 selectors[4];
};

#define PRODUCT(name, text)                                                                          \
  __global__ void name(const Lane* lanes, uint4* out) {                                              \
    Lane l = lanes[threadIdx.x];                                                                     \
    asm(text ";"                                                                                     \
        : "+r"(l.sums[0]), "+r"(l.sums[1]), "+r"(l.sums[2]), "+r"(l.sums[3])                         \
        : "r"(l.a[0]), "r"(l.a[1]), "r"(l.a[2]), "r"(l.a[3]), "r"(l.b[0]), "r"(l.b[1]), "r"(l.b[2]), \
          "r"(l.b[3]), "r"(l.metadata), "r"(l.a_scales), "r"(l.b_scales), "h"(l.selectors[0]),       \
          "h"(l.selectors[1]), "h"(l.selectors[2]), "h"(l.selectors[3]));                            \
    out[threadIdx.x] = {l.sums[0], l.sums[1], l.sums[2], l.sums[3]};                                 \
  }
#define DENSE(form) "mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}"
#define SPARSE(form)                            \
  "mma.sp::ordered_metadata.sync.aligned." form \
  " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%0, %1, %2, %3}, %12, 0"
#define SCALES ", {%13}, {%15, %16}, %14, {%17, %18}"

struct Form {
  void (*kernel)(const Lane*, uint4*);
  Type a;
  Type b;
  bool is_sparse = false;
  u32 scales = 0;
  bool scales_have_fractions = false;
  bool sums_halves = false;
};

static double value_of(Type type, u32 bits) {
  if (type <= kE5m2)
    return __half2float(__nv_cvt_fp8_to_halfraw(bits, type == kE4m3 ? __NV_E4M3 : __NV_E5M2));
  if (type <= kE2m3)
    return __half2float(__nv_cvt_fp6_to_halfraw(bits, type == kE3m2 ? __NV_E3M2 : __NV_E2M3));
  return __half2float(__nv_cvt_fp4_to_halfraw(type == kE2m1 ? bits >> 2 : bits, __NV_E2M1));
}

class Trial {
 public:
  Trial(const Form& form, u64 seed) : form_(form), seed_(seed << 32) {
    const u32 scales = std::max(form.scales, 1u);
    const u16 selectors[] = {u16(draw(4 / scales) * scales), u16(draw(2)), u16(draw(4 / scales) * scales),
                             u16(draw(4))};
    for (Lane& lane : lanes_) {
      for (u32 i = 0; i < 4; ++i) {
        lane.a[i] = factors(form.a);
        lane.b[i] = factors(form.b);
        lane.selectors[i] = selectors[i];
      }
      constexpr u32 kRising[] = {0b0100, 0b1000, 0b1001, 0b1100, 0b1101, 0b1110};
      lane.metadata = word_of(4, [&] { return kRising[draw(6)]; });
      const auto scale = [&] { return form.scales_have_fractions ? 0x30 + draw(16) : 126 + draw(3); };
      lane.a_scales = word_of(8, scale);
      lane.b_scales = word_of(8, scale);
    }
  }

  void run() {
    Words expected(4 * 32);
    for (u32 i = 0; i < expected.size(); ++i) {
      const u32 lane = i / 4, element = i % 4;
      const double c = int(draw(17)) - 8;
      put(lanes_[lane].sums, element, c);
      put(&expected[4 * lane], element, c + sum(lane / 4 + element / 2 * 8, lane % 4 * 2 + element % 2));
    }
    const DeviceArray<Lane> lanes(lanes_);
    const DeviceArray<u32> out(expected.size());
    form_.kernel<<<1, 32>>>(lanes, reinterpret_cast<uint4*>(static_cast<u32*>(out)));
    EXPECT(out.holds(expected));
  }

 private:
  u32 draw(u32 limit) { return scrambled(seed_++) % limit; }
  u32 width() const { return form_.a == kPackedE2m1 ? 4 : 8; }

  template <typename Draw>
  static u32 word_of(u32 width, Draw field) {
    u32 word = 0;
    for (u32 position = 0; position < 32; position += width) word |= field() << position;
    return word;
  }

  u32 factors(Type type) {
    constexpr u32 kUsedBits[] = {0xff, 0xff, 0x3f, 0x3f, 0x3c, 0xf};
    const double grain = form_.sums_halves ? 0.5 : 0.125, largest = form_.sums_halves ? 3 : 8;
    return word_of(width(), [&] {
      for (;;) {
        const u32 bits = draw(256) & kUsedBits[type];
        const double value = value_of(type, bits);
        if (std::fabs(value) <= largest && std::fmod(value, grain) == 0) return bits;
      }
    });
  }

  void put(u32* words, u32 element, double value) const {
    const float single = value;
    const __half half = __float2half(single);
    if (form_.sums_halves) {
      std::memcpy(reinterpret_cast<u16*>(words) + element, &half, sizeof half);
    } else {
      std::memcpy(words + element, &single, sizeof single);
    }
  }

  // The four lanes of a quad have a word of a line each, and then the next four words in their next
  // registers.
  double element(Type type, const u32* (*words)(const Lane&), u32 quad, u32 first, u32 step, u32 k) const {
    const u32 word = k * width() / 32;
    return value_of(type, words(lanes_[4 * quad + word % 4])[first + word / 4 * step] >> k * width() % 32 &
                              ((1 << width()) - 1));
  }

  // The index along K of a stored element of A. Each index of the metadata places a byte.
  u32 spread(u32 row, u32 stored) const {
    if (!form_.is_sparse) return stored;
    const u32 in_byte = 8 / width(), byte = stored / in_byte;
    const u32 index = lanes_[row % 8 * 4 + byte / 16 * 2 + row / 8].metadata >> 2 * (byte % 16) & 3;
    return (byte / 2 * 4 + index) * in_byte + stored % in_byte;
  }

  double scale(u32 word, u32 byte) const {
    const u32 bits = word >> 8 * byte & 0xff;
    return form_.scales_have_fractions ? value_of(kE4m3, bits) : std::ldexp(1.0, int(bits) - 127);
  }

  double sum(u32 row, u32 column) const {
    const u16* const selectors = lanes_[0].selectors;
    const u32 stored_depth = 256 / width();
    double total = 0;
    for (u32 stored = 0; stored < stored_depth; ++stored) {
      double term = element(
                        form_.a, [](const Lane& lane) { return +lane.a; }, row % 8, row / 8, 2, stored) *
                    element(
                        form_.b, [](const Lane& lane) { return +lane.b; }, column, 0, 1, spread(row, stored));
      const u32 part = stored * form_.scales / stored_depth;
      if (form_.scales != 0) {
        term *= scale(lanes_[row % 8 * 4 + 2 * selectors[1] + row / 8].a_scales, selectors[0] + part) *
                scale(lanes_[column * 4 + selectors[3]].b_scales, selectors[2] + part);
      }
      total += term;
    }
    return total;
  }

  Form form_;
  u64 seed_;
  std::vector<Lane> lanes_ = std::vector<Lane>(32);
};

static void expect_right(const Form& form) {
  for (u64 seed = 0; seed < 12; ++seed) Trial(form, seed).run();
}

PRODUCT(eight_by_six, DENSE("m16n8k32.row.col.kind::f8f6f4.f32.e4m3.e3m2.f32"))
PRODUCT(four_by_eight, DENSE("m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e5m2.f32"))
PRODUCT(into_halves,
        "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f16.e2m3.e2m1.f16 {%0, %1}, {%4, %5, %6, %7}, {%8, "
        "%9}, {%0, %1}")

static void narrow_floats() {
  expect_right({eight_by_six, kE4m3, kE3m2});
  expect_right({four_by_eight, kE2m1, kE5m2});
  expect_right({into_halves, kE2m3, kE2m1, false, 0, false, true});
}

PRODUCT(one_scale, DENSE("m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e2m3.e4m3.f32.ue8m0") SCALES)
PRODUCT(two_scales, DENSE("m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0") SCALES)
PRODUCT(four_scales,
        DENSE("m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3") SCALES)

static void scaled() {
  expect_right({one_scale, kE2m3, kE4m3, false, 1});
  expect_right({two_scales, kPackedE2m1, kPackedE2m1, false, 2});
  expect_right({four_scales, kPackedE2m1, kPackedE2m1, false, 4, true});
}

PRODUCT(sparse_bytes, SPARSE("m16n8k64.row.col.kind::f8f6f4.f32.e3m2.e2m1.f32"))
PRODUCT(sparse_one_scale,
        SPARSE("m16n8k64.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e5m2.e2m3.f32.ue8m0") SCALES)
PRODUCT(sparse_two_scales,
        SPARSE("m16n8k128.row.col.kind::mxf4nvf4.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0") SCALES)
PRODUCT(sparse_four_scales,
        SPARSE("m16n8k128.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3") SCALES)

static void sparse() {
  expect_right({sparse_bytes, kE3m2, kE2m1, true});
  expect_right({sparse_one_scale, kE5m2, kE2m3, true, 1});
  expect_right({sparse_two_scales, kPackedE2m1, kPackedE2m1, true, 2});
  expect_right({sparse_four_scales, kPackedE2m1, kPackedE2m1, true, 4, true});
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv, {SCENARIO(narrow_floats), SCENARIO(scaled), SCENARIO(sparse)});
}
