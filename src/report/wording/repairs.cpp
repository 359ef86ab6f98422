// The `help` line for each repair. Lines after the first are code.
#include "report/wording/draft.h"
#include "report/wording/host_waits.h"
#include "report/wording/tmem.h"

namespace warpsan::report {
namespace {

using namespace repair;

std::string_view barrier_name(BarrierScope scope) {
  switch (scope) {
    case BarrierScope::kWarp:
      return "__syncwarp()";
    case BarrierScope::kBlock:
      return "__syncthreads()";
    case BarrierScope::kCluster:
      return "cluster.sync()";
    case BarrierScope::kGrid:
      break;
  }
  return "grid.sync()";
}

std::string_view primitive_name(UsePrimitive primitive) {
  switch (primitive) {
    case UsePrimitive::kAnyInBlock:
      return "any_in_block";
    case UsePrimitive::kFlag:
      return "Flag";
    case UsePrimitive::kGridBarrier:
      return "GridBarrier";
    case UsePrimitive::kLaunchResident:
      return "launch_resident";
    case UsePrimitive::kMutex:
      return "Mutex::with_lock";
    case UsePrimitive::kOrderedSection:
      return "OrderedSection";
    case UsePrimitive::kWarpExchange:
      break;
  }
  return "WarpExchange";
}

struct RepairWording {
  const Draft& draft;

  std::string line(Pc pc) const { return draft.line(pc); }

  std::string word(const InsertBarrier& repair) const {
    const std::string_view call = barrier_name(repair.scope);
    switch (repair.placement) {
      case InsertBarrier::kBetween:
        break;
      case InsertBarrier::kBetweenStores:
        return fmt::format("let only one of them store, or put `{}` between {} and {}", call,
                           line(repair.after), line(repair.before));
      case InsertBarrier::kBetweenCalls:
        return fmt::format("put `{}` between the calls on lines {} and {}, where all the threads reach it",
                           call, repair.call_lines[0], repair.call_lines[1]);
      case InsertBarrier::kAtEndOfLoop:
        return fmt::format("add `{}` after {}, where all the threads reach it before the loop goes round",
                           call, line(repair.after));
      case InsertBarrier::kWithinStatement:
        return fmt::format(
            "split {0}, so that all the threads read before any writes, and write before any reads again:\n"
            "auto value = ...;  // the reads\n"
            "{1};\n"
            "... = value;\n"
            "{1};",
            line(repair.after), call);
      case InsertBarrier::kAroundInit:
        return fmt::format("put `{}` between the two", call);
      case InsertBarrier::kAfterGroupWait:
        return fmt::format("put a barrier between that wait and {}", line(repair.before));
      case InsertBarrier::kBeforeRefill:
        return fmt::format(
            "if the read is meant to get the bytes from before, put a barrier or an arrival after {}, and "
            "wait for it before the next {}",
            line(repair.after), draft.work(repair.before));
      case InsertBarrier::kBeforePeerAccess:
        return fmt::format("put `{}` before the first access to a peer", call);
      case InsertBarrier::kAfterPeerAccess:
        return fmt::format("put `{}` after the last access to a peer, before any block returns", call);
      case InsertBarrier::kAfterPeerCopy:
        return fmt::format("put `{}` after the receiver's wait, before any block returns", call);
    }
    if (repair.scope == BarrierScope::kGrid)
      return fmt::format(
          "finish the first access in an earlier launch, or put `{}` between them in a cooperative launch",
          call);
    if (repair.scope == BarrierScope::kCluster)
      return fmt::format("put `{}` between them, where all the threads of the cluster reach it", call);
    return fmt::format("put `{}` between {} and {}, where all the threads reach it", call, line(repair.after),
                       line(repair.before));
  }

