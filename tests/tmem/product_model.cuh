// Lays out the operands of one `tcgen05.mma`, and works out its result. All values are small, so every sum is
// exact.
#pragma once

#include <cmath>

#include "images.cuh"

struct Type {
  u32 code;           // in the instruction descriptor
  u32 exponent_bits;  // 0 for an integer
  u32 fraction_bits;

  u32 bits() const { return 1 + exponent_bits + fraction_bits; }

  // For a normal number that it can hold.
  u32 encode(double value) const {
    if (exponent_bits == 0) return static_cast<int>(value) & (~0U >> (32 - bits()));
    if (value == 0) return 0;
    const int exponent = std::ilogb(value);
    const u32 fraction = std::ldexp(std::ldexp(std::abs(value), -exponent) - 1, fraction_bits);
    const u32 biased = exponent + (1 << (exponent_bits - 1)) - 1;
    return ((value < 0 ? 1 << exponent_bits : 0) | biased) << fraction_bits | fraction;
  }
};

constexpr Type kF16{0, 5, 10}, kBf16{1, 8, 7}, kTf32{2, 8, 23}, kF32{1, 8, 23};
constexpr Type kE4m3{0, 4, 3}, kE5m2{1, 5, 2}, kE2m3{3, 2, 3}, kE3m2{4, 3, 2}, kE2m1{5, 2, 1},
    kPackedE2m1{1, 2, 1};
constexpr Type kU8{0, 0, 7}, kS8{1, 0, 7}, kS32{2, 0, 31};

struct Arrangement {
  u32 swizzle_bytes = 16;  // which is none
  bool is_transposed = false;
};

// What the instruction gets.
struct Operands {
  u32 d, descriptor, adds, metadata, scale_a, scale_b;
  u64 a, b, zero_columns;
  u32 disabled[8];
};

struct Case {
  u32 blocks = 1, m = 128, n = 32;
  Type a = kF16, b = kF16, d = kF32;
  Arrangement of_a, of_b;
  bool has_a_in_tmem = false, is_sparse = false, is_weight_stationary = false, shifts_a = false;
  bool adds = true, negates_a = false, negates_b = false, disables_lanes = false;
  u32 first_lane = 0, sum_shift = 0, selector = 0;
  u32 scales = 0, scale_id = 0;
  bool has_ue4m3_scales = false;
  u64 zero_columns = 0;
  std::vector<const char*>
      hidden;  // by that, for each run of columns: a repeating pattern with `x` for a zero
};

class Model {
 public:
  explicit Model(const Case& chosen) : before(chosen.blocks), after(chosen.blocks), c_(chosen) {
    place_a();
    place_b();
    place_sums();
    after = before;
    add_products();
    describe();
  }

  Images before;
  Images after;
  Operands operands{};

 private:
  static constexpr u32 kD = 8, kA = 300, kMetadata = 320, kScaleA = 340, kScaleB = 360;
  static constexpr u32 kStartOfB = 16 * 1024;

  bool is_packed() const { return c_.scales >= 2; }
  u32 container_bits() const { return is_packed() ? 4 : std::max(c_.a.bits(), 8U); }
  u32 stored_depth() const { return 256 / container_bits(); }
  u32 depth() const { return stored_depth() * (c_.is_sparse ? 2 : 1); }
  u32 rows() const { return c_.m / c_.blocks; }
  u32 column_shift() const { return c_.zero_columns >> 56; }
  bool uses_half_lanes() const {
    return rows() == 64 && !c_.is_weight_stationary && (c_.blocks == 1 || c_.is_sparse);
  }
  u32 runs() const { return uses_half_lanes() ? 1 : kLanes / rows(); }
  u32 lane_of(u32 m, u32 run) const {
    const u32 row = m % rows();
    return uses_half_lanes() ? row / 16 * 32 + row % 16 + c_.first_lane : row + run * rows();
  }

