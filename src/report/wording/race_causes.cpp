// The notes that say why the two sides of a race are unordered.
#include "report/wording/draft.h"
#include "report/wording/tmem.h"

namespace warpsan::report {
namespace {

using namespace cause;

struct CauseWording {
  Draft& draft;
  const fault::RaceSide& earlier;
  const fault::RaceSide& later;

  void word(StreamCause cause) const {
    switch (cause) {
      case StreamCause::kNoGraphPath:
        return draft.note(
            "no path in {} leads from one of these nodes to the other, so they may overlap or run in either "
            "order",
            earlier.operation->stream_name);
      case StreamCause::kNoStreamWait:
        return draft.note("nothing makes {} wait for {}, so their work may overlap or run in either order",
                          later.operation->stream_name, earlier.operation->stream_name);
      case StreamCause::kNoHostWait:
        return draft.note(
            "the host has not waited for that work on {}, so it may still be running, or not have begun",
            (later.is_host_code() ? earlier : later).operation->stream_name);
      case StreamCause::kNonBlockingStream:
        return draft.note(
            "the default stream is not ordered with a stream created with `cudaStreamNonBlocking`");
    }
  }

  void word(const OverlapCause& cause) const {
    const std::string& first = earlier.launch->program->name;
    switch (cause.kind) {
      case OverlapCause::kNoWait:
        return draft.note(
            "with programmatic dependent launch this kernel may start before `{}` has ended and its writes "
            "are visible, and it never calls `cudaGridDependencySynchronize()`",
            first);
      case OverlapCause::kOldTarget:
        return draft.note(
            "with programmatic dependent launch an `sm_90` device may start this kernel before `{}` has "
            "ended, and code for older GPUs has no `cudaGridDependencySynchronize()`; `--device` checks it "
            "as one of those would run it",
            first);
      case OverlapCause::kWaitNotPassed:
        return draft.note(
            "with programmatic dependent launch this kernel may start before `{}` has ended and its writes "
            "are visible, and this thread has not passed the `cudaGridDependencySynchronize()` on {}",
            first, line_beside(*draft.launch, cause.wait, draft.finding.sites.at(0)));
      case OverlapCause::kBehindPrimary:
        return draft.note(
            "a kernel lies between the two, but some of its blocks let this one start before they had waited "
            "for `{}`",
            first);
      case OverlapCause::kPrimaryNeverWaits:
        return draft.note(
            "`cudaGridDependencySynchronize()` waits for the kernel just ahead, which is a dependent launch "
            "too; that one never waits, so it may end before `{}` does",
            first);
    }
  }

  void word(AccessCause cause) const {
    switch (cause) {
      case AccessCause::kLostUpdate:
        return draft.note(
            "each thread reads the value, changes it and writes it back, so one update can overwrite "
            "another");
      case AccessCause::kRivalStores:
        return draft.note(
            "several threads store to one address here; which value stays is not defined, and no barrier or "
            "fence changes that");
      case AccessCause::kAtomicAgainstPlain:
        return draft.note(
            "an atomic is safe only against other atomics; a plain access to the same bytes still needs "
            "ordering");
    }
  }

  void word(const BarrierCause& cause) const {
    const std::string call = cause.at != kNoPc ? draft.call_on_line(cause.at) : "";
    switch (cause.kind) {
      case BarrierCause::kIndependentWarps:
        return draft.note(
            "warps run independently, so either access may come first unless a barrier parts them");
      case BarrierCause::kIndependentLanes:
        return draft.note(
            "since Volta the lanes of a warp need not run in step: one may be several statements ahead of "
            "another");
      case BarrierCause::kCompilerIgnoresLockstep:
        return draft.note(
            "the lanes of a warp run in step, but the compiler does not know that: it may keep a plain value "
            "in a register, or move the access");
      case BarrierCause::kOppositeBranches:
        return draft.note("the two lanes are on different sides of a branch, and either side may run first");
      case BarrierCause::kDifferentPasses:
        return draft.note(
            "the two belong to different passes of a loop, and no barrier lies between one pass and the "
            "next");
      case BarrierCause::kArrivalNotAwaited:
        return draft.note(
            "these warps use mbarriers, but no arrival after the first access is sure to be waited for "
            "before the second");
      case BarrierCause::kDifferentBlocks:
        return draft.note("blocks run in any order, and {}nothing orders these two",
                          call.empty() ? "" : fmt::format("the {} joins only one block, so ", call));
      case BarrierCause::kExitedBeforeBarrier:
        return draft.note(
            "{} exited without reaching the {}, and a barrier orders only the threads that arrive at it",
            thread_name(*draft.launch, earlier.where.first_thread()), call);
      case BarrierCause::kJoinsOneWarp:
        return draft.note("the {} orders only the lanes of one warp", call);
      case BarrierCause::kJoinsOtherWarps:
        return draft.note("the {} did not join these two warps", call);
      case BarrierCause::kJoinsOtherLanes:
        return draft.note("the {} joined only {}", call, lanes_name(cause.lanes));
      case BarrierCause::kOnlyCollective:
        return draft.note("the {} exchanges registers, but does not order memory", call);
      case BarrierCause::kOnlyFence:
        return draft.note("the {} orders one thread's own accesses, but makes no other thread wait", call);
      case BarrierCause::kRelaxedArrival:
      case BarrierCause::kRelaxedWait:
        return draft.note("the {} on {} is relaxed, so it orders no other access",
                          cause.kind == BarrierCause::kRelaxedArrival ? "arrival" : "wait",
                          draft.line(cause.at));
    }
  }