  std::string word(const ChangeBarrier& repair) const {
    switch (repair.change) {
      case ChangeBarrier::kWidenToBlock:
        return fmt::format("use `__syncthreads()` on {}", line(repair.at));
      case ChangeBarrier::kNarrowToWarp:
        return "for a single warp, `__syncwarp()` needs no id";
      case ChangeBarrier::kMoveOutOfBranch:
        return "move the barrier out of the branch, and keep only the work inside:\n"
               "if (active) { ... }\n"
               "__syncthreads();\n"
               "if (active) { ... }";
      case ChangeBarrier::kReachBeforeExit:
        return "let it reach the barrier before it returns";
      case ChangeBarrier::kCountWholeWarps:
        return "pass 32 times the number of warps that take part";
      case ChangeBarrier::kMatchCount:
        return "make the count match the warps that reach the barrier, and have each arrive equally often";
      case ChangeBarrier::kUseOwnId:
        return "give each group of warps a barrier id of its own, from 1 to 15, such as the group's number "
               "plus 1";
      case ChangeBarrier::kWaitAtEarlierArrival:
        return fmt::format("use `bar.sync` on {}, or wait in between for a warp that has passed the barrier",
                           line(repair.at));
      case ChangeBarrier::kExecuteAsOneWarp:
        return "move the barrier out of the branch, or leave out `.aligned`";
      case ChangeBarrier::kArriveBeforeWait:
        return "these threads wait without having arrived: put `barrier.cluster.arrive` first";
      case ChangeBarrier::kWaitBetweenArrivals:
        return "put `barrier.cluster.wait` between one arrival and the next";
      case ChangeBarrier::kReachEquallyOften:
        break;
    }
    return "have every thread of every block reach it equally often";
  }

  static std::string word(const ChangeMask& repair) {
    switch (repair.change) {
      case ChangeMask::kNameBothLanes:
        return "have both lanes execute a `__syncwarp()` whose mask names them both";
      case ChangeMask::kNameOwnGroup:
        return "pass the mask of the calling lane's own group, or keep the other lanes from making the call";
      case ChangeMask::kBallotBeforeBranch:
        return "have every named lane execute it, or work the mask out before the branch:\n"
               "unsigned mask = __ballot_sync(0xffffffff, condition);";
      case ChangeMask::kShuffleInAllLanes:
        break;
    }
    return "let all 32 lanes shuffle, with a neutral value in the spare ones, or ignore the result where the "
           "source lane is missing";
  }

  std::string word(const InsertFence& repair) const {
    const std::string_view fence = fence_name(repair.scope);
    switch (repair.placement) {
      case InsertFence::kAfterFlagRead:
        return fmt::format("on {}, read the flag with `cuda::memory_order_acquire`, or put {} after it",
                           line(repair.at), fence);
      case InsertFence::kBeforeFlagWrite:
        return fmt::format("put {} before {}, or write the flag with `cuda::memory_order_release`", fence,
                           line(repair.at));
      case InsertFence::kAfterBarrierBeforeFlagWrite:
        return fmt::format(
            "let the threads meet at a barrier, and then let the one that signals execute {} just before {}",
            fence, line(repair.at));
      case InsertFence::kInsideLock:
        return fmt::format("put {} after taking the lock on {}, and another before releasing it on {}", fence,
                           line(repair.at), line(repair.unlock));
      case InsertFence::kBeforeArrival:
        return "make it a release, or put a fence before it";
      case InsertFence::kAfterMbarrierWait:
        return "make it an acquire, or put a fence after it";
      case InsertFence::kAfterMbarrierInit:
        break;
    }
    return "put `fence.mbarrier_init.release.cluster` after the initialisation";
  }

  std::string word(const InsertProxyFence& repair) const {
    if (repair.proxy == lower::Proxy::kTensorMap) {
      return fmt::format(
          "put `fence.proxy.tensormap::generic.release` after the write on {}, and "
          "`fence.proxy.tensormap::generic.acquire` on this very map before its use",
          line(repair.write));
    }
    const std::string_view fence =
        repair.proxy == lower::Proxy::kGlobal ? "fence.proxy.async.global" : "fence.proxy.async.shared::cta";
    if (repair.is_copy)
      return fmt::format("to make it right by the model, put `{}` after the wait for the copy", fence);
    if (repair.is_read) {
      return fmt::format(
          "put `{}` after {}, in each thread that reads and before the barrier or arrival that frees the "
          "buffer",
          fence, line(repair.write));
    }
    return fmt::format("put `{}` after {}, in each thread that writes and before the barrier that follows",
                       fence, line(repair.write));
  }

  std::string word(const WaitForPrimary& repair) const {
    switch (repair.change) {
      case WaitForPrimary::kWaitBeforeAccess:
        return fmt::format("call `cudaGridDependencySynchronize()` before {}",
                           line_beside(*draft.launch, repair.at, draft.finding.sites.at(0)));
      case WaitForPrimary::kWaitInPrimary:
        return "call `cudaGridDependencySynchronize()` in the kernel between the two as well, even if only "
               "at "
               "its end";
      case WaitForPrimary::kCompileForHopper:
        break;
    }
    return "compile it for `sm_90` with that call before the access, or launch it without "
           "`cudaLaunchAttributeProgrammaticStreamSerialization`";
  }

