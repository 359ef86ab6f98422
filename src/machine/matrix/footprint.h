// The shared memory that one warp's `wgmma` reads.
#pragma once

#include <span>

#include "machine/state.h"

namespace warpsan::machine {

enum class Factor : u8 { kA, kB };

// The shared addresses of 16-byte pieces. A line is a row of A or a column of B, and has 32 bytes, or 64
// in the B of a sparse product.
//
// In a K-major operand, the pieces of each line come in turn. Otherwise a piece has one element from each of
// 8 lines, and a piece for each index along K makes those up. Odd descriptors can name a piece twice, or one
// that is outside shared memory.
class MatrixPieces {
 public:
  static constexpr u32 kBytes = 16;
  static constexpr u32 kMost = 1024;

  void add(u32 address) { addresses_[count_++] = address; }
  std::span<const u32> addresses() const { return {addresses_.data(), count_}; }

 private:
  std::array<u32, kMost> addresses_;
  u32 count_ = 0;
};

// Of each line.
u32 pieces_in_line(const lower::Matrix& matrix, Factor factor);

// For the running warp: its 16 rows of A, or all of B. There are none for an operand in registers. Ask before
// the operation runs, since a result may take the slot of a descriptor.
MatrixPieces wgmma_pieces(const Step& step, const lower::Matrix& matrix, Factor factor);

}  // namespace warpsan::machine
