#include "check/async/misuse.h"

namespace warpsan::check {
namespace {

using namespace repair;
using fault::PeerNotRunning;
using fault::UnorderedSignal;
using machine::ByteRange;

InsertBarrier barrier_between(const Where& first, const Where& second) {
  return {InsertBarrier::kAroundInit,
          first.block == second.block ? BarrierScope::kBlock : BarrierScope::kCluster, first.pc, second.pc};
}

}  // namespace

void MisuseReport::machine_found(const machine::AsyncMisuse& event) const {
  using Misuse = machine::AsyncMisuse::Kind;
  const Pc pc = event.where.pc;
  Diagnosis diagnosis{event.kind == Misuse::kBadOperands ? Kind::kInvalidAccess : Kind::kBarrierMisuse,
                      Severity::kError, &launch_, event};
  if (event.kind == Misuse::kUninitialised) {
    diagnosis.repairs = {ChangeMbarrierCount{ChangeMbarrierCount::kInitialiseFirst, pc}};
  } else if (event.kind == Misuse::kTooManyArrivals) {
    diagnosis.repairs = {ChangeMbarrierCount{ChangeMbarrierCount::kRaiseCount, pc}};
  } else if (event.kind == Misuse::kArrivesTwice) {
    diagnosis.repairs = {ChangeBarrier{ChangeBarrier::kWaitBetweenArrivals, pc}};
  } else if (event.kind == Misuse::kWrongDirection) {
    diagnosis.repairs = {ChangeRegisters::kFixDirection};
  } else if (event.kind == Misuse::kDifferentCounts || event.kind == Misuse::kSkippedByWarp) {
    diagnosis.repairs = {ChangeRegisters::kSetInWholeWarpgroup};
  } else if (event.kind == Misuse::kAheadOfWarpgroup) {
    diagnosis.repairs = {ChangeRegisters::kSynchroniseBetween, ChangeRegisters::kSetInWholeWarpgroup};
  } else if (event.kind == Misuse::kServedByExitedWarp) {
    diagnosis.severity = Severity::kNote;
    diagnosis.repairs = {ChangeRegisters::kBalance};
  }
  add(diagnosis, event.where);
}

void MisuseReport::early_use(const ByteRange& mbarrier, const Where& use, const Where& set_up,
                             bool has_run) const {
  Repair repair = barrier_between(set_up, use);
  if (has_run) repair = InsertFence{InsertFence::kAfterMbarrierInit, lower::Scope::kCluster, set_up.pc};
  const fault::EarlyMbarrierUse fault{location_of(mbarrier), use, set_up, has_run};
  add({Kind::kBarrierMisuse, Severity::kError, &launch_, fault, {repair}}, use, set_up.pc);
}

void MisuseReport::late_use(const ByteRange& mbarrier, const Where& use, const Where& end) const {
  const bool is_copy = launch_.op(use.pc)->code == lower::Code::kAsync &&
                       (launch_.async_at(use.pc).copies() || launch_.async_at(use.pc).is_tmem());
  Repair repair = barrier_between(use, end);
  if (is_copy) repair = ChangeMbarrierWait{ChangeMbarrierWait::kAddBeforeReset, end.pc, use.pc};
  const fault::LateMbarrierUse fault{location_of(mbarrier), use, end};
  add({Kind::kBarrierMisuse, Severity::kError, &launch_, fault, {repair}}, use, end.pc);
}

void MisuseReport::live_access(const report::MemoryLocation& mbarrier, const Where& access,
                               const Where& set_up, bool writes) const {
  const fault::LiveMbarrierAccess fault{mbarrier, access, set_up, writes};
  const ChangeMbarrierCount repair{ChangeMbarrierCount::kInvalidateFirst, access.pc};
  add({Kind::kBarrierMisuse, Severity::kError, &launch_, fault, {repair}}, access, set_up.pc);
}

void MisuseReport::overtaking_arrival(const ByteRange& mbarrier, const Where& where, const Where& overtaken,
                                      u32 phase) const {
  const fault::OvertakingArrival fault{location_of(mbarrier), where, overtaken, phase};
  const ChangeMbarrierWait repair{ChangeMbarrierWait::kAddBeforeArrival, where.pc};
  add({Kind::kBarrierMisuse, Severity::kError, &launch_, fault, {repair}}, where, overtaken.pc);
}

void MisuseReport::early_arrival(const ByteRange& mbarrier, const Where& where, u32 phase) const {
  const UnorderedSignal fault{UnorderedSignal::kEarlyArrival, location_of(mbarrier), where, phase};
  add({Kind::kBarrierMisuse, Severity::kNote, &launch_, fault}, where);
}

void MisuseReport::arrival_before_bytes(const ByteRange& mbarrier, const Where& where, u32 phase) const {
  const UnorderedSignal fault{UnorderedSignal::kArrivalBeforeBytes, location_of(mbarrier), where, phase};
  const ChangeMbarrierWait repair{ChangeMbarrierWait::kAddBeforeArrival, where.pc};
  add({Kind::kBarrierMisuse, Severity::kError, &launch_, fault, {repair}}, where);
}

void MisuseReport::early_bytes(const ByteRange& mbarrier, const Where& where, u32 phase) const {
  const UnorderedSignal fault{UnorderedSignal::kEarlyBytes, location_of(mbarrier), where, phase};
  const ChangeMbarrierWait repair{ChangeMbarrierWait::kAddBeforeNextCopy, where.pc};
  add({Kind::kBarrierMisuse, Severity::kError, &launch_, fault, {repair}}, where);
}

void MisuseReport::late_expectation(const ByteRange& mbarrier, const Where& where) const {
  const UnorderedSignal fault{UnorderedSignal::kLateExpectation, location_of(mbarrier), where};
  const ChangeMbarrierCount repair{ChangeMbarrierCount::kExpectBytesEarlier, where.pc};
  add({Kind::kBarrierMisuse, Severity::kError, &launch_, fault, {repair}}, where);
}

void MisuseReport::narrow_arrival(const ByteRange& mbarrier, const Where& where) const {
  const UnorderedSignal fault{UnorderedSignal::kNarrowArrival, location_of(mbarrier), where};
  const WidenScope repair{WidenScope::kArrival, where.pc};
  add({Kind::kBarrierMisuse, Severity::kNote, &launch_, fault, {repair}}, where);
}

void MisuseReport::narrow_wait(const ByteRange& mbarrier, const Where& where) const {
  const UnorderedSignal fault{UnorderedSignal::kNarrowWait, location_of(mbarrier), where};
  const WidenScope repair{WidenScope::kWait, where.pc};
  add({Kind::kBarrierMisuse, Severity::kNote, &launch_, fault, {repair}}, where);
}

void MisuseReport::pending_at_exit(const AsyncOp& async_op) const {
  const Where& issue = async_op.where;
  Repair repair = CoverByGroupWait{.change = CoverByGroupWait::kAddAtExit,
                                   .queue = lower::Queue::kBulkCopies,
                                   .issue = issue.pc,
                                   .frees_source_only = true};
  if (async_op.mbarrier)
    repair = InsertBarrier{InsertBarrier::kAfterPeerCopy, BarrierScope::kCluster, issue.pc};
  add({Kind::kDataRace, Severity::kNote, &launch_, fault::CopyPendingAtExit{issue}, {repair}}, issue);
}

void MisuseReport::lands_after_exit(const AsyncOp& async_op, const machine::Object& target, u64 owner) const {
  const PeerNotRunning fault{PeerNotRunning::kCopyAfterExit, async_op.where, &target, owner};
  const ChangeMbarrierWait repair{.change = ChangeMbarrierWait::kAddBeforeExit,
                                  .mbarrier = location_of(*async_op.mbarrier)};
  add({Kind::kInvalidAccess, Severity::kError, &launch_, fault, {repair}}, async_op.where);
}

void MisuseReport::partial_product(const Where& where, u32 absent) const {
  const ChangeControlFlow repair{ChangeControlFlow::kIssueInWholeWarpgroup, where.pc};
  add({Kind::kBarrierMisuse, Severity::kError, &launch_, fault::PartialProduct{where, absent}, {repair}},
      where);
}

void MisuseReport::outside_lifetime(const Where& where, const machine::Object& object, u64 owner,
                                    bool is_early) const {
  const PeerNotRunning fault{is_early ? PeerNotRunning::kAccessBeforeStart : PeerNotRunning::kAccessAfterExit,
                             where, &object, owner};
  const InsertBarrier repair =
      is_early ? InsertBarrier{InsertBarrier::kBeforePeerAccess, BarrierScope::kCluster, kNoPc, where.pc}
               : InsertBarrier{InsertBarrier::kAfterPeerAccess, BarrierScope::kCluster, where.pc, kNoPc};
  add({Kind::kInvalidAccess, Severity::kError, &launch_, fault, {repair}}, where);
}

}  // namespace warpsan::check