  // For a fence or an access whose scope is narrower than the device.
  std::string_view scope_name_at(Pc pc) const {
    const lower::Op& op = *draft.launch->op(pc);
    const bool is_fence = op.code == lower::Code::kFence;
    const lower::Scope scope = is_fence ? op.as<lower::Fence>().scope : draft.launch->access_at(pc).scope;
    return scope == lower::Scope::kCta ? "block" : "cluster";
  }

  void word(const FlagCause& cause) const {
    const std::string write = cause.write != kNoPc ? draft.line(cause.write) : "";
    const std::string read = cause.read != kNoPc ? draft.line(cause.read) : "";
    // Only a stale line's writer may be of another launch, whose lines the draft does not have.
    const auto access = [&] { return draft.access_on_line(*earlier.access); };
    switch (cause.kind) {
      case FlagCause::kNoAcquire:
        return draft.note(
            "the other thread released its work, but the read of the flag on {} does not acquire it, so what "
            "follows may still see the older values",
            read);
      case FlagCause::kStaleLine:
        return draft.note(
            "the load on {} left these 128 bytes in the block's L1 cache; reading the flag on {} does not "
            "drop them, and only a fence does",
            draft.line(cause.fill), read);
      case FlagCause::kNarrowAcquireFence:
        return draft.note("the {} acquires only from its own {}", draft.call_on_line(cause.fence),
                          scope_name_at(cause.fence));
      case FlagCause::kNoRelease:
        return draft.note(
            "{}, but with no fence before it the signal can become visible before {} has taken effect",
            write == read ? fmt::format("the threads signal to each other on {}", write)
                          : fmt::format("the write on {} signals to the read on {}", write, read),
            access());
      case FlagCause::kUnfencedLock:
        return draft.note(
            "the lock on {} lets in one thread at a time, but its atomics do not order other memory: the "
            "next thread can see the unlock on {} before {} has taken effect",
            read, write, access());
      case FlagCause::kNarrowReleaseFence:
        return draft.note("the {} orders the signal on {} only for threads of the same {}",
                          draft.call_on_line(cause.fence), write, scope_name_at(cause.fence));
      case FlagCause::kFenceOfOtherThread:
        return draft.note(
            "the {} does not carry this access through the flag on {}: a fence covers only what its own "
            "thread has done or waited for, and only for that thread's signal",
            draft.call_on_line(cause.fence), write);
      case FlagCause::kNarrowWrite:
      case FlagCause::kNarrowRead: {
        const Pc narrow = cause.kind == FlagCause::kNarrowWrite ? cause.write : cause.read;
        return draft.note("the flag is accessed with {0} scope on {1}, which orders nothing between {0}s",
                          scope_name_at(narrow), draft.line(narrow));
      }
      case FlagCause::kSignalNotAwaited:
        return draft.note(
            "the signal on {} does release {}, but the other thread did not wait for it: the two threads "
            "pass their synchronisation in either order",
            write, access());
    }
  }

  void word(EdgeCause cause) const {
    switch (cause) {
      case EdgeCause::kEndOfCopy:
        return draft.note(
            "the end of a later copy lies between the two, but that publishes only the copy, and no other "
            "write that came before it");
      case EdgeCause::kRestrictedFence:
        return draft.note(
            "a fence with `.sync_restrict` lies between the two, but that releases only its own block's "
            "shared memory, or acquires only the cluster's");
      case EdgeCause::kBlockScope:
        return draft.note(
            "an mbarrier lies between the two blocks, but the arrival or the wait has block scope, which is "
            "the default, and so does not publish this write");
    }
  }

