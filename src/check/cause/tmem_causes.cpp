// Why an access does not follow a `tcgen05` operation, and which wait would make it.
#include <algorithm>

#include "check/async/async_state.h"
#include "check/cause/explanation.h"
#include "order/tmem_order.h"

namespace warpsan::check {
namespace {

using cause::TmemCause;
using lower::TmemOp;
using repair::CoverTmemWork;

class UnendedTmemWork {
 public:
  UnendedTmemWork(const Race& race, Explanation& out)
      : race_(race),
        out_(out),
        earlier_(*race.earlier.async_op),
        op_(earlier_.copy->tmem),
        later_(race.later.where()),
        later_op_(race.region->is_tensor_memory() ? race.later.async_op : nullptr) {}

  void explain() const {
    if (later_op_ != nullptr) {
      out_.blame(cause::TmemColumns{race_.earlier.writes ? earlier_.tmem.written : earlier_.tmem.read,
                                    race_.later.writes ? later_op_->tmem.written : later_op_->tmem.read});
    }
    if (op_.is_transfer()) {
      explain_transfer();
    } else if (op_.ends_with_commit()) {
      explain_commit();
    } else {
      out_.blame(TmemCause{TmemCause::kAllocationNotAwaited});
      suggest(CoverTmemWork::kAwaitAllocation);
    }
    // A load that is not even issued in time may be the one that has come too early.
    const bool may_want_result = op_.kind == TmemOp::Kind::kLoad && later_op_->copy->tmem.ends_with_commit();
    if (may_want_result && !follows_issue()) suggest(CoverTmemWork::kAwaitResultFirst);
  }

 private:
  bool is_own_warp() const {
    return later_.block == earlier_.where.block && later_.warp == earlier_.where.warp;
  }
  bool follows_issue() const {
    return viewer_at(*race_.order, later_).knows_it_ran(*earlier_.block, race_.earlier.stamp);
  }

  void suggest(CoverTmemWork::Change change, Pc wait = kNoPc) const {
    out_.suggest(CoverTmemWork{change, earlier_.where.pc, later_.pc, wait});
  }

  void explain_transfer() const {
    if (earlier_.target_wait != kNoPc) {
      out_.blame(TmemCause{TmemCause::kWaitNotAwaited, earlier_.target_wait});
      return suggest(CoverTmemWork::kSignalAfterWait, earlier_.target_wait);
    }
    out_.blame(TmemCause{TmemCause::kNoWait});
    suggest(is_own_warp() ? CoverTmemWork::kWaitBetween : CoverTmemWork::kWaitBeforeSignal);
  }

  // Of those that cover it, the one that the later thread is likeliest to have meant.
  const TmemProgress::Commit& choose(const std::vector<TmemProgress::Commit>& commits) const {
    return *std::ranges::max_element(commits, {}, [&](const TmemProgress::Commit& commit) {
      const Mbarriers::State& state = race_.async->mbarriers.state_of(commit.mbarrier);
      return std::pair(state.set_up.where.block == later_.block, state.last_wait(later_) != nullptr);
    });
  }

  void explain_commit() const {
    const bool is_second_issue = later_op_ != nullptr && later_op_->copy->tmem.ends_with_commit();
    if (is_second_issue &&
        order::form_pipeline({earlier_, race_.earlier.writes}, {*later_op_, race_.later.writes})) {
      out_.blame(TmemCause{TmemCause::kIssueNotFenced});
      return suggest(CoverTmemWork::kFenceIssue);
    }
    if (is_second_issue) out_.blame(TmemCause{TmemCause::kNoPipeline});
    const std::vector<TmemProgress::Commit> commits =
        race_.async->tmem[earlier_.where.block_slot].commits_after(earlier_);
    if (commits.empty()) {
      out_.blame(TmemCause{TmemCause::kNoCommit});
      return suggest(CoverTmemWork::kCommitAndWait);
    }
    const TmemProgress::Commit& commit = choose(commits);
    out_.blame(TmemCause{TmemCause::kCommitted, commit.pc});
    explain_unawaited_phase(race_, commit.mbarrier, commit.phase, out_);
  }

  const Race& race_;
  Explanation& out_;
  const AsyncOp& earlier_;
  const TmemOp& op_;
  Where later_;
  const AsyncOp* later_op_;  // null for a race in shared memory
};

}  // namespace

void explain_tmem_work(const Race& race, Explanation& out) { UnendedTmemWork(race, out).explain(); }

}  // namespace warpsan::check
