// Waking parked lanes. Stores do not look for watchers: the schedulers compare the watched words whenever
// they visit a warp, which also catches copies and the host's own stores.
//
// Invariant: each parked path has exactly one watch, with the same lanes.
//
// Waking too early is harmless, since the lanes are probed and parked again. A word that changes and changes
// back between two visits wakes nobody, as a GPU's polling might miss it too.
#pragma once

#include "machine/state.h"

namespace warpsan::machine {

// Before a warp runs, any change is another warp's; after one of its paths has run, that path's.
void wake_for_others(Launch& launch, Cta& cta, Warp& warp);
void wake_for_own_warp(Launch& launch, Cta& cta, Warp& warp, LaneMask writers);

bool waits_on_mbarrier(const Launch& launch, const Watch& watch);

void wake(Warp& warp, size_t watch);
void wake_block(Cta& cta);

template <typename Block, typename Visit>
void for_each_watch(Block& cta, const Visit& visit) {
  for (auto& watch : cta.idle_watches) visit(watch);
  for (auto& warp : cta.warps) {
    for (auto& watch : warp.watches) visit(watch);
  }
}

bool has_changed_watch(const Cta& cta);

// Wakes the lanes whose watch the predicate picks, and returns whether there were any.
template <typename Predicate>
bool wake_if(Cta& cta, const Predicate& predicate) {
  bool woke = false;
  for (const Watch& watch : cta.idle_watches) woke |= predicate(watch);
  for (Warp& warp : cta.warps) {
    for (size_t i = warp.watches.size(); i-- > 0;) {
      if (!predicate(warp.watches[i])) continue;
      wake(warp, i);
      woke = true;
    }
  }
  if (woke) wake_block(cta);
  return woke;
}

}  // namespace warpsan::machine
