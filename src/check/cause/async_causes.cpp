// Why an access does not follow the end of an asynchronous operation, or such an operation an access, and
// which wait would make it.
#include <algorithm>

#include "check/async/async_state.h"
#include "check/cause/explanation.h"

namespace warpsan::check {
namespace {

using namespace cause;
using namespace repair;

// Work in a group that no wait of its issuer has covered.
struct Unwaited {
  lower::Queue queue = lower::Queue::kCopies;
  Where issue;
  AsyncOp::MissedWait missed;
  Pc access = 0;        // that comes too early
  bool is_own = false;  // the access is the issuer's
  bool needs_source_only = false;
};

Pc next_wait(const lower::Program& program, const Unwaited& work) {
  const Pc issue = work.issue.pc;
  Pc first = kNoPc;
  for (const lower::Async& op : program.async) {
    if (op.kind != lower::Async::Kind::kWait || op.queue != work.queue || op.pc == kNoPc ||
        !program.leads_to(issue, op.pc))
      continue;
    // In a loop, those further down come before those of the next pass.
    if (first == kNoPc || op.pc - issue < first - issue) first = op.pc;
  }
  return first;
}

void explain_unwaited(const LaunchInfo& launch, const Unwaited& work, Explanation& out) {
  const auto suggest = [&](CoverByGroupWait::Change change, Pc wait, u32 pending = 0) {
    out.suggest(CoverByGroupWait{change, work.queue, work.issue.pc, work.access, wait, pending,
                                 work.needs_source_only, !work.is_own});
  };
  if (work.missed.pc != kNoPc && work.missed.commits_since == 0) {
    out.blame(GroupCause{GroupCause::kNotCommitted, work.issue, work.missed.pc});
    return suggest(CoverByGroupWait::kCommitBeforeWait, work.missed.pc);
  }
  if (work.missed.pc != kNoPc) {
    const u32 newer_groups = work.missed.commits_since - 1;
    out.blame(GroupCause{GroupCause::kLeftPending, work.issue, work.missed.pc, newer_groups});
    suggest(CoverByGroupWait::kLeaveFewerPending, work.missed.pc, newer_groups);
    return suggest(CoverByGroupWait::kCommitLaterGroups, work.missed.pc);
  }
  const Pc wait = next_wait(*launch.program, work);
  if (!work.is_own && work.issue.pc < wait && wait < work.access) {
    out.blame(GroupCause{GroupCause::kWaitNotReached, work.issue, wait});
    return out.suggest(
        InsertBarrier{InsertBarrier::kAfterGroupWait, BarrierScope::kBlock, wait, work.access});
  }
  out.blame(GroupCause{work.is_own ? GroupCause::kNoWait : GroupCause::kNoWaitByOtherThread, work.issue});
  suggest(wait != kNoPc ? CoverByGroupWait::kMoveWaitEarlier : CoverByGroupWait::kAddCommitAndWait, wait);
}

bool is_same_thread(const Where& a, const Where& b) {
  return a.block == b.block && a.warp == b.warp && (a.lanes & b.lanes) != 0;
}

Unwaited unwaited_product(const Groups::Products::Issue& issue, const Groups::Products& products, Pc access,
                          bool is_own) {
  Unwaited work{.queue = lower::Queue::kProducts, .issue = issue.where, .access = access, .is_own = is_own};
  if (products.commits_at_last_wait + (products.had_uncommitted_at_last_wait ? 1 : 0) > issue.group)
    work.missed = {products.last_wait, products.commits_at_last_wait - issue.group};
  return work;
}

PhaseCause cause_in_wait(PhaseCause::Kind kind, const machine::ByteRange& mbarrier, u32 phase,
                         const Mbarriers::Use& wait) {
  return {kind, location_of(mbarrier), phase, wait.moment.where.pc, wait.parity, wait.phases};
}

// For a race whose earlier side is an asynchronous operation that has not ended for the later side.
class UnendedOperation {
 public:
  UnendedOperation(const Race& race, Explanation& out)
      : race_(race),
        out_(out),
        launch_(race.later.launch()),
        async_op_(*race.earlier.async_op),
        later_(race.later.where()) {}

