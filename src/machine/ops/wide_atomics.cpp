// PTX ISA, "atom": on `.b128` there are only `exch` and `cas`, so no arithmetic is needed.
#include <cstring>

#include "machine/ops/access.h"

namespace warpsan::machine {

void swap_wide(Step& step, const lower::Op& op, AccessEvent& event, Loaded& loaded) {
  constexpr u32 kWords = 4;
  Region& region = *event.region;
  const lower::Access& access = *event.access;
  // The new value comes first, and then what a CAS expects.
  std::array<lower::Slot, kWords> expected{op.operands.sources.back()};
  std::ranges::copy(access.atomic.last_sources, expected.begin() + 1);

  for (const u32 lane : EachLane(event.where.lanes)) {
    const u32 offset = event.offset(lane);
    std::array<u32, kWords> old;
    std::array<u32, kWords> fresh;
    std::memcpy(old.data(), region.data + offset, sizeof old);
    for (u32 word = 0; word < kWords; ++word) {
      const u32 at = offset + 4 * word;
      loaded.values[word][lane] = old[word];
      loaded.taints[word].set(lane,
                              sourced(step, region.taint(at, 4), region.object, region.offset_in_object(at)));
      fresh[word] = step.source(op, lower::kFirstValue + word)[lane];
      if (access.atomic.is_cas && old[word] != step.registers.read(expected[word])[lane])
        event.failed |= lane_bit(lane);
    }
    event.changed_bytes[lane] = differing_bytes(old[0], fresh[0]);
    if (has_lane(event.failed, lane)) continue;
    std::memcpy(region.data + offset, fresh.data(), sizeof fresh);
    for (u32 word = 0; word < kWords; ++word) {
      region.set_taint(offset + 4 * word, 4, stored_taint(step, op, Pieces(access), word, lane));
    }
  }
}

}  // namespace warpsan::machine