  static u32 pick(u32 matrix, u32 line, u32 k, u32 choices) {
    return scrambled(matrix << 24 | line << 12 | k) % choices;
  }
  static double entry(Type type, u32 matrix, u32 line, u32 k) {
    const bool is_unsigned = type.exponent_bits == 0 && type.code == kU8.code;
    return is_unsigned ? pick(matrix, line, k, 256) : pick(matrix, line, k, 9) - 4.0;
  }
  double scale(u32 matrix, u32 line, u32 index) const {
    const u32 choice = pick(matrix, line, index, 4);
    return c_.has_ue4m3_scales ? 1 + 0.25 * choice : std::ldexp(0.5, choice);
  }
  u32 scale_bits(double value) const {
    return c_.has_ue4m3_scales ? kE4m3.encode(value) : 127 + std::ilogb(value);
  }

  // A sparse row has one of these for each group of four units, which are halves of a `tf32` or pairs of
  // nibbles.
  u32 metadata(u32 m, u32 group) const {
    constexpr u32 kEntries[] = {0b0100, 0b1110, 0b1000, 0b1100, 0b1001, 0b1101};
    return kEntries[pick(5, m, group, container_bits() == 32 ? 2 : 6)];
  }
  u32 depth_of_stored(u32 m, u32 index) const {
    if (!c_.is_sparse) return index;
    if (container_bits() == 32) return 2 * index + (metadata(m, index) == 0b1110 ? 1 : 0);
    const u32 unit = is_packed() ? 2 : 1;
    const u32 group = index / unit / 2;
    return (4 * group + (metadata(m, group) >> index / unit % 2 * 2 & 3)) * unit + index % unit;
  }

  // A matrix is panels as wide as its swizzle, each with all its rows, as tensor copies would leave it.
  u64 place_in_shared(u32 block, u32 start, Type type, Arrangement how, u32 lines, u32 depth, u32 matrix,
                      u32 first_line) {
    const u32 width = how.swizzle_bytes;
    const u32 panel = width * (how.is_transposed ? depth : (lines + 7) / 8 * 8);
    const u32 per_piece = 128 / container_bits();
    const bool has_wide_atoms = how.is_transposed && container_bits() == 32;
    for (u32 line = 0; line < lines; ++line) {
      for (u32 k = 0; k < depth; ++k) {
        const u32 along = how.is_transposed ? line : k;
        const u32 piece = along / per_piece * 16;
        u32 offset = piece / width * panel + (how.is_transposed ? k : line) * width + piece % width;
        offset ^= has_wide_atoms ? offset / 128 % 4 * 32 : offset / 128 % (width / 16) * 16;
        put_bits(before.shared_of(block) + start + offset, along % per_piece * type.bits(), type.bits(),
                 type.encode(entry(type, matrix, first_line + line, k)));
      }
    }
    if (has_wide_atoms) return matrix_descriptor(start, panel, 4 * width, 1);
    if (width == 16 && how.is_transposed) return matrix_descriptor(start, 8 * width, panel);
    return matrix_descriptor(start, panel, 8 * width, width == 16 ? 0 : width == 32 ? 6 : 256 / width);
  }

  void place_metadata(u32 m, u32 lane) {
    const u32 block = m / rows();
    const bool is_wide = container_bits() >= 16;
    for (u32 group = 0; group < (is_wide ? 8 : 16); ++group) {
      u32& cell = is_wide ? before.cell(block, (lane & ~8) + group / 4 * 8, kMetadata + c_.selector)
                          : before.cell(block, lane, kMetadata + group / 8);
      put_bits(&cell, is_wide ? group % 4 * 4 + (lane & 8) * 2 : group % 8 * 4, 4, metadata(m, group));
    }
  }

  void place_row_in_tmem(u32 m, u32 lane) {
    for (u32 k = 0; c_.has_a_in_tmem && k < stored_depth(); ++k) {
      const u32 position = k * container_bits();
      const u32 padding = c_.a.bits() == 4 && !is_packed() ? 2 : 0;
      put_bits(&before.cell(m / rows(), lane, kA + position / 32), position % 32, container_bits(),
               c_.a.encode(entry(c_.a, 0, m, k)) << padding);
    }
    if (c_.is_sparse) place_metadata(m, lane);
    for (u32 index = 0; index < c_.scales; ++index) {
      put_bits(&before.cell(m / rows(), lane, kScaleA + m % rows() / 32), 8 * (c_.scale_id + index), 8,
               scale_bits(scale(3, m, index)));
    }
  }