  std::string word(const CompleteEdge& repair) const {
    switch (repair.change) {
      case CompleteEdge::kArriveAfterAccess:
        return fmt::format(
            "have an `mbarrier.arrive` follow {}: move the arrival there, or add one and raise the count",
            line(repair.at));
      case CompleteEdge::kUnrestrictFence:
        return "use `fence.release.cluster` and `fence.acquire.cluster`, without `.sync_restrict`";
      case CompleteEdge::kUseClusterScope:
        break;
    }
    return "write `.release.cluster` on the arrival, and `.acquire.cluster` on the wait";
  }

  std::string word(const WidenScope& repair) const {
    switch (repair.target) {
      case WidenScope::kBothAtomics:
        return "use device scope on both sides: `atomicAdd` for `atomicAdd_block`, or "
               "`cuda::thread_scope_device`";
      case WidenScope::kFlag:
        return "use device scope for the flag";
      case WidenScope::kFence:
        return fmt::format("use `__threadfence()` on {}", line(repair.at));
      case WidenScope::kWait:
        return "to make it right by the model, write `.acquire.cluster`";
      case WidenScope::kArrival:
        break;
    }
    return "to make it right by the model, write `.release.cluster`";
  }

  static std::string word(const ChangeAccess& repair) {
    switch (repair.change) {
      case ChangeAccess::kAtomicUpdate:
        return "make the update one atomic, such as `atomicAdd(&x, n)` for `x += n`";
      case ChangeAccess::kAtomicUpdateOfWord:
        return "update the whole word with an atomic, such as `atomicOr`, or give each thread bytes of its "
               "own";
      case ChangeAccess::kOneWriter:
        return "let one thread store, give each its own element, or combine the values with an atomic:\n"
               "if (threadIdx.x == 0) x = value;\n"
               "atomicMax(&x, value);  // or atomicMin, atomicAdd, atomicOr";
      case ChangeAccess::kAtomicLoad:
        return "if any recent value will do, read it with `cuda::atomic_ref<T>::load()`";
      case ChangeAccess::kAtomicRef:
        return "if the race is meant and either order will do, say so: use `cuda::atomic_ref<T>` in place of "
               "`volatile`";
      case ChangeAccess::kRelaxedGuess:
        return "to make it right by the memory model, read with "
               "`cuda::atomic_ref<T>::load(cuda::memory_order_relaxed)`";
      case ChangeAccess::kAcquiringPoll:
        return "read it with `cuda::atomic_ref<T>::load(cuda::memory_order_acquire)`, or declare it "
               "`volatile` and add fences";
      case ChangeAccess::kCoherentLoad:
        break;
    }
    return "use a plain load, through a pointer that is not `const __restrict__`";
  }

  std::string word(const CoverByGroupWait& repair) const {
    const std::string commit = commit_name(repair.queue);
    const std::string wait = wait_name(repair.queue, repair.pending, repair.frees_source_only);
    const std::string_view then = repair.needs_barrier ? ", and the barrier or arrival after the wait" : "";
    switch (repair.change) {
      case CoverByGroupWait::kAddCommitAndWait:
        return fmt::format("put {} and {} before {}{}", commit, wait, line(repair.before), then);
      case CoverByGroupWait::kAddAtExit:
        return fmt::format("end with {} and {}", commit, wait);
      case CoverByGroupWait::kCommitBeforeWait:
        return fmt::format("put {} between {} and that wait", commit, line(repair.issue));
      case CoverByGroupWait::kCommitLaterGroups:
        return fmt::format("if more groups were meant to follow it, a {} is missing", commit);
      case CoverByGroupWait::kLeaveFewerPending:
        return fmt::format("{} would cover it{}", wait,
                           repair.needs_barrier ? ", if a barrier or an arrival follows it" : "");
      case CoverByGroupWait::kMoveWaitEarlier:
        return fmt::format("the {} comes too late; have a wait that covers it before {}{}",
                           draft.wait_on_line(repair.wait), line(repair.before), then);
      case CoverByGroupWait::kMoveBarrierAfterWait:
        return fmt::format(
            "put the barrier, or the arrival that lets this thread go on, after the wait on {}",
            line(repair.wait));
      case CoverByGroupWait::kWaitForTarget:
        return "wait without `.read` before its target is used";
      case CoverByGroupWait::kArriveForCopies:
        break;
    }
    return fmt::format(
        "if an mbarrier is to cover it, let its issuer run `cp.async.mbarrier.arrive` after {}, and wait for "
        "that phase before {}",
        line(repair.issue), line(repair.before));
  }

