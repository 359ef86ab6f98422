#include "check/hang/stuck_mbarriers.h"

#include <algorithm>

namespace warpsan::check {
namespace {

using namespace repair;
using cause::StuckMbarriers;
using machine::Wait;

// A phase that has all its arrivals or unexpected bytes, or at least something, is nearer to the cause than
// one that merely waits.
int nearness(const Wait& wait) {
  if (wait.mbarrier->pending_arrivals == 0 || wait.mbarrier->pending_bytes < 0) return 2;
  return wait.mbarrier->supplies.empty() ? 0 : 1;
}

StuckMbarriers::Kind shortfall_of(const machine::Mbarrier& mbarrier, bool is_alone) {
  if (mbarrier.pending_arrivals == 0)
    return mbarrier.pending_bytes > 0 ? StuckMbarriers::kMissingBytes : StuckMbarriers::kExtraBytes;
  return is_alone ? StuckMbarriers::kNoArrivalLeft : StuckMbarriers::kBlockEachOther;
}

}  // namespace

StuckMbarriers find_stuck_mbarriers(const LaunchInfo& launch, const machine::Stall& stall) {
  std::vector<Wait> waits;
  std::ranges::copy_if(stall.waits, std::back_inserter(waits),
                       [](const Wait& wait) { return wait.mbarrier != nullptr; });
  std::ranges::stable_sort(waits, std::greater(), nearness);
  const Clustering clustering = launch.clustering();
  StuckMbarriers stuck;
  for (const Wait& wait : waits) {
    if (clustering.cluster_of(wait.where.block) != clustering.cluster_of(waits[0].where.block)) continue;
    auto found = std::ranges::find(stuck.mbarriers, wait.mbarrier, [](const StuckMbarriers::Mbarrier& each) {
      return each.example.mbarrier;
    });
    if (found == stuck.mbarriers.end()) found = stuck.mbarriers.insert(found, {wait});
    found->waiters.push_back(wait.where);
  }
  stuck.kind = shortfall_of(*waits[0].mbarrier, stuck.mbarriers.size() == 1);
  return stuck;
}

std::vector<Repair> repairs_for(const StuckMbarriers& stuck) {
  const Wait& wait = stuck.mbarriers[0].example;
  const machine::Mbarrier& mbarrier = *wait.mbarrier;
  const auto change_count = [&](ChangeMbarrierCount::Change change) {
    return ChangeMbarrierCount{change, wait.where.pc, mbarrier.initialised_at.pc, mbarrier.count};
  };
  if (mbarrier.pending_arrivals == 0) return {change_count(ChangeMbarrierCount::kMatchBytes)};
  std::vector<Repair> repairs;
  if (mbarrier.pending_bytes < 0) {
    repairs = {change_count(ChangeMbarrierCount::kExpectBytes)};
  } else if (stuck.kind == StuckMbarriers::kBlockEachOther) {
    repairs = {change_count(ChangeMbarrierCount::kFindSkippedArrival)};
  } else if (mbarrier.supplies.empty() && mbarrier.phase >= 2) {
    repairs = {ChangeMbarrierWait{.change = ChangeMbarrierWait::kKeepUpWithPhase,
                                  .at = wait.where.pc,
                                  .phase = mbarrier.phase - 2,
                                  .mbarrier = location_of(wait)}};
  }
  repairs.emplace_back(change_count(ChangeMbarrierCount::kMatchCount));
  return repairs;
}

}  // namespace warpsan::check