  void word(const TmemColumns& cause) const { note_tmem_columns(draft, earlier, later, cause); }
  void word(const TmemCause& cause) const { note_tmem_cause(draft, earlier, later, cause); }

  void word(const IssueCause& cause) const {
    switch (cause.kind) {
      case IssueCause::kIssuedEarly:
        return draft.note("a {} may begin as soon as it is issued, and nothing makes its issuer wait for {}",
                          draft.work(later.where.pc), draft.access_on_line(*earlier.access));
      case IssueCause::kArrivedBeforeAccess:
        return draft.note("that thread's last arrival, on {}, came before its access",
                          draft.line(cause.arrival));
      case IssueCause::kReadUnorderedWithIssue:
        return draft.note("nothing orders the read even with the issue of the {}",
                          draft.work(earlier.where.pc));
      case IssueCause::kLanesShareTarget:
        return draft.note(
            "two lanes of one `cp.async` have the same target, and nothing says whose bytes stay");
    }
  }

  void word(const GroupCause& cause) const {
    const std::string work = draft.work(earlier.where.pc);
    const std::string issuers = draft.who(cause.issuers);
    const std::string wait = cause.wait != kNoPc ? draft.wait_on_line(cause.wait) : "";
    switch (cause.kind) {
      case GroupCause::kNoWait:
      case GroupCause::kNoWaitByOtherThread:
        return draft.note("{} has not waited since it issued the {}{}", issuers, work,
                          cause.kind == GroupCause::kNoWait
                              ? ""
                              : "; a barrier does not wait for it, and nor does another thread's wait");
      case GroupCause::kWaitNotReached:
        return draft.note("{} has yet to reach the {}, and nothing makes this thread wait for that", issuers,
                          wait);
      case GroupCause::kNotCommitted:
        return draft.note("the {} covers only committed groups, and the {} had not been committed", wait,
                          work);
      case GroupCause::kLeftPending:
        return draft.note(
            "the {} lets the {}'s group stay in flight, since {} been committed after it", wait, work,
            cause.newer_groups == 0 ? "no group had"
                                    : fmt::format("only {} had", counted(cause.newer_groups, "group")));
      case GroupCause::kFreesSourceOnly:
        return draft.note("the {} frees only its source", wait);
      case GroupCause::kEndedForIssuerOnly:
      case GroupCause::kEndedForWarpgroupOnly:
        return draft.note("the {} ends it only for {}, and nothing orders this thread after that wait", wait,
                          cause.kind == GroupCause::kEndedForIssuerOnly ? issuers : "its warpgroup");
    }
  }

  void word(const PhaseCause& cause) const {
    const std::string mbarrier = mbarrier_name(cause.mbarrier);
    const std::string line = cause.wait != kNoPc ? draft.line(cause.wait) : "";
    switch (cause.kind) {
      case PhaseCause::kEndsOnLostMbarrier:
        return draft.note("it ends on {}, and no wait on that comes before this access", mbarrier);
      case PhaseCause::kEndsWithPhase:
        return draft.note(
            "it ends with phase {} of {}, counted from 0, which a wait for parity {} would cover",
            cause.phase, mbarrier, cause.phase % 2);
      case PhaseCause::kNoWait:
        return draft.note("this thread has not waited on that mbarrier, nor for a thread that has");
      case PhaseCause::kTestFailed:
        return draft.note("its last test of that mbarrier, on {}, failed", line);
      case PhaseCause::kRelaxedWait:
        return draft.note("its last wait, on {}, is relaxed, so it orders no other access", line);
      case PhaseCause::kWaitForEarlierPhase:
        return draft.note("its last wait, on {}, was for parity {}, and so could return {}", line,
                          cause.parity,
                          cause.phases_acquired == 0
                              ? "at once"
                              : fmt::format("as soon as phase {} had ended", cause.phases_acquired - 1));
      case PhaseCause::kStaleWait:
        return draft.note(
            "it ends with phase {} of {}, counted from 0; the other thread's wait on {} was for parity {}, "
            "and passed on a phase that had ended before",
            cause.phase, mbarrier, line, cause.parity);
    }
  }
};

}  // namespace

void note_causes(Draft& draft, const fault::RaceSide& earlier, const fault::RaceSide& later,
                 const std::vector<RaceCause>& causes) {
  const CauseWording wording{draft, earlier, later};
  for (const RaceCause& cause : causes) std::visit([&](const auto& each) { wording.word(each); }, cause);
}

}  // namespace warpsan::report
