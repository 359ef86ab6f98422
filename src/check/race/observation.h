// For its own word, a strong write precedes what follows a strong read of it, or of the atomics after it. A
// store also precedes all that its thread's later stores precede in this way.
#pragma once

#include "check/race/shadow.h"

namespace warpsan::check {

// `from_write` is the rest of a history. `precedes` says whether a read comes before the access in question.
template <typename Precedes>
bool is_observed_before(std::span<const Stamp> from_write, const Horizon& horizon, const Precedes& precedes) {
  const AccessKind& write = horizon.sites[from_write[0].site];
  if (!write.writes || !write.access->is_strong()) return false;
  const BlockRecord& writer = horizon.block_at(from_write[0].time);
  // A read from before the writer's launch may have left its log only after the write.
  const Time earliest =
      std::max(horizon.dead_watermark, horizon.own_block == nullptr ? writer.owner->watermark : 0);
  const auto stands_for_write = [&](Stamp store) {
    return write.is_store() && store.time >= earliest && store.thread == from_write[0].thread &&
           &horizon.block_at(store.time) == &writer;
  };
  // The observer is usually among the last, so look there first, and only then for a store in between.
  for (size_t index = from_write.size(); index-- > 1;) {
    const Stamp stamp = from_write[index];
    const AccessKind& site = horizon.sites[stamp.site];
    if (stamp.time < earliest || site.is_store() || !site.access->observes()) continue;
    const BlockRecord& reader = horizon.block_at(stamp.time);
    const lower::Scope distance = writer.scope_with(reader);
    if (!are_morally_strong(write, site, distance) || !precedes(reader, stamp)) continue;
    while (index > 0 && !horizon.sites[from_write[index].site].is_store()) --index;
    if (index == 0) return true;
    const Stamp store = from_write[index];
    if (stands_for_write(store) && are_morally_strong(horizon.sites[store.site], site, distance)) return true;
  }
  return false;
}

}  // namespace warpsan::check