  void place_a() {
    operands.a = kA + (c_.first_lane << 16);
    for (u32 block = 0; !c_.has_a_in_tmem && block < c_.blocks; ++block)
      operands.a = place_in_shared(block, 0, c_.a, c_.of_a, rows(), stored_depth(), 0, block * rows());
    for (u32 m = 0; m < c_.m; ++m) {
      for (u32 run = 0; run < runs(); ++run) place_row_in_tmem(m, lane_of(m, run));
    }
  }

  void place_b() {
    const u32 share = c_.n / c_.blocks;
    const u32 run = c_.n / runs();
    for (u32 block = 0; block < c_.blocks; ++block) {
      operands.b =
          place_in_shared(block, kStartOfB, c_.b, c_.of_b, share + column_shift(), depth(), 1, block * share);
      for (u32 index = 0; index < c_.scales * c_.n; ++index) {
        const u32 n = index / c_.scales;
        for (u32 lane = n / run * rows() + n % run % 32; lane < (n / run + 1) * rows(); lane += 32) {
          put_bits(&before.cell(block, lane, kScaleB + n % run / 32), 8 * (c_.scale_id + index % c_.scales),
                   8, scale_bits(scale(4, n, index % c_.scales)));
        }
      }
    }
  }

  u32& sum_in(Images& images, u32 m, u32 n) const {
    const u32 run = c_.n / runs();
    return images.cell(m / rows(), lane_of(m, n / run), kD + n % run);
  }

  void place_sums() {
    for (u32 cell = 0; cell < c_.m * c_.n; ++cell)
      sum_in(before, cell / c_.n, cell % c_.n) = c_.d.encode(entry(c_.d, 2, cell / c_.n, cell % c_.n));
    for (u32 word = 0; c_.disables_lanes && word < 4 * c_.blocks; ++word)
      operands.disabled[word] = scrambled(word);
  }

  bool is_hidden(u32 n) const {
    if (c_.hidden.empty()) return false;
    const u32 run = c_.n / runs();
    const char* const pattern = c_.hidden[n / run];
    return pattern[n % run % std::strlen(pattern)] == 'x';
  }

  double product_at(u32 m, u32 n) const {
    double sum = 0;
    for (u32 index = 0; !is_hidden(n) && index < stored_depth(); ++index) {
      const u32 k = depth_of_stored(m, index);
      const u32 block = k * c_.scales / depth();
      sum += entry(c_.a, 0, m, index) * entry(c_.b, 1, n + column_shift(), k) *
             (c_.scales != 0 ? scale(3, m, block) * scale(4, n, block) : 1);
    }
    return c_.negates_a != c_.negates_b ? -sum : sum;
  }

  void add_products() {
    for (u32 m = 0; m < c_.m; ++m) {
      for (u32 n = 0; n < c_.n; ++n) {
        const u32 lane = m / rows() * kLanes + lane_of(m, n / (c_.n / runs()));
        if ((operands.disabled[lane / 32] >> lane % 32 & 1) != 0) continue;
        const double old = c_.adds ? entry(c_.d, 2, m, n) / (1 << c_.sum_shift) : 0;
        sum_in(after, m, n) = c_.d.encode(old + product_at(m, n));
      }
      for (u32 column = kA; c_.shifts_a && m % 32 != 31 && column < kA + 8; ++column)
        after.cell(m / kLanes, m % kLanes, column) = before.cell(m / kLanes, m % kLanes + 1, column);
    }
  }

  void describe() {
    u32 bits = c_.selector | c_.is_sparse << 2 | c_.a.code << 7 | c_.b.code << 10 | c_.negates_a << 13 |
               c_.negates_b << 14 | c_.of_a.is_transposed << 15 | c_.of_b.is_transposed << 16 |
               c_.n / 8 << 17 | c_.m / 16 << 24;
    bits |=
        c_.scales == 0 ? c_.d.code << 4 : c_.scale_id << 4 | !c_.has_ue4m3_scales << 23 | c_.scale_id << 29;
    operands.descriptor = bits;
    operands.d = kD + (c_.first_lane << 16);
    operands.metadata = kMetadata + (c_.first_lane << 16);
    operands.adds = c_.adds;
    operands.scale_a = kScaleA;
    operands.scale_b = kScaleB;
    operands.zero_columns = c_.zero_columns;
  }

  Case c_;
};
