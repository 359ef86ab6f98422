#include "isa/product.h"

#include <span>

#include "isa/aligned_sum.h"
#include "isa/scale_factors.h"
#include "isa/small_floats.h"

namespace warpsan::isa {
namespace {

constexpr size_t kMostOfB = std::tuple_size_v<decltype(Tiles::b)>;

// Calls `visit` for each column of each band of C, with the offsets of its A, its B and its own.
template <typename Visit>
void for_each_column(const Product& product, const Visit& visit) {
  const Shape shape = product.shape;
  for (u32 band = 0; band < product.bands(); ++band) {
    for (u32 column = 0; column < shape.n; ++column)
      visit(band * shape.k * kBandRows, column * shape.k, (band * shape.n + column) * kBandRows);
  }
}

FloatFormat format_of(Element type) {
  switch (type) {
    case Element::kF16:
      return {5, 10};
    case Element::kBf16:
      return {8, 7};
    case Element::kTf32:
      return {8, 10, 13};
    case Element::kE4m3:
      return {4, 3, 0, false};
    case Element::kE5m2:
      return {5, 2};
    default:
      return {};
  }
}

f32 as_single(Element type, u32 bits) {
  if (type == Element::kE4m3) return widen(E4m3{bits});
  if (type == Element::kE5m2) return widen(E5m2{bits});
  if (type == Element::kE3m2) return widen(E3m2{bits & low_bits(E3m2::kWidth)});
  if (type == Element::kE2m3) return widen(E2m3{bits & low_bits(E2m3::kWidth)});
  if (type == Element::kE2m1)
    return widen(E2m1{bits >> 2 & low_bits(E2m1::kWidth)});  // in the middle of its byte
  if (type == Element::kPackedE2m1) return widen(E2m1{bits});
  return type == Element::kF16 ? widen(F16{bits}) : std::bit_cast<f32>(bits);
}

u32 from_single(Element type, f32 value) {
  return type == Element::kF16 ? narrow<F16>({}, value).bits : bits_of(with_gpu_nan(value));
}

void convert(std::span<u32> words, Element from, Element to) {
  if (from == to) return;
  for (u32& word : words) word = from_single(to, as_single(from, word));
}

// The types that the tensor cores see.
struct Types {
  Element a;
  Element b;
  Element sum;
};

template <u32 kBlock>
struct AlignedProduct {
  template <VectorTarget>
  static void run(const Product& product, Types types, Tiles& tiles) {
    const bool is_coarse = width_of(types.a) == 8;
    const bool is_half = types.sum == Element::kF16;
    const Accumulation accumulation{.format = format_of(types.sum),
                                    .aligned_bits = is_coarse ? 13 : 25,
                                    .cleared_bits = is_coarse && !is_half ? 10U : 0U,
                                    .rounds_to_nearest = is_half};
    Terms<Tiles::kMostOfA> a;
    Terms<kMostOfB> b;
    a.assign(format_of(types.a), tiles.a.data(), product.a_size());
    b.assign(format_of(types.b), tiles.b.data(), product.b_size());
    for (u32 i = 0; product.negates && i < product.a_size(); ++i) a.significands[i] = -a.significands[i];
    for (u32 i = 0; product.sparsity && i < product.a_size(); ++i)
      a.exponents[i] = tiles.is_absent[i] ? kAbsentExponent : a.exponents[i];
    for_each_column(product, [&](u32 in_a, u32 in_b, u32 in_c) {
      for (u32 k = 0; k < product.shape.k; k += kBlock) {
        add_aligned<kBlock>(accumulation,
                            {&a.significands[in_a + k * kBandRows], &a.exponents[in_a + k * kBandRows]},
                            {&b.significands[in_b + k], &b.exponents[in_b + k]}, &tiles.c[in_c]);
      }
    });
  }
};

void add_blocks(const Product& product, Types types, Tiles& tiles, VectorTarget target) {
  using Signature = void(const Product&, Types, Tiles&);
  constexpr std::array kByBlock{
      Vectorised<AlignedProduct<4>, Signature>::pick, Vectorised<AlignedProduct<8>, Signature>::pick,
      Vectorised<AlignedProduct<16>, Signature>::pick, Vectorised<AlignedProduct<32>, Signature>::pick,
      Vectorised<AlignedProduct<64>, Signature>::pick};
  kByBlock.at(std::countr_zero(product.block / 4))(target)(product, types, tiles);
}

// If only one of C and D is in half precision, the sum is in single.
void multiply_aligned(const Product& product, Tiles& tiles, VectorTarget target) {
  const Element sum = product.c.type == product.d.type ? product.d.type : Element::kF32;
  const std::span c(tiles.c.data(), product.c_size());
  convert(c, product.c.type, sum);
  add_blocks(product, {product.a.type, product.b.type, sum}, tiles, target);
  convert(c, sum, product.d.type);
}

struct ProductThroughHalves {
  template <VectorTarget Target>
  static void run(const Product& product, Tiles& tiles) {
    const Element sum = product.d.type;
    convert({tiles.a.data(), product.a_size()}, product.a.type, Element::kF16);
    convert({tiles.b.data(), product.b_size()}, product.b.type, Element::kF16);
    std::array<u32, kBandRows * 8> c;
    std::copy_n(tiles.c.begin(), c.size(), c.begin());
    std::fill_n(tiles.c.begin(), c.size(), 0);
    add_blocks(product, {Element::kF16, Element::kF16, sum}, tiles, Target);
    for (u32 i = 0; i < c.size(); ++i)
      tiles.c[i] = from_single(sum, as_single(sum, tiles.c[i]) + as_single(sum, c[i]));
  }
};

// The product of two halves is exact in single precision, so it need not be fused with the sum.
struct ProductOneByOne {
  template <VectorTarget>
  static void run(const Product& product, Tiles& tiles) {
    convert({tiles.a.data(), product.a_size()}, product.a.type, Element::kF32);
    convert({tiles.b.data(), product.b_size()}, product.b.type, Element::kF32);
    convert({tiles.c.data(), product.c_size()}, product.c.type, Element::kF32);
    for_each_column(product, [&](u32 in_a, u32 in_b, u32 in_c) {
      for (u32 row = 0; row < kBandRows; ++row) {
        const auto term = [&](u32 k) {
          return std::bit_cast<f32>(tiles.a[in_a + k * kBandRows + row]) *
                 std::bit_cast<f32>(tiles.b[in_b + k]);
        };
        const auto c = std::bit_cast<f32>(tiles.c[in_c + row]);
        const f32 sum = product.d.type == Element::kF16 ? c + (term(0) + term(1)) + (term(2) + term(3))
                                                        : 0.0F + term(0) + term(1) + term(2) + term(3) + c;
        tiles.c[in_c + row] = from_single(product.d.type, sum);
      }
    });
  }
};

// Each scaled product is exact in a double.
struct ProductInDoubles {
  static f64 scale_of(const Product& product, u32 scales, u32 k) {
    if (product.scaling.count == 0) return 1;
    const u32 byte = scales >> k * product.scaling.count / product.shape.k * 8 & 0xff;
    return product.scaling.has_fraction ? widen(Ue4m3{byte}) : widen(Ue8m0{byte});
  }

