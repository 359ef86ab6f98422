#include "machine/pattern.h"

namespace warpsan::machine {

void Pattern::find_footprint(u32 bytes) const {
  const u64 one_lane = low_bits(bytes / 4);
  footprint_id_ = id;
  if (span + bytes <= 256) {
    u64 words = 0;
    for (const u32 step : steps) words |= one_lane << step / 4;
    footprint_[0] = {words, 0};
    footprint_size_ = 1;
    return;
  }

  u32 size = 0;
  WordChunk chunk{.index = steps[first_lane(lanes)] / 256};
  const auto add = [&](u32 index, u64 words) {
    footprint_[size] = chunk;
    const bool is_new = index != chunk.index;
    size += is_new ? 1 : 0;
    chunk = {(is_new ? 0 : chunk.words) | words, index};
  };
  for (const u32 lane : EachLane(lanes)) {
    const u32 word = steps[lane] / 4;
    add(word / 64, one_lane << word % 64);
    if (word % 64 + bytes / 4 > 64) add(word / 64 + 1, one_lane >> (64 - word % 64));
  }
  footprint_[size] = chunk;
  footprint_size_ = size + 1;
}

}  // namespace warpsan::machine
