// The metadata of a sparse product, and the scale factors of a block-scaled one.
#pragma once

#include "isa/product.h"
#include "machine/matrix/footprint.h"

namespace warpsan::machine {

// Where the running warp has the scale factors of A or of B.
class ScaleOperand {
 public:
  ScaleOperand(const Step& step, const lower::Matrix& matrix, Factor factor);

  lower::Slot data() const { return slots_[lower::Matrix::kScaleData]; }
  u32 lines() const { return is_a_ ? isa::kBandRows : 8; }
  // For a row of A or a column of B.
  u32 lane_of(u32 line) const {
    return is_a_ ? line % 8 * 4 + thread_ % 2 * 2 + line / 8 : 4 * line + thread_ % 4;
  }
  // Of the factors in that lane's word.
  u32 position() const { return byte_ % 4 * 8; }
  u32 width() const { return 8 * count_; }

  // Reports selectors that are undefined or out of range.
  void check(const Step& step) const;

 private:
  std::span<const lower::Slot> slots_;
  bool is_a_;
  u32 count_;
  u32 byte_;
  u32 thread_;
};

// Once A is in its tile. It reports values that the PTX ISA gives no meaning.
void unpack_selectors(const Step& step, const lower::Matrix& matrix, isa::Tiles& tiles);

}  // namespace warpsan::machine
