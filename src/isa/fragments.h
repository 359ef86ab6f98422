// Which lane and register of a warp holds each element of a matrix. PTX fixes that for `mma` and `wgmma`;
// for `wmma` it does not, and these are an H100's layouts.
#pragma once

#include <vector>

#include "support/lanes.h"

namespace warpsan::isa {

// Eight single bits count as one element, kB1. The floats of 4 and 6 bits each have a byte, but for
// kPackedE2m1.
enum class Element : u8 {
  kF16,
  kBf16,
  kTf32,
  kF32,
  kF64,
  kE4m3,
  kE5m2,
  kE3m2,
  kE2m3,
  kE2m1,
  kPackedE2m1,
  kS32,
  kS8,
  kU8,
  kS4,
  kU4,
  kB1,
};

constexpr u32 width_of(Element type) {
  constexpr std::array<u8, 17> kWidths{16, 16, 32, 32, 64, 8, 8, 8, 8, 8, 4, 32, 8, 8, 4, 4, 8};
  return kWidths[static_cast<size_t>(type)];
}

constexpr bool is_integer(Element type) { return type >= Element::kS32; }

// Of one warp's product: A is m by k, and B is k by n.
struct Shape {
  u32 m = 0;
  u32 n = 0;
  u32 k = 0;

  bool operator==(const Shape&) const = default;
};

struct Cell {
  u32 row = 0;
  u32 column = 0;
};

// An element's place in the matrix is the sum of its lane's cell and its own.
struct Fragment {
  Element type = Element::kF16;
  std::vector<Cell> lanes;
  std::vector<Cell> elements;  // from the low bits of the first register on

  u32 words() const { return elements.size() * width_of(type) / 32; }
};

Fragment transposed(Fragment fragment);
Fragment fragment_of_a(Element type, Shape shape);
Fragment fragment_of_b(Element type, Shape shape);
Fragment fragment_of_c(Element type, Shape shape);

// `mma.m8n8k4` of halves is four products, each among eight lanes. They lie on the diagonal of this one.
inline constexpr Shape kQuadPairs{32, 32, 4};
Fragment quad_pairs_of_a(bool is_row_major);
Fragment quad_pairs_of_b(bool is_row_major);
Fragment quad_pairs_of_c(Element type);

// Moves halves or bytes among lanes and registers. They are numbered by register, then lane, then position.
struct Permutation {
  static constexpr u32 kHalvesInRegister = 2 * kWarpSize;

  std::vector<u16> origins;  // for each unit of the results
  u32 unit_bits = 16;
};

// For 8 by 8 matrices. As a fragment, each is one register. As rows, each takes four registers of 8 lanes.
inline constexpr u32 kRowsInMatrix = 8;
inline constexpr u32 kWordsInRow = 4;
Permutation rows_to_fragments(u32 matrices, bool transposes);
Permutation fragments_to_rows(u32 matrices, bool transposes);
Permutation transposition();

// For rows of 16 bytes, which are always transposed. A load has matrices of 16 rows, and a store of 8.
Permutation byte_rows_to_fragments(u32 matrices);
Permutation fragments_to_byte_rows(u32 matrices);

}  // namespace warpsan::isa
