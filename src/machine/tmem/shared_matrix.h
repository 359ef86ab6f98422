// A matrix in shared memory, as the descriptor of a `tcgen05` instruction lays it out. A *line* is a row of A
// or a column of B. PTX ISA, "Shared memory descriptor" and "Canonical Layouts".
#pragma once

#include "machine/tmem/footprint.h"
#include "support/result.h"

namespace warpsan::machine {

// Line after line, each element in the low bits of a word.
struct MatrixElements {
  std::vector<u32> values;
  std::vector<Taint> taints;  // empty while all are defined

  void reset(size_t count) {
    values.assign(count, 0);
    taints.clear();
  }
  Taint taint(size_t index) const { return taints.empty() ? Taint{} : taints[index]; }
  void set_taint(size_t index, Taint taint);
  // One that stands for so many elements from `first` on.
  Taint any_taint(size_t first, size_t count) const;
};

class SharedMatrix {
 public:
  // Memory is read in pieces of 16 bytes.
  static constexpr u32 kPieceBytes = 16;

  struct Format {
    u32 bits = 8;        // of an element
    u32 per_piece = 16;  // elements; padding may follow them
    u32 depth = 0;       // the elements in a line
    bool is_k_major = true;
  };

  static Result<SharedMatrix> decode(u64 descriptor, Format format);

  // Puts `count` lines, from `first` on, into `elements` from its line `into` on.
  void read(TmemFootprint& footprint, Cta& cta, u32 first, u32 count, MatrixElements& elements,
            u32 into) const;

 private:
  class Piece;

  // Of the piece that starts with this element.
  u32 address_of(u32 line, u32 k) const;

  Format format_;
  u32 start_ = 0;
  u32 leading_ = 0;
  u32 stride_ = 0;
  u32 base_offset_ = 0;
  u32 width_ = kPieceBytes;      // of a row of the swizzling pattern, in bytes
  bool has_wide_atoms_ = false;  // it swizzles 32 bytes at a time
};

}  // namespace warpsan::machine