  std::string word(const DelayIssue& repair) const {
    const std::string access = draft.access_on_line(*repair.access);
    const std::string work = draft.work(repair.issue);
    switch (repair.change) {
      case DelayIssue::kInsertBarrier:
        return fmt::format("put a barrier between {} and the {}", access, work);
      case DelayIssue::kMoveArrivalAfterAccess:
        return fmt::format("arrive only after {}, and wait for that arrival before the {} is issued", access,
                           work);
      case DelayIssue::kWaitForArrival:
        break;
    }
    return fmt::format("wait for the phase of the arrival on {} before the {} is issued",
                       line(repair.arrival), work);
  }

  std::string word(const ChangeMbarrierWait& repair) const {
    switch (repair.change) {
      case ChangeMbarrierWait::kAddBefore:
        return fmt::format("wait on it before {}, or for an arrival by the threads that have",
                           line(repair.at));
      case ChangeMbarrierWait::kAddBetween:
        return fmt::format(
            "whichever of {} and {} should come first, arrive after it, and wait for that very phase before "
            "the other",
            line(repair.at), line(repair.other));
      case ChangeMbarrierWait::kAddBeforeArrival:
        return "wait for that phase, or for the threads that have, before arriving again";
      case ChangeMbarrierWait::kAddBeforeNextCopy:
        return "expect the bytes of all the copies of one phase, and issue those of the next only after a "
               "wait for it";
      case ChangeMbarrierWait::kAddBeforeReset:
        return "wait for the phase that the copy or the commit ends with";
      case ChangeMbarrierWait::kAddBeforeExit:
        return fmt::format("let that block wait on {} before it returns", mbarrier_name(repair.mbarrier));
      case ChangeMbarrierWait::kRepeatTest:
        return "repeat the test until it succeeds";
      case ChangeMbarrierWait::kWaitForEachPhase:
        return "wait for each phase in turn, flipping the parity each time that this mbarrier is used";
      case ChangeMbarrierWait::kUseParityOfPhase:
        return fmt::format(
            "wait for parity {} there, flipping the parity each time that this mbarrier is used",
            repair.phase % 2);
      case ChangeMbarrierWait::kKeepUpWithPhase:
        break;
    }
    return fmt::format(
        "if the wait is meant for phase {}, that has ended and its parity has come round again: keep the "
        "arrivals from running ahead of it, and flip the parity with each use",
        repair.phase);
  }

  std::string word(const ChangeMbarrierCount& repair) const {
    switch (repair.change) {
      case ChangeMbarrierCount::kInitialiseFirst:
        return "let one thread initialise it, and put a barrier of all its users after that";
      case ChangeMbarrierCount::kInvalidateFirst:
        return "give the mbarrier bytes of its own; or, once all its users are done, let one thread run "
               "`mbarrier.inval`, and put a barrier after that";
      case ChangeMbarrierCount::kRaiseCount:
        return "initialise it with the number of arrivals in one phase, and arrive only once the phase "
               "before has ended";
      case ChangeMbarrierCount::kMatchCount:
        return fmt::format(
            "the count of {} on {} has to be the number of arrivals in each phase, and each has to be "
            "reached",
            repair.count, line_of(*draft.launch, repair.init, repair.at));
      case ChangeMbarrierCount::kFindSkippedArrival:
        return "any of these mbarriers may be the first to go short: look for an arrival that a waiting "
               "thread has passed by";
      case ChangeMbarrierCount::kExpectBytes:
        return "its bytes have come, but no `mbarrier.arrive.expect_tx` has expected them";
      case ChangeMbarrierCount::kExpectBytesEarlier:
        return "expect the bytes before an arrival, or with one: `mbarrier.arrive.expect_tx`";
      case ChangeMbarrierCount::kMatchBytes:
        break;
    }
    return "make the bytes of `expect_tx` equal to those of the copies that are issued for the phase; a "
           "tensor copy counts its whole box";
  }

