// PTX ISA, "Sparse matrix storage". Each row of a sparse A is cut into *chunks*, and half of each is stored.
// Four bits of metadata have two indices, each of a quarter of the chunk, which say where that half belongs.
#pragma once

#include <vector>

#include "isa/fragments.h"

namespace warpsan::isa {

struct Sparsity {
  static constexpr u32 kRows = 16;

  // Where a chunk's four bits are in the metadata's register.
  struct Field {
    u8 lane = 0;
    u8 position = 0;
  };

  // `depth` is that of the whole A. `selector` is below `selectors_for` it.
  Sparsity(Element type, u32 depth, u32 selector, bool needs_order);
  static u32 selectors_for(Element type, u32 depth);

  u32 stored_in_chunk;
  bool is_ordered;                               // the first index has to be the lower
  std::vector<std::array<Field, kRows>> chunks;  // from left to right

  static u32 indices_at(Field field, const Lanes& metadata) {
    return metadata[field.lane] >> field.position & 15;
  }
  bool allows(u32 indices) const;
  // The column, within its chunk, of one of the stored elements.
  u32 column_of(u32 indices, u32 stored) const;
};

}  // namespace warpsan::isa
