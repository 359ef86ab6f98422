#include "check/masks.h"

#include "check/diagnosis.h"

namespace warpsan::check {

using fault::WrongMask;
using repair::ChangeMask;

void check_mask(const LaunchInfo& launch, const machine::CollectiveEvent& event, Departures& departures,
                Findings& findings) {
  const Where& where = event.where;
  const auto diagnose = [&](WrongMask::Kind kind, const Where& culprits, ChangeMask::Change change) {
    return Diagnosis{Kind::kWarpMask,
                     Severity::kError,
                     &launch,
                     WrongMask{kind, where, event.named, culprits},
                     {ChangeMask{change, where.pc}}};
  };
  if (const LaneMask unnamed = where.lanes & ~event.named; unnamed != 0) {
    return findings.add(
        diagnose(WrongMask::kLeavesOutCaller, where.with_lanes(unnamed), ChangeMask::kNameOwnGroup),
        lane_count(unnamed), where.pc);
  }
  if (const LaneMask inactive = event.named & event.live & ~where.lanes; inactive != 0) {
    return findings.add(
        diagnose(WrongMask::kNamesInactiveLanes, where.with_lanes(inactive), ChangeMask::kBallotBeforeBranch),
        lane_count(where.lanes), where.pc);
  }
  if ((event.named & ~event.live) == 0) return;
  for (const Departure& departure : departures.of_block(where.block_slot)) {
    Where gone = departure.where.with_lanes(departure.where.lanes & event.named);
    if (gone.warp != where.warp || gone.lanes == 0 || !departures.went_round(departure, where.pc)) continue;
    gone.pc = departure.last_access;
    findings.add(diagnose(WrongMask::kNamesBypassingLanes, gone, ChangeMask::kBallotBeforeBranch),
                 lane_count(where.lanes), where.pc, gone.pc);
  }
}

}  // namespace warpsan::check
