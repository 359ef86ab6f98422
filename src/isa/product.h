// D = A B + C for one warp, on matrices that have been gathered from its registers or from shared memory.
#pragma once

#include <optional>

#include "isa/fragments.h"
#include "isa/modifiers.h"
#include "isa/sparsity.h"
#include "support/vector_target.h"

namespace warpsan::isa {

// A and C are cut into bands of this many rows, and B is one band. Within a band, columns follow each other.
inline constexpr u32 kBandRows = 16;

// Each element is in the low bits of a word. The high halves of doubles come kHighHalves words later.
struct Tiles {
  static constexpr u32 kHighHalves = 512;
  static constexpr u32 kMostColumns = 256;
  static constexpr u32 kMostOfA = kBandRows * 128;

  std::array<u32, kMostOfA> a;
  std::array<u32, 64 * kMostColumns> b;
  std::array<u32, kBandRows * kMostColumns> c;  // and then D

  // A sparse A comes as the half that is stored. `multiply` spreads that out, and marks the other half.
  Lanes metadata;
  std::array<bool, kMostOfA> is_absent;
  // For each row of A and each column of B, a byte for each of its scale factors.
  std::array<u32, kBandRows> a_scales;
  std::array<u32, 8> b_scales;
};

// Where the elements of a fragment go in its tile: at the sum of these two offsets.
struct Placement {
  Placement() = default;
  Placement(const Fragment& fragment, u32 band_rows, u32 columns);

  Element type = Element::kF16;
  std::array<u16, kWarpSize> lanes{};
  std::vector<u16> elements;
};

// How floating-point products are added up. Integers and doubles have only one way each.
enum class Summation : u8 {
  kAligned,        // by the tensor cores, a block of terms at a time
  kThroughHalves,  // the same in two blocks, once the factors have been made halves; C is added afterwards
  kOneByOne,       // by ordinary single-precision instructions
  kInDoubles,  // and rounded once: the PTX ISA asks only for single precision, and no GPU has been measured
};

// Each row of A and column of B is cut into `count` equal parts, with a scale factor for each.
struct Scaling {
  u32 count = 0;
  bool has_fraction = false;  // they are ue4m3, and not ue8m0
};

struct Product {
  Shape shape;
  Placement a;
  Placement b;
  Placement c;
  Placement d;
  Summation summation = Summation::kAligned;
  u32 block = 0;       // terms that are added at once
  u32 rounding = kRn;  // of doubles
  bool negates = false;
  bool saturates = false;
  bool counts_differences = false;  // single bits are joined by `xor`, not `and`
  std::optional<Sparsity> sparsity;
  Scaling scaling;

  u32 stored_depth() const { return sparsity ? shape.k / 2 : shape.k; }  // of A
  u32 bands() const { return divide_up(shape.m, kBandRows); }
  u32 a_size() const { return bands() * kBandRows * shape.k; }
  u32 b_size() const { return shape.k * shape.n; }
  u32 c_size() const { return bands() * kBandRows * shape.n; }
};

// Leaves D in place of C, and spoils A and B. The target makes no difference to the result.
void multiply(const Product& product, Tiles& tiles, VectorTarget target);

}  // namespace warpsan::isa