  void explain() const {
    if (&async_op_ == race_.later.async_op) return out_.blame(IssueCause{IssueCause::kLanesShareTarget});
    const bool is_read_of_target = race_.earlier.writes && !race_.later.writes;
    if (is_read_of_target &&
        !viewer_at(*race_.order, later_).follows(*async_op_.block, race_.earlier.stamp)) {
      out_.blame(IssueCause{IssueCause::kReadUnorderedWithIssue});
      out_.suggest(
          InsertBarrier{InsertBarrier::kBeforeRefill, BarrierScope::kBlock, later_.pc, async_op_.where.pc});
    }
    if (async_op_.copy == nullptr) return explain_product();
    if (!async_op_.mbarrier) return explain_grouped_copy();
    explain_unawaited_phase(race_, *async_op_.mbarrier, async_op_.ticket, out_);
  }

 private:
  void suggest(CoverByGroupWait::Change change, Pc wait) const {
    const lower::Queue queue = async_op_.copy != nullptr ? async_op_.copy->queue : lower::Queue::kProducts;
    out_.suggest(CoverByGroupWait{change, queue, async_op_.where.pc, later_.pc, wait});
  }

  void explain_product() const {
    const Where& issue = async_op_.where;
    const Groups::Products& products = race_.async->groups[issue.block_slot].products(issue.warp);
    if (products.ended > async_op_.ticket) {
      out_.blame(GroupCause{GroupCause::kEndedForWarpgroupOnly, issue, products.last_wait});
      return suggest(CoverByGroupWait::kMoveBarrierAfterWait, products.last_wait);
    }
    const bool is_own = later_.block == issue.block &&
                        later_.warp / lower::kWarpsInWarpgroup == issue.warp / lower::kWarpsInWarpgroup;
    explain_unwaited(launch_, unwaited_product({issue, async_op_.ticket}, products, later_.pc, is_own), out_);
  }

  void explain_grouped_copy() const {
    const bool is_target = race_.earlier.writes;
    const Where issuers = async_op_.where.with_lanes(async_op_.issuers(race_.earlier.lane()));
    const Where unwaited =
        issuers.with_lanes(issuers.lanes & ~nonzero_lanes(is_target ? async_op_.ended : async_op_.freed));
    if (unwaited.lanes == 0) {
      const Pc wait = is_target ? async_op_.target_wait : async_op_.source_wait;
      out_.blame(GroupCause{GroupCause::kEndedForIssuerOnly, issuers, wait});
      return suggest(CoverByGroupWait::kMoveBarrierAfterWait, wait);
    }
    if ((unwaited.lanes & ~nonzero_lanes(async_op_.freed)) == 0) {
      out_.blame(GroupCause{GroupCause::kFreesSourceOnly, unwaited, async_op_.source_wait});
      return suggest(CoverByGroupWait::kWaitForTarget, async_op_.source_wait);
    }
    const auto arrives_for_copies = [](const lower::Async& op) {
      return op.kind == lower::Async::Kind::kArriveForCopies;
    };
    if (async_op_.is_small_copy() && std::ranges::any_of(launch_.program->async, arrives_for_copies))
      suggest(CoverByGroupWait::kArriveForCopies, kNoPc);
    const Unwaited work{.queue = async_op_.copy->queue,
                        .issue = unwaited,
                        .missed = async_op_.missed,
                        .access = later_.pc,
                        .is_own = is_same_thread(unwaited, later_),
                        .needs_source_only = async_op_.copy->is_bulk() && !is_target};
    explain_unwaited(launch_, work, out_);
  }

