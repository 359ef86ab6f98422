// `tcgen05.mma` in each kind, shape and layout, against a plain product on the host.
#include "product_model.cuh"

namespace {

enum Form {
  kHalves,
  kHalvesFromTmem,
  kHalvesShiftingA,
  kHalvesScalingD,
  kSparseHalves,
  kSparseHalvesFromTmem,
  kSingles,
  kSparseSingles,
  kNarrow,
  kNarrowFromTmem,
  kSparseNarrow,
  kIntegers,
  kScaledNarrow,
  kSparseScaledNarrow,
  kScaledNibbles,
  kScaledNibblesFromTmem,
  kFinelyScaledNibbles,
  kSparseFinelyScaledNibbles,
  kStationary,
  kStationaryFromTmem,
  kSparseStationary,
};

// The operands by number: 0 D, 1 A's descriptor, 2 A's address, 3 B, 4 the descriptor, 5 the metadata, 6 and
// 7 the scale factors, 8 the zero columns, 9 to 16 the lanes.
#define MMA(which, before_group, after_group, arguments)                                                     \
  if (form == which)                                                                                         \
  PTX("{ .reg .pred p; setp.ne.u32 p, %17, 0; tcgen05.mma" before_group ".cta_group::%18.kind::" after_group \
      " [%0], " arguments "; }" ::"r"(o.d),                                                                  \
      "l"(o.a + start), "r"(static_cast<u32>(o.a)), "l"(o.b + start), "r"(o.descriptor), "r"(o.metadata),    \
      "r"(o.scale_a), "r"(o.scale_b), "l"(o.zero_columns), "r"(o.disabled[0]), "r"(o.disabled[1]),           \
      "r"(o.disabled[2]), "r"(o.disabled[3]), "r"(o.disabled[4]), "r"(o.disabled[5]), "r"(o.disabled[6]),    \
      "r"(o.disabled[7]), "r"(o.adds), "n"(kBlocks))

template <int kBlocks>
struct ProductIssue {
  Form form;
  Operands o;

