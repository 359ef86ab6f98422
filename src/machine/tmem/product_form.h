// What a `tcgen05.mma` is to compute, from its modifiers and its instruction descriptor. PTX ISA,
// "Instruction descriptor" and "Data Path Layout Organization".
#pragma once

#include "isa/band_product.h"
#include "machine/tmem/shared_matrix.h"

namespace warpsan::machine {

struct ProductForm {
  struct Factor {
    isa::FactorType type = isa::FactorType::kF16;
    SharedMatrix::Format format;  // a sparse A has half the depth
    u32 scale_byte = 0;           // the first, in a cell
  };

  // Sixteen lanes, which compute as many rows for a run of B's columns.
  struct Band {
    u32 lane = 0;
    u32 row = 0;  // among its own block's
    u32 first_column = 0;
  };

  static Result<ProductForm> decode(const TmemOp& op, u32 descriptor);

  // `first_lane` is that of D's address.
  std::vector<Band> bands(u32 first_lane) const;
  // Those that each band computes.
  u32 band_columns() const { return has_idle_lanes ? columns : columns * rows / kTmemLanes; }

  u32 rows = 0;                 // in each block
  u32 columns = 0;              // of B, in all
  bool has_idle_lanes = false;  // it uses only half of each quarter
  Factor a;
  Factor b;
  isa::BandProduct arithmetic;
  isa::ScaleType scale_type = isa::ScaleType::kUe8m0;
  bool negates = false;
  u32 metadata_column = 0;  // after that of its address
};

// PTX ISA, "Zero-Column Mask Descriptor". Its table and its examples swap the two spans; this follows the
// examples.
class ZeroColumnMask {
 public:
  explicit ZeroColumnMask(u64 descriptor) : descriptor_(descriptor) {}

  // The columns of B that are passed over.
  u32 shift() const { return field(56, 6); }
  // For one of the bands' runs of columns, and a column in it.
  bool hides(u32 run, u32 column) const;

 private:
  u32 field(u32 position, u32 bits) const { return descriptor_ >> position & low_bits(bits); }

  u64 descriptor_;
};

}  // namespace warpsan::machine
