#include "check/masks.h"

#include <fmt/format.h>

namespace warpsan::check {
namespace {

enum MaskFault : u32 { kWithoutSelf, kInactive, kBypassed };

report::Finding mask_finding(const LaunchInfo& launch, const machine::CollectiveEvent& event,
                             std::string_view problem) {
  report::Finding finding =
      launch.finding(report::Kind::kWarpMask, report::Severity::kError,
                     fmt::format("the mask of {} {}", launch.call_at(event.where.pc), problem));
  finding.sites = {launch.site(
      event.where, fmt::format("executed by {} with mask {:#010x}", launch.who(event.where), event.named))};
  return finding;
}

}  // namespace

void check_mask(const LaunchInfo& launch, const machine::CollectiveEvent& event, Departures& departures,
                Findings& findings) {
  const Where& where = event.where;
  const lower::Op* op = launch.op(where.pc);
  if (const LaneMask unnamed = where.lanes & ~event.named; unnamed != 0) {
    return findings.add({Checker::kMask, op, nullptr, kWithoutSelf}, lane_count(unnamed), [&] {
      report::Finding finding =
          mask_finding(launch, event, fmt::format("leaves out {}, which executed it", lanes_name(unnamed)));
      finding.notes = {
          "each lane that calls a collective has to be in the mask that it passes; otherwise its result is "
          "undefined, and the others do not wait for it"};
      finding.help = {
          "pass the mask of the calling lane's own group, or keep the other lanes from making the call"};
      return finding;
    });
  }
  if (const LaneMask inactive = event.named & event.live & ~where.lanes; inactive != 0) {
    return findings.add({Checker::kMask, op, nullptr, kInactive}, lane_count(where.lanes), [&] {
      report::Finding finding = mask_finding(
          launch, event,
          fmt::format("names {}, which did not execute it at the same time", lanes_name(inactive)));
      finding.notes = {
          "before Volta a collective cannot wait, so all the lanes of its mask have to execute it together, "
          "with that mask"};
      finding.help = {std::string(kBallotHelp)};
      return finding;
    });
  }
  if ((event.named & ~event.live) == 0) return;
  for (const Departure& departure : departures.of_block(where.block_slot)) {
    Where gone = departure.where.with_lanes(departure.where.lanes & event.named);
    if (gone.warp != where.warp || gone.lanes == 0 || !departures.went_round(departure, where.pc)) continue;
    gone.pc = departure.last_access;
    findings.add({Checker::kMask, op, launch.op(gone.pc), kBypassed}, lane_count(where.lanes), [&] {
      report::Finding finding =
          mask_finding(launch, event, fmt::format("names {}, which went round it", lanes_name(gone.lanes)));
      finding.sites.push_back(launch.site(gone, fmt::format("{} went on here instead", launch.who(gone))));
      finding.notes = {
          "a collective waits for every lane of its mask; it went on here only because those lanes exited, "
          "and it hangs if they stop at a barrier first"};
      finding.help = {std::string(kBallotHelp)};
      return finding;
    });
  }
}

}  // namespace warpsan::check
