#include "machine/parking.h"

#include <algorithm>

#include "machine/ops/ops.h"
#include "support/invariant.h"

namespace warpsan::machine {
namespace {

void report(Launch& launch, const Cta& cta, const Warp& warp, const Watch& watch, FragileWait::Kind kind) {
  launch.observer->waited({{cta.block_slot, warp.index, cta.block, watch.loop->site, watch.lanes}, kind});
}

}  // namespace

bool waits_on_mbarrier(const Launch& launch, const Watch& watch) {
  const lower::Op& site = launch.program.ops[watch.loop->site];
  return site.code == lower::Code::kLoad && launch.program.accesses[site.detail].route.tests_mbarrier;
}

void wake(Warp& warp, size_t watch) {
  const LaneMask lanes = warp.watches[watch].lanes;
  const auto path = std::ranges::find(warp.paths.all, lanes, &Path::lanes);
  invariant(path != warp.paths.all.end() && path->state == Path::State::kParked, "a watch has a parked path");
  path->state = Path::State::kReady;
  warp.watches.erase(warp.watches.begin() + static_cast<s64>(watch));
}

void wake_block(Cta& cta) {
  if (!cta.is_parked) return;
  cta.is_parked = false;
  cta.idle_watches.clear();
  for (Warp& warp : cta.warps) drop_probes(cta, warp, kAllLanes);
}

bool has_changed_watch(const Cta& cta) {
  bool changed = false;
  for_each_watch(cta, [&](const Watch& watch) { changed = changed || watch.has_changed(); });
  return changed;
}

void wake_for_others(Launch& launch, Cta& cta, Warp& warp) {
  if (warp.spun_on && warp.spun_on->has_changed()) warp.spun_on.reset();
  for (size_t i = warp.watches.size(); i-- > 0;) {
    const Watch& watch = warp.watches[i];
    if (!watch.has_changed()) continue;
    if (watch.depends_on) report(launch, cta, warp, watch, *watch.depends_on);
    wake(warp, i);
  }
}

void wake_for_own_warp(Launch& launch, Cta& cta, Warp& warp, LaneMask writers) {
  const auto blame_writers = [&](const Watch& watch) {
    if ((writers & ~watch.lanes) != 0 && !watch.is_host_visible && !waits_on_mbarrier(launch, watch)) {
      report(launch, cta, warp, watch, FragileWait::Kind::kOnOwnWarp);
    }
  };
  if (warp.spun_on && warp.spun_on->has_changed()) {
    blame_writers(*warp.spun_on);
    warp.spun_on.reset();
  }
  for (size_t i = warp.watches.size(); i-- > 0;) {
    if (!warp.watches[i].has_changed()) continue;
    blame_writers(warp.watches[i]);
    wake(warp, i);
  }
}

}  // namespace warpsan::machine
