// How the addresses of a warp's lanes lie to each other. An instruction nearly always has the pattern that it
// had last time, so what is derived from one is worked out once.
#pragma once

#include <span>

#include "support/lanes.h"

namespace warpsan::machine {

// Some of 64 neighbouring words.
struct WordChunk {
  u64 words = 0;
  u32 index = 0;
};

class Pattern {
 public:
  Lanes steps{};  // from the lowest address; a lane that takes no part has another lane's
  u64 id = 0;     // equal ids mean equal patterns
  LaneMask lanes = 0;
  u32 span = 0;                // the longest step
  bool is_contiguous = false;  // all 32 lanes, each right after the one before
  bool is_distinct = false;    // no two lanes have one address; for a scattered access, known only of a store

  void copy_from(const Pattern& other) {
    steps = other.steps;
    id = other.id;
    lanes = other.lanes;
    span = other.span;
    is_contiguous = other.is_contiguous;
    is_distinct = other.is_distinct;
  }

  bool knows_footprint() const { return footprint_id_ == id; }
  // The words that accesses of this width touch, counted from the first. The width is a multiple of 4.
  std::span<const WordChunk> footprint(u32 bytes) const {
    if (!knows_footprint()) find_footprint(bytes);
    return {footprint_.data(), footprint_size_};
  }

 private:
  void find_footprint(u32 bytes) const;

  mutable u64 footprint_id_ = 0;
  mutable u32 footprint_size_ = 0;
  mutable std::array<WordChunk, size_t{2} * kWarpSize> footprint_;
};

}  // namespace warpsan::machine
