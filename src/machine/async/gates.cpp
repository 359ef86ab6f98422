// The waits for a cluster and for a warpgroup. A path that cannot pass stays at its operation, and tries it
// again whenever what it waits for may have changed.
#include <algorithm>

#include "machine/async/async_step.h"
#include "machine/tmem/tmem.h"

namespace warpsan::machine {
namespace {

std::span<Warp> warpgroup_of(Step& step) {
  const std::span<Warp> from_first =
      std::span(step.cta.warps).subspan(step.warp.index - step.warp.index % lower::kWarpsInWarpgroup);
  return from_first.first(std::min<size_t>(from_first.size(), lower::kWarpsInWarpgroup));
}

void complete_if_all_arrived(Step& step) {
  Cta& first = *step.cta.cluster[0];
  if (!first.has_cluster_arrivals) return;
  const auto has_arrived = [](const Warp& warp) { return (warp.paths.live() & ~warp.cluster_arrived) == 0; };
  for (const std::unique_ptr<Cta>& cta : step.cta.cluster) {
    if (!std::ranges::all_of(cta->warps, has_arrived)) return;
  }
  first.has_cluster_arrivals = false;
  ++step.launch.phases_ended;
  for (const std::unique_ptr<Cta>& cta : step.cta.cluster) {
    for (Warp& warp : cta->warps) warp.cluster_passed = std::exchange(warp.cluster_arrived, 0);
    open_gates(cta->warps);
  }
  tell(step, &AsyncObserver::cluster_barrier_completed, first.block_slot);
}

}  // namespace

bool stop_at_gate(Step& step) {
  Path& path = step.warp.paths.all.back();
  path.pc = step.pc;
  path.state = Path::State::kAtGate;
  return false;
}

void open_gates(std::span<Warp> warps) {
  for (Warp& warp : warps) {
    for (Path& path : warp.paths.all) {
      if (path.state == Path::State::kAtGate) path.state = Path::State::kReady;
    }
  }
}

void arrive_in_cluster(const AsyncStep& at) {
  Warp& warp = at.step.warp;
  if (const LaneMask again = at.lanes & (warp.cluster_arrived | warp.cluster_passed)) {
    tell(at.step, &AsyncObserver::misused,
         AsyncMisuse{at.where().with_lanes(again), AsyncMisuse::Kind::kArrivesTwice});
  }
  warp.cluster_arrived |= at.lanes;
  warp.cluster_passed &= ~at.lanes;
  at.step.cta.cluster[0]->has_cluster_arrivals = true;
  tell(at.step, &AsyncObserver::executed, at.where(), at.op);
  complete_if_all_arrived(at.step);
}

bool wait_for_cluster(const AsyncStep& at) {
  Warp& warp = at.step.warp;
  if ((at.lanes & ~warp.cluster_passed) != 0) return stop_at_gate(at.step);
  warp.cluster_passed &= ~at.lanes;
  tell(at.step, &AsyncObserver::executed, at.where(), at.op);
  return true;
}

// The lanes have just met, but may be on several paths. The first of them acts for the warp.
void commit_products(const AsyncStep& at) {
  const LaneMask live = at.step.warp.paths.live();
  if (!has_lane(at.lanes, first_lane(live))) return;
  ++at.step.warp.product_groups;
  tell(at.step, &AsyncObserver::executed, at.where().with_lanes(live), at.op);
  open_gates(warpgroup_of(at.step));
}

// A product is the work of the whole warpgroup, so none has ended until all its warps have issued it.
bool wait_for_products(const AsyncStep& at) {
  const u32 committed = at.step.warp.product_groups;
  const u32 needed = committed - std::min(committed, at.op.number);
  const auto lags = [&](const Warp& warp) { return warp.paths.live() != 0 && warp.product_groups < needed; };
  if (std::ranges::any_of(warpgroup_of(at.step), lags)) return stop_at_gate(at.step);
  tell(at.step, &AsyncObserver::executed, at.where(), at.op);
  return true;
}

void resolve_gates(Step& step) {
  if (step.cta.register_pool != nullptr && step.warp.paths.live() == 0) leave_register_pool(step);
  if (step.cta.tensor_memory != nullptr && step.cta.live_warps == 0) report_leaked_columns(step);
  open_gates(warpgroup_of(step));
  complete_if_all_arrived(step);
}

}  // namespace warpsan::machine