  const Race& race_;
  Explanation& out_;
  const LaunchInfo& launch_;
  const AsyncOp& async_op_;
  Where later_;
};

// Returns whether the earlier access may have been meant to follow the copy, and came behind a stale wait.
bool explain_stale_wait(const Race& race, Explanation& out) {
  const std::optional<machine::ByteRange>& mbarrier = race.later.async_op->mbarrier;
  if (!mbarrier) return false;
  const Mbarriers::State& state = race.async->mbarriers.state_of(*mbarrier);
  const Mbarriers::Use* const wait = state.last_wait(race.earlier.where());
  if (wait == nullptr || !wait->is_stale) return false;
  out.blame(cause_in_wait(PhaseCause::kStaleWait, *mbarrier, state.ended, *wait));
  out.suggest(ChangeMbarrierWait{.change = ChangeMbarrierWait::kUseParityOfPhase,
                                 .at = wait->moment.where.pc,
                                 .phase = state.ended,
                                 .mbarrier = location_of(*mbarrier)});
  return true;
}

// For an asynchronous operation that does not follow a thread's access.
void explain_early_issue(const Race& race, Explanation& out) {
  if (explain_stale_wait(race, out)) return;
  out.blame(IssueCause{IssueCause::kIssuedEarly});
  DelayIssue delay{DelayIssue::kInsertBarrier, race.earlier.access, race.later.pc()};
  if (const std::optional<Moment> arrival = race.async->mbarriers.last_arrival(race.earlier.where())) {
    const bool came_first = arrival->time < race.earlier.stamp.time;
    if (came_first) out.blame(IssueCause{IssueCause::kArrivedBeforeAccess, arrival->where.pc});
    delay.change = came_first ? DelayIssue::kMoveArrivalAfterAccess : DelayIssue::kWaitForArrival;
    delay.arrival = arrival->where.pc;
  }
  out.suggest(delay);
}

}  // namespace

void explain_unawaited_phase(const Race& race, const machine::ByteRange& mbarrier, Time ticket,
                             Explanation& out) {
  const Where later = race.later.where();
  const Mbarriers& mbarriers = race.async->mbarriers;
  if (race.earlier.block->is_finished || ticket < mbarriers.state_of(mbarrier).base)
    return out.blame(PhaseCause{PhaseCause::kEndsOnLostMbarrier, location_of(mbarrier)});
  const Mbarriers::State& state = mbarriers.state_of(mbarrier);
  const u32 phase = ticket - state.base;
  out.blame(PhaseCause{PhaseCause::kEndsWithPhase, location_of(mbarrier), phase});
  const Mbarriers::Use* const wait = state.last_wait(later);
  const auto suggest_change = [&](ChangeMbarrierWait::Change change, Pc at) {
    out.suggest(
        ChangeMbarrierWait{.change = change, .at = at, .phase = phase, .mbarrier = location_of(mbarrier)});
  };
  if (wait == nullptr) {
    out.blame(PhaseCause{PhaseCause::kNoWait, location_of(mbarrier), phase});
    suggest_change(ChangeMbarrierWait::kAddBefore, later.pc);
  } else if (!wait->has_passed) {
    out.blame(cause_in_wait(PhaseCause::kTestFailed, mbarrier, phase, *wait));
    suggest_change(ChangeMbarrierWait::kRepeatTest, wait->moment.where.pc);
  } else if (wait->phases > phase) {
    out.blame(cause_in_wait(PhaseCause::kRelaxedWait, mbarrier, phase, *wait));
    out.suggest(InsertFence{InsertFence::kAfterMbarrierWait, lower::Scope::kCta, wait->moment.where.pc});
  } else {
    out.blame(cause_in_wait(PhaseCause::kWaitForEarlierPhase, mbarrier, phase, *wait));
    suggest_change(ChangeMbarrierWait::kWaitForEachPhase, wait->moment.where.pc);
  }
}

void explain_async(const Race& race, Explanation& out) {
  if (race.earlier.async_op == nullptr) return explain_early_issue(race, out);
  if (race.earlier.async_op->is_tmem()) return explain_tmem_work(race, out);
  UnendedOperation(race, out).explain();
}

void explain_pending_product(const LaunchInfo& launch, const Groups::Products::Issue& issue,
                             const Groups::Products& products, Pc read, Explanation& out) {
  explain_unwaited(launch, unwaited_product(issue, products, read, true), out);
}

}  // namespace warpsan::check