  template <VectorTarget>
  static void run(const Product& product, Tiles& tiles) {
    const u32 depth = product.shape.k;
    std::array<f64, Tiles::kMostOfA> a;
    for (u32 i = 0; i < product.a_size(); ++i)
      a[i] = as_single(product.a.type, tiles.a[i]) *
             scale_of(product, tiles.a_scales[i % kBandRows], i / kBandRows);
    if (!product.sparsity) std::fill_n(tiles.is_absent.begin(), product.a_size(), false);
    for_each_column(product, [&](u32 /*in_a*/, u32 in_b, u32 in_c) {
      std::array<f64, kBandRows> sums;
      for (u32 row = 0; row < kBandRows; ++row) sums[row] = as_single(product.c.type, tiles.c[in_c + row]);
      for (u32 k = 0; k < depth; ++k) {
        const f64 b =
            as_single(product.b.type, tiles.b[in_b + k]) * scale_of(product, tiles.b_scales[in_b / depth], k);
        for (u32 row = 0; row < kBandRows; ++row)
          sums[row] += tiles.is_absent[k * kBandRows + row] ? 0 : a[k * kBandRows + row] * b;
      }
      const u32 rounding = product.d.type == Element::kF16 ? kToOdd : kRn;
      for (u32 row = 0; row < kBandRows; ++row)
        tiles.c[in_c + row] = from_single(product.d.type, round_to<f32>(rounding, sums[row]));
    });
  }
};

struct DoubleProduct {
  static f64 at(const u32& low) { return std::bit_cast<f64>(u64{(&low)[Tiles::kHighHalves]} << 32 | low); }