  std::string word(const ChangeControlFlow& repair) const {
    switch (repair.change) {
      case ChangeControlFlow::kMoveAfterBranch:
        return "move one access after the branch, with `__syncwarp()` before it";
      case ChangeControlFlow::kMoveUnderLock:
        return fmt::format("move both accesses under the lock, or wait for that signal before {}",
                           line(repair.at));
      case ChangeControlFlow::kLockOneLaneAtATime:
        return "let one lane of each warp at a time contend for the lock:\n"
               "for (int lane = 0; lane < warpSize; ++lane) {\n"
               "  if (threadIdx.x % warpSize == lane) { lock(); ...; unlock(); }\n"
               "  __syncwarp();\n"
               "}";
      case ChangeControlFlow::kOrderLanesWithoutSpin:
        return "put the waiting thread in another warp, or order the lanes with `__syncwarp()` instead of a "
               "spin:\n"
               "for (int lane = 0; lane < warpSize; ++lane) {\n"
               "  if (threadIdx.x % warpSize == lane) { ... }\n"
               "  __syncwarp();\n"
               "}";
      case ChangeControlFlow::kTakeLocksInOrder:
        return "take the locks in one order everywhere, such as that of their addresses";
      case ChangeControlFlow::kIssueInWholeWarpgroup:
        return "let all 128 threads of the warpgroup issue the same products";
      case ChangeControlFlow::kWaitInWholeWarpgroup:
        break;
    }
    return "have all four warps execute the same `wgmma`, commit and wait";
  }

  static std::string word(ChangeRegisters repair) {
    switch (repair) {
      case ChangeRegisters::kBalance:
        return "ask for fewer, or have all warps of another warpgroup give up more first: the warpgroups' "
               "counts "
               "may add up to no more than they did at the launch";
      case ChangeRegisters::kFixDirection:
        return "use `.inc` to raise the count and `.dec` to lower it; it starts at what `ptxas -v` prints, "
               "which "
               "follows from `__launch_bounds__`";
      case ChangeRegisters::kSetInWholeWarpgroup:
        return "let all four warps of the warpgroup execute the same `setmaxnreg`";
      case ChangeRegisters::kSynchroniseBetween:
        break;
    }
    return "synchronise the warpgroup between the two, with `bar.sync` for its 128 threads";
  }

  std::string word(const SupplyWrite& repair) const {
    return fmt::format(
        "find the threads that should write {}: one has left without doing so, as by an early `return`, or "
        "there are fewer of them than this wait expects",
        draft.location(repair.word));
  }

  std::string word(const CoverTmemWork& repair) const { return help_for_tmem_work(draft, repair); }
  static std::string word(ChangeAllocation repair) { return help_for_allocation(repair); }

  static std::string word(const Initialise& repair) {
    if (repair.object->kind == machine::Object::Kind::kTensor)
      return "write the columns first; for an accumulator, give the first `tcgen05.mma` a false "
             "`enable-input-d`";
    if (repair.object->is_allocation()) return "write it first, with `cudaMemset` if it should start at zero";
    return "write every element that is read later, then `__syncthreads()`";
  }

  static std::string word(ChangeLaunch repair) {
    switch (repair) {
      case ChangeLaunch::kOrderStreams:
        return "issue both on one stream, or make one wait for the other:\n"
               "cudaEventRecord(done, producer);\n"
               "cudaStreamWaitEvent(consumer, done);";
      case ChangeLaunch::kOrderStreamsWithoutSpin:
        return "order the two with `cudaStreamWaitEvent` instead";
      case ChangeLaunch::kGiveHostMoreTime:
        return help_for_slow_host();
      case ChangeLaunch::kAddGraphEdge:
        return "name one among the other's dependencies; in a capture, put both on one stream or make one "
               "wait for an event";
      case ChangeLaunch::kWaitOnHost:
        return "before the host's access, call `cudaStreamSynchronize` on that stream, or "
               "`cudaEventSynchronize` on an event "
               "that was recorded after the work";
      case ChangeLaunch::kKeepHostMemory:
        return "keep the memory alive until the host has waited for the copy, or for the graph's last launch";
      case ChangeLaunch::kShrinkOrSplitGrid:
        return "split the kernel in two at the wait, or launch no more blocks than fit, with "
               "`cudaLaunchCooperativeKernel`, which checks that they do";
      case ChangeLaunch::kLaunchCooperatively:
        return "launch it with `cudaLaunchCooperativeKernel`, which checks that all the blocks fit";
      case ChangeLaunch::kSizeDynamicShared:
        return "the size of `extern __shared__` memory is the third argument of the launch, in bytes";
      case ChangeLaunch::kRequireVolta:
        break;
    }
    return "or run only on Volta and later (`-arch=sm_70` and up), where each lane makes progress by itself";
  }

  std::string word(UsePrimitive repair) const {
    return fmt::format("{}use `warpsan::{}` from `<warpsan/sync.cuh>`",
                       draft.finding.help.empty() ? "" : "or ", primitive_name(repair));
  }
};

}  // namespace

std::string help_for(const Draft& draft, const Repair& repair) {
  return std::visit([&](const auto& each) { return RepairWording{draft}.word(each); }, repair);
}

}  // namespace warpsan::report
