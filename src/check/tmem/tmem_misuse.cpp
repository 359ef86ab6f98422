#include "check/tmem/tmem_misuse.h"

namespace warpsan::check {
namespace {

using Misuse = machine::TmemMisuse::Kind;
using repair::ChangeAllocation;

struct Verdict {
  Kind kind = Kind::kInvalidAccess;
  ChangeAllocation repair = ChangeAllocation::kStayInside;
};

Verdict verdict_on(Misuse misuse) {
  switch (misuse) {
    case Misuse::kUnallocated:
      return {Kind::kInvalidAccess, ChangeAllocation::kStayInside};
    case Misuse::kFreed:
      return {Kind::kInvalidAccess, ChangeAllocation::kFreeLater};
    case Misuse::kOutsideQuarter:
      return {Kind::kInvalidAccess, ChangeAllocation::kUseOwnQuarter};
    case Misuse::kNotAnAllocation:
      return {Kind::kInvalidAccess, ChangeAllocation::kFreeAsAllocated};
    case Misuse::kBadCount:
      return {Kind::kInvalidAccess, ChangeAllocation::kRoundCount};
    case Misuse::kDifferentOperands:
      return {Kind::kInvalidAccess, ChangeAllocation::kAgreeInWarp};
    case Misuse::kPartialWarp:
      return {Kind::kWarpMask, ChangeAllocation::kUseWholeWarp};
    case Misuse::kAfterRelinquish:
      return {Kind::kBarrierMisuse, ChangeAllocation::kRelinquishLater};
    case Misuse::kGrowingAllocation:
      return {Kind::kBarrierMisuse, ChangeAllocation::kLargestFirst};
    case Misuse::kLeak:
      return {Kind::kBarrierMisuse, ChangeAllocation::kFreeBeforeExit};
    case Misuse::kNoPeer:
      return {Kind::kInvalidAccess, ChangeAllocation::kLaunchInPairs};
    case Misuse::kPeerNotStarted:
      return {Kind::kInvalidAccess, ChangeAllocation::kAwaitPeer};
    case Misuse::kMixedGroups:
      return {Kind::kBarrierMisuse, ChangeAllocation::kUseOneGroup};
    case Misuse::kPairDisagrees:
      break;
  }
  return {Kind::kBarrierMisuse, ChangeAllocation::kAgreeInPair};
}

}  // namespace

void report_tmem_misuse(const LaunchInfo& launch, const machine::TmemMisuse& event, Findings& findings) {
  const Findings::Key key{Checker::kTmem, launch.op(event.where.pc),
                          event.other ? launch.op(event.other->pc) : nullptr, static_cast<u32>(event.kind)};
  findings.add(key, 1, [&] {
    const Verdict verdict = verdict_on(event.kind);
    // The PTX ISA says only that it should not happen.
    const Severity severity = event.kind == Misuse::kGrowingAllocation ? Severity::kNote : Severity::kError;
    return Diagnosis{verdict.kind, severity, &launch, event, {verdict.repair}};
  });
}

}  // namespace warpsan::check