  __device__ void operator()(u32 start) const {
    MMA(kHalvesFromTmem, "", "f16", "[%2], %3, %4, p");
    MMA(kHalvesShiftingA, "", "f16.ashift", "[%2], %3, %4, p");
    MMA(kHalvesScalingD, "", "f16", "%1, %3, %4, p, 2");
    MMA(kSparseHalves, ".sp", "f16", "%1, %3, [%5], %4, p");
    MMA(kSparseHalvesFromTmem, ".sp", "f16", "[%2], %3, [%5], %4, p");
    MMA(kSingles, "", "tf32.collector::a::fill", "%1, %3, %4, p");
    MMA(kSparseSingles, ".sp", "tf32", "%1, %3, [%5], %4, p");
    MMA(kNarrow, "", "f8f6f4", "%1, %3, %4, p");
    MMA(kNarrowFromTmem, "", "f8f6f4", "[%2], %3, %4, p");
    MMA(kSparseNarrow, ".sp", "f8f6f4", "%1, %3, [%5], %4, p");
    MMA(kIntegers, "", "i8", "%1, %3, %4, p");
    MMA(kScaledNarrow, "", "mxf8f6f4.block_scale", "%1, %3, %4, [%6], [%7], p");
    MMA(kSparseScaledNarrow, ".sp", "mxf8f6f4.block_scale.block32", "%1, %3, [%5], %4, [%6], [%7], p");
    MMA(kScaledNibbles, "", "mxf4.block_scale", "%1, %3, %4, [%6], [%7], p");
    MMA(kScaledNibblesFromTmem, "", "mxf4nvf4.block_scale.scale_vec::2X", "[%2], %3, %4, [%6], [%7], p");
    MMA(kFinelyScaledNibbles, "", "mxf4nvf4.block_scale.scale_vec::4X", "%1, %3, %4, [%6], [%7], p");
    MMA(kSparseFinelyScaledNibbles, ".sp", "mxf4nvf4.block_scale.block16", "%1, %3, [%5], %4, [%6], [%7], p");
    if constexpr (kBlocks == 1) {
      MMA(kHalves, "", "f16", "%1, %3, %4, {%9, %10, %11, %12}, p");
      MMA(kStationary, ".ws", "f16", "%1, %3, %4, p, %8");
      MMA(kStationaryFromTmem, ".ws", "f16.collector::b1::fill", "[%2], %3, %4, p");
      MMA(kSparseStationary, ".ws.sp", "f16", "%1, %3, [%5], %4, p");
    } else {
      MMA(kHalves, "", "f16", "%1, %3, %4, {%9, %10, %11, %12, %13, %14, %15, %16}, p");
    }
  }
};

void check(Form form, const Case& chosen) {
  std::fprintf(stderr, "form %d, %u by %u in %u blocks\n", form, chosen.m, chosen.n, chosen.blocks);
  const Model model(chosen);
  if (chosen.blocks == 1)
    return expect_change<1>(ProductIssue<1>{form, model.operands}, model.before, model.after);
  expect_change<2>(ProductIssue<2>{form, model.operands}, model.before, model.after);
}

Case of_types(Type a, Type b, Type d = kF32) {
  Case chosen;
  chosen.a = a;
  chosen.b = b;
  chosen.d = d;
  return chosen;
}

// For one block and for a pair, with all the lanes' worth of rows and with half.
void check_each_layout(Form form, Case chosen) {
  for (const u32 blocks : {1, 2}) {
    for (const u32 rows : {128, 64}) {
      const bool needs_all = chosen.shifts_a || (chosen.scales != 0 && (blocks == 1 || chosen.is_sparse));
      if (rows == 64 && needs_all) continue;
      chosen.blocks = blocks;
      chosen.m = blocks * rows;
      check(form, chosen);
    }
  }
}

void shapes() {
  Case chosen;
  for (const u32 n : {8, 40, 256}) {
    chosen.n = n;
    check(kHalves, chosen);
  }
  check_each_layout(kHalves, chosen);
  chosen.m = 64;
  chosen.first_lane = 16;
  check(kHalves, chosen);
}

void swizzles_and_transposes() {
  for (const u32 bytes : {16, 32, 64, 128}) {
    for (const bool is_transposed : {false, true}) {
      Case halves;
      Case narrow = of_types(kE4m3, kE3m2);
      for (Case* chosen : {&halves, &narrow}) {
        chosen->of_a = chosen->of_b = {bytes, is_transposed};
        chosen->of_a.swizzle_bytes = std::min(bytes, is_transposed ? 128U : 64U);
        chosen->n = !is_transposed && bytes == 128 ? 128 : 256;
      }
      check(kHalves, halves);
      check(kNarrow, narrow);
    }
  }
  Case singles = of_types(kTf32, kTf32);
  singles.n = 64;
  singles.of_a = singles.of_b = {128, true};
  check(kSingles, singles);
}

void types() {
  check(kHalves, of_types(kF16, kF16, kF16));
  check(kHalves, of_types(kBf16, kBf16));
  check(kSingles, of_types(kTf32, kTf32));
  check(kNarrow, of_types(kE4m3, kE5m2, kF16));
  check(kNarrow, of_types(kE5m2, kE2m3));
  check(kNarrow, of_types(kE2m1, kE3m2));
  check(kIntegers, of_types(kU8, kS8, kS32));
  check(kIntegers, of_types(kS8, kU8, kS32));
}

void controls() {
  Case chosen;
  chosen.adds = false;
  check(kHalves, chosen);
  chosen = {};
  chosen.negates_a = true;
  check(kHalves, chosen);
  chosen.negates_b = true;
  check(kHalves, chosen);
  chosen = {};
  chosen.sum_shift = 2;
  check(kHalvesScalingD, chosen);
  chosen = {};
  chosen.disables_lanes = true;
  check_each_layout(kHalves, chosen);
}

void a_from_tensor_memory() {
  Case chosen;
  chosen.has_a_in_tmem = true;
  check_each_layout(kHalvesFromTmem, chosen);
  chosen.shifts_a = true;
  check_each_layout(kHalvesShiftingA, chosen);
  for (const Type type : {kE4m3, kE2m3, kE2m1}) {
    chosen = of_types(type, kE5m2);
    chosen.has_a_in_tmem = true;
    check(kNarrowFromTmem, chosen);
  }
}

Case sparse(Case chosen) {
  chosen.is_sparse = true;
  return chosen;
}

void sparse_products() {
  Case halves = sparse({});
  check_each_layout(kSparseHalves, halves);
  halves.selector = 1;
  halves.of_b.swizzle_bytes = 64;
  halves.has_a_in_tmem = true;
  check(kSparseHalvesFromTmem, halves);
  check(kSparseSingles, sparse(of_types(kTf32, kTf32)));
  check(kSparseNarrow, sparse(of_types(kE4m3, kE2m1)));
}

Case scaled(Case chosen, u32 scales, u32 id) {
  chosen.n = 192;
  chosen.scales = scales;
  chosen.scale_id = id;
  return chosen;
}

void block_scaled_products() {
  check_each_layout(kScaledNarrow, scaled(of_types(kE4m3, kE2m1), 1, 3));
  check(kSparseScaledNarrow, sparse(scaled(of_types(kE5m2, kE4m3), 1, 1)));
  Case nibbles = scaled(of_types(kPackedE2m1, kPackedE2m1), 2, 2);
  check(kScaledNibbles, nibbles);
  nibbles.has_a_in_tmem = true;
  check(kScaledNibblesFromTmem, nibbles);
  nibbles = scaled(of_types(kPackedE2m1, kPackedE2m1), 4, 0);
  check(kFinelyScaledNibbles, nibbles);
  nibbles.has_ue4m3_scales = true;
  check_each_layout(kFinelyScaledNibbles, nibbles);
  check(kSparseFinelyScaledNibbles, sparse(nibbles));
}

void weight_stationary_products() {
  Case chosen;
  chosen.is_weight_stationary = true;
  chosen.n = 128;
  for (const u32 m : {128, 64, 32}) {
    chosen.m = m;
    chosen.has_a_in_tmem = true;
    check(kStationaryFromTmem, chosen);
    chosen.has_a_in_tmem = false;
    check(kStationary, chosen);
    check(kSparseStationary, sparse(chosen));
  }
  // The fourth example of the PTX ISA's "Zero-Column Mask Descriptor".
  chosen.zero_columns = 0x0203'0283'0102'0100;
  chosen.hidden = {"xxx....", "xx....x", "..xxx..", "...xxx."};
  check(kStationary, chosen);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(shapes), SCENARIO(swizzles_and_transposes), SCENARIO(types),
                       SCENARIO(controls), SCENARIO(a_from_tensor_memory), SCENARIO(sparse_products),
                       SCENARIO(block_scaled_products), SCENARIO(weight_stationary_products)});
}
