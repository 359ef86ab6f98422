// Races that a barrier would prevent: why those that were executed did not, and where one has to go.
#include <algorithm>

#include "check/cause/evidence.h"

namespace warpsan::check {
namespace {

using namespace cause;
using namespace repair;

// The user's lines that lead to an operation, outermost first.
std::vector<u32> user_lines(const lower::Program& program, Pc pc) {
  std::vector<u32> lines;
  for (const source::Frame& frame : program.site(pc).stack) {
    if (frame.is_users()) lines.insert(lines.begin(), frame.line);
  }
  return lines;
}

class BarrierCauses : Evidence {
 public:
  explicit BarrierCauses(const Evidence& evidence)
      : Evidence(evidence), barrier_(race.order->last_barrier()) {}

  void explain() const {
    if (!in_one_block) return between_blocks();
    if (barrier_.time > since) return exited_before_barrier();
    if (race.relation() == Relation::kBlock) return between_warps();
    between_lanes();
  }

 private:
  void blame(BarrierCause::Kind kind, Pc at = kNoPc, LaneMask lanes = 0) const {
    out.blame(BarrierCause{kind, at, lanes});
  }

  void between_blocks() const {
    blame(BarrierCause::kDifferentBlocks, barrier_.time != 0 ? barrier_.pc : kNoPc);
    const bool in_one_cluster = race.earlier.block->scope_with(*race.later.block) == lower::Scope::kCluster;
    out.suggest(InsertBarrier{InsertBarrier::kBetween,
                              in_one_cluster ? BarrierScope::kCluster : BarrierScope::kGrid, first, second});
    if (!in_one_cluster) out.suggest(UsePrimitive::kGridBarrier);
  }

  void exited_before_barrier() const {
    blame(BarrierCause::kExitedBeforeBarrier, barrier_.pc);
    out.suggest(ChangeBarrier{ChangeBarrier::kReachBeforeExit, barrier_.pc});
  }

  void between_warps() const {
    const WarpOrder& other = race.order->warp(race.earlier.warp());
    for (const Mark& mark : {other.warp_barrier, warp.warp_barrier}) {
      if (mark.time <= barrier_.time || !lies_between(mark.pc)) continue;
      blame(BarrierCause::kJoinsOneWarp, mark.pc);
      return out.suggest(ChangeBarrier{ChangeBarrier::kWidenToBlock, mark.pc});
    }
    if (std::min(warp.mbarrier.time, other.mbarrier.time) >= std::max(barrier_.time, Time{1})) {
      if (blame_relaxed(other.mbarrier) || blame_relaxed(warp.mbarrier)) return;
      blame(BarrierCause::kArrivalNotAwaited);
      return out.suggest(
          ChangeMbarrierWait{ChangeMbarrierWait::kAddBetween, race.earlier.pc(), race.later.pc()});
    }
    if (warp.named_barrier.time > barrier_.time && lies_between(warp.named_barrier.pc)) {
      blame(BarrierCause::kJoinsOtherWarps, warp.named_barrier.pc);
    } else if (has_fence_between()) {
      blame(BarrierCause::kOnlyFence, writer.fence.pc);
    } else {
      blame(BarrierCause::kIndependentWarps);
    }
    suggest_barrier(BarrierScope::kBlock);
  }

  void between_lanes() const {
    const LaneMask both = lane_bit(race.earlier.lane()) | lane_bit(race.later.lane());
    const Mark& syncwarp = warp.warp_barrier;
    if (syncwarp.time > since && (syncwarp.lanes & both) != both) {
      blame(BarrierCause::kJoinsOtherLanes, syncwarp.pc, syncwarp.lanes);
      return out.suggest(ChangeMask{ChangeMask::kNameBothLanes, syncwarp.pc});
    }
    if (first != second && !program.leads_to(first, second) && !program.leads_to(second, first)) {
      blame(BarrierCause::kOppositeBranches);
      return out.suggest(ChangeControlFlow{ChangeControlFlow::kMoveAfterBranch, race.later.pc()});
    }
    if (warp.collective.time > since) {
      blame(BarrierCause::kOnlyCollective, warp.collective.pc);
    } else if (launch.is_lockstep) {
      blame(BarrierCause::kCompilerIgnoresLockstep);
    } else {
      blame(BarrierCause::kIndependentLanes);
      if (has_fence_between()) blame(BarrierCause::kOnlyFence, writer.fence.pc);
    }
    suggest_barrier(BarrierScope::kWarp);
    if (race.region->is_shared() && race.earlier.writes != race.later.writes)
      out.suggest(UsePrimitive::kWarpExchange);
  }

  // Returns whether that use of an mbarrier is relaxed.
  bool blame_relaxed(const Mark& mark) const {
    const bool is_arrival = launch.op(mark.pc)->code == lower::Code::kAsync;
    if (is_arrival ? !launch.async_at(mark.pc).is_relaxed : launch.access_at(mark.pc).acquires())
      return false;
    blame(is_arrival ? BarrierCause::kRelaxedArrival : BarrierCause::kRelaxedWait, mark.pc);
    out.suggest(InsertFence{is_arrival ? InsertFence::kBeforeArrival : InsertFence::kAfterMbarrierWait,
                            lower::Scope::kCta, mark.pc});
    return true;
  }

  bool has_fence_between() const { return writer.fence.time > since && lies_between(writer.fence.pc); }

  bool lies_between(Pc pc) const {
    return (program.leads_to(first, pc) && program.leads_to(pc, second)) ||
           (program.leads_to(second, pc) && program.leads_to(pc, first));
  }

  void suggest_barrier(BarrierScope scope) const {
    const std::vector<u32> early = user_lines(program, first);
    const std::vector<u32> late = user_lines(program, second);
    const auto [from, to] = std::ranges::mismatch(early, late);
    const bool has_two_lines = from != early.end() && to != late.end();
    if (has_two_lines && *from < *to && early.back() != *from && late.back() != *to)
      return out.suggest(InsertBarrier{InsertBarrier::kBetweenCalls, scope, first, second, {*from, *to}});
    // An unrolled loop has no back edge, but its lines start again.
    const bool is_unrolled = has_two_lines && *from > *to;
    const bool barrier_is_inside = barrier_.time != 0 && first < barrier_.pc && barrier_.pc < second;
    if (is_unrolled || (barrier_is_inside && program.leads_to(second, first))) {
      blame(BarrierCause::kDifferentPasses);
      return out.suggest(InsertBarrier{InsertBarrier::kAtEndOfLoop, scope, is_unrolled ? first : second,
                                       is_unrolled ? second : first});
    }
    InsertBarrier::Placement placement = InsertBarrier::kBetween;
    if (race.earlier.is_store() && race.later.is_store()) {
      placement = InsertBarrier::kBetweenStores;
    } else if (are_on_one_line(first, second)) {
      placement = InsertBarrier::kWithinStatement;
    }
    out.suggest(InsertBarrier{placement, scope, first, second});
  }

  const Mark& barrier_;
};

}  // namespace

void explain_missing_barrier(const Evidence& evidence) { BarrierCauses(evidence).explain(); }

}  // namespace warpsan::check