  template <VectorTarget>
  static void run(const Product& product, Tiles& tiles) {
    const u32 rounding = product.rounding;
    for_each_column(product, [&](u32 in_a, u32 in_b, u32 in_c) {
      std::array<f64, kBandRows> sums;
      for (u32 row = 0; row < product.shape.m; ++row) sums[row] = at(tiles.c[in_c + row]);
      for (u32 k = 0; k < product.shape.k; ++k) {
        const f64 b = at(tiles.b[in_b + k]);
        for (u32 row = 0; row < product.shape.m; ++row) {
          const f64 a = at(tiles.a[in_a + k * kBandRows + row]);
          const f64 c = sums[row];
          sums[row] =
              with_gpu_nan(rounding == kRn ? nearest_fma(a, b, c) : directed_fma(rounding, a, b, c), b, c, a);
        }
      }
      for (u32 row = 0; row < product.shape.m; ++row) {
        tiles.c[in_c + row] = bits_of(sums[row]);
        tiles.c[in_c + row + Tiles::kHighHalves] = bits_of(sums[row]) >> 32;
      }
    });
  }
};

struct IntegerProduct {
  static void extend(std::span<u32> words, Element type) {
    if (type != Element::kS8 && type != Element::kS4) return;
    const u32 sign = 1U << (width_of(type) - 1);
    for (u32& word : words) word = (word ^ sign) - sign;
  }

  template <typename Join>
  static void add_up(const Product& product, Tiles& tiles, const Join& join) {
    constexpr s64 kLargest = std::numeric_limits<s32>::max();
    for_each_column(product, [&](u32 in_a, u32 in_b, u32 in_c) {
      std::array<u32, kBandRows> sums{};
      for (size_t k = 0; k < product.shape.k; ++k) {
#pragma GCC unroll 2
        for (size_t row = 0; row < kBandRows; ++row)
          sums[row] += join(tiles.a[in_a + k * kBandRows + row], tiles.b[in_b + k]);
      }
      for (size_t row = 0; row < kBandRows; ++row) {
        const s64 total = s64{static_cast<s32>(sums[row])} + static_cast<s32>(tiles.c[in_c + row]);
        tiles.c[in_c + row] = product.saturates ? std::clamp(total, -kLargest - 1, s64{kLargest}) : total;
      }
    });
  }

  template <VectorTarget>
  static void run(const Product& product, Tiles& tiles) {
    if (product.a.type == Element::kB1) {
      return add_up(product, tiles,
                    [&](u32 a, u32 b) { return std::popcount(product.counts_differences ? a ^ b : a & b); });
    }
    extend({tiles.a.data(), product.a_size()}, product.a.type);
    extend({tiles.b.data(), product.b_size()}, product.b.type);
    add_up(product, tiles, std::multiplies());
  }
};

void spread_out_a(const Product& product, Tiles& tiles) {
  const Sparsity& sparsity = *product.sparsity;
  std::array<u32, Tiles::kMostOfA / 2> stored;
  std::copy_n(tiles.a.begin(), product.a_size() / 2, stored.begin());
  std::fill_n(tiles.a.begin(), product.a_size(), 0);
  std::fill_n(tiles.is_absent.begin(), product.a_size(), true);
  for (u32 column = 0; column < product.stored_depth(); ++column) {
    const u32 chunk = column / sparsity.stored_in_chunk;
    for (u32 row = 0; row < kBandRows; ++row) {
      const u32 indices = Sparsity::indices_at(sparsity.chunks[chunk][row], tiles.metadata);
      const u32 k = 2 * sparsity.stored_in_chunk * chunk +
                    sparsity.column_of(indices, column % sparsity.stored_in_chunk);
      tiles.a[k * kBandRows + row] = stored[column * kBandRows + row];
      tiles.is_absent[k * kBandRows + row] = false;
    }
  }
}

template <typename Body>
void run_for(VectorTarget target, const Product& product, Tiles& tiles) {
  Vectorised<Body, void(const Product&, Tiles&)>::pick(target)(product, tiles);
}

}  // namespace

Placement::Placement(const Fragment& fragment, u32 band_rows, u32 columns) : type(fragment.type) {
  const auto offset = [&](Cell cell) {
    return (cell.row / band_rows * columns + cell.column) * band_rows + cell.row % band_rows;
  };
  std::ranges::transform(fragment.lanes, lanes.begin(), offset);
  std::ranges::transform(fragment.elements, std::back_inserter(elements), offset);
}

void multiply(const Product& product, Tiles& tiles, VectorTarget target) {
  if (product.sparsity) spread_out_a(product, tiles);
  if (product.summation == Summation::kInDoubles) return run_for<ProductInDoubles>(target, product, tiles);
  if (is_integer(product.d.type)) return run_for<IntegerProduct>(target, product, tiles);
  if (product.d.type == Element::kF64) return run_for<DoubleProduct>(target, product, tiles);
  if (product.summation == Summation::kOneByOne) return run_for<ProductOneByOne>(target, product, tiles);
  if (product.summation == Summation::kAligned) return multiply_aligned(product, tiles, target);
  run_for<ProductThroughHalves>(target, product, tiles);
}

}  // namespace warpsan::isa
