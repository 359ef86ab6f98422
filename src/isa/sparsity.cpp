#include "isa/sparsity.h"

#include <algorithm>

namespace warpsan::isa {
namespace {

u32 stored_in_chunk_of(Element type) { return width_of(type) == 8 ? 2 : std::min(32 / width_of(type), 4U); }

u32 chunks_in_row(Element type, u32 depth) { return depth / 2 / stored_in_chunk_of(type); }

}  // namespace

// The four lanes of a quad have the metadata of two rows, or those that the selector picks do.
u32 Sparsity::selectors_for(Element type, u32 depth) { return 16 / chunks_in_row(type, depth); }

Sparsity::Sparsity(Element type, u32 depth, u32 selector, bool needs_order)
    : stored_in_chunk(stored_in_chunk_of(type)), is_ordered(needs_order), chunks(chunks_in_row(type, depth)) {
  const u32 first_lane = selector * (4 / selectors_for(type, depth));
  for (u32 chunk = 0; chunk < chunks.size(); ++chunk) {
    for (u32 row = 0; row < kRows; ++row) {
      // Wide elements have both rows in one lane, and narrow ones a lane for each.
      const bool is_wide = width_of(type) >= 16;
      const u32 lane = is_wide ? chunk / 4 : chunk / 8 * 2 + row / 8;
      const u32 nibble = is_wide ? chunk % 4 + row / 8 * 4 : chunk % 8;
      chunks[chunk][row] = {static_cast<u8>(row % 8 * 4 + first_lane + lane), static_cast<u8>(4 * nibble)};
    }
  }
}

bool Sparsity::allows(u32 indices) const {
  const u32 first = indices % 4;
  const u32 second = indices / 4;
  if (stored_in_chunk == 1) return first % 2 == 0 && second == first + 1;
  return is_ordered ? first < second : first != second;
}

u32 Sparsity::column_of(u32 indices, u32 stored) const {
  if (stored_in_chunk == 1) return indices % 4 / 2;
  const u32 in_quarter = stored_in_chunk / 2;
  return (stored < in_quarter ? indices % 4 : indices / 4) * in_quarter + stored % in_quarter;
}

}  // namespace warpsan::isa
