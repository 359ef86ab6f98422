// Faults of mbarriers, clusters and asynchronous operations that are neither races nor hangs.
#include "report/wording/draft.h"

namespace warpsan::report {

void word(Draft& draft, const machine::AsyncMisuse& event) {
  using Misuse = machine::AsyncMisuse::Kind;
  if (event.is_of_registers()) return word_register_misuse(draft, event);
  const std::string name = event.mbarrier ? mbarrier_name(location_of(*event.mbarrier)) : "";
  draft.site_by(event.where, event.kind == Misuse::kBadOperands ? "issued" : "executed");
  switch (event.kind) {
    case Misuse::kUninitialised:
      draft.headline("{} is used while it is not initialised", name);
      return draft.note(
          "no `mbarrier.init` has run on it yet, or it has been invalidated or overwritten since");
    case Misuse::kBadCount:
      draft.headline("{} is given a count of {}", name, event.value);
      return draft.note("it has to be from 1 to 1048575");
    case Misuse::kTooManyArrivals:
      draft.headline("{} gets more arrivals than its phase has room for", name);
      return draft.note("this makes {}, with {} pending", counted(event.value, "arrival"), event.limit);
    case Misuse::kTooManyBytes:
      draft.headline("{} has more bytes pending than it can count", name);
      return draft.note("they come to {}, and the limit is {} either way", event.value, event.limit);
    case Misuse::kCompletes:
      return draft.headline("a `noComplete` arrival ends the phase of {}", name);
    case Misuse::kArrivesTwice:
      return draft.headline("threads arrive at the cluster's barrier again without having waited");
    case Misuse::kBadOperands:
      return draft.headline("invalid {}: {}", draft.work(event.where.pc), event.problem);
    default:
      return;
  }
}

void word(Draft& draft, const fault::EarlyMbarrierUse& fault) {
  draft.headline("{} may be used before it is initialised", mbarrier_name(fault.mbarrier));
  draft.site_by(fault.use, "used");
  draft.site_by(fault.init, "initialised");
  if (fault.lacks_only_fence)
    return draft.note(
        "a relaxed arrival lies between the two, and that does not make the initialisation visible");
  draft.note("it came first in this run, but nothing makes these threads wait for it");
}

void word(Draft& draft, const fault::LateMbarrierUse& fault) {
  const bool is_reset = draft.launch->async_at(fault.end.pc).kind == lower::Async::Kind::kInit;
  const std::string_view deed = is_reset ? "initialised again" : "invalidated";
  draft.headline("{} may be {} while it is in use", mbarrier_name(fault.mbarrier), deed);
  draft.site_by(fault.end, deed);
  draft.site_by(fault.use, "used");
  draft.note("the use came first in this run, but nothing waits for it");
}

void word(Draft& draft, const fault::LiveMbarrierAccess& fault) {
  const std::string_view deed = fault.writes ? "overwritten" : "read";
  draft.headline("{} is {} as ordinary memory while it is live", mbarrier_name(fault.mbarrier), deed);
  draft.site_by(fault.access, deed);
  draft.site_by(fault.init, "initialised");
  draft.note(
      "from `mbarrier.init` until `mbarrier.inval`, only mbarrier instructions may touch its 8 bytes, even "
      "after its last phase has ended");
}

void word(Draft& draft, const fault::OvertakingArrival& fault) {
  draft.headline("an arrival on {} may take the place of another warp's in the phase before",
                 mbarrier_name(fault.mbarrier));
  draft.site(fault.arrival, "arrival by {}, for phase {}", draft.who(fault.arrival), fault.phase);
  draft.site(fault.overtaken, "arrival by {}, for phase {}", draft.who(fault.overtaken), fault.phase - 1);
  draft.note(
      "nothing keeps the two in this order, so phase {} can end before the work that its arrival stands for",
      fault.phase - 1);
}

void word(Draft& draft, const fault::UnorderedSignal& fault) {
  const std::string name = mbarrier_name(fault.mbarrier);
  switch (fault.kind) {
    case fault::UnorderedSignal::kEarlyArrival:
      draft.headline("an arrival on {} may be counted for the phase before", name);
      draft.site_by(fault.where, "arrival");
      return draft.note(
          "it counted for phase {} in this run, but nothing makes it wait for the end of phase {}",
          fault.phase, fault.phase - 1);
    case fault::UnorderedSignal::kArrivalBeforeBytes:
      draft.headline("{} may get more arrivals than its phase has room for", name);
      draft.site_by(fault.where, "arrival");
      return draft.note(
          "phase {} has all its arrivals, but its copies may still be in flight, and nothing makes this one "
          "wait for them",
          fault.phase - 1);
    case fault::UnorderedSignal::kEarlyBytes:
      draft.headline("the bytes of a {} may be counted for an earlier phase of {}",
                     draft.work(fault.where.pc), name);
      draft.site_by(fault.where, "issued");
      return draft.note(
          "they counted for phase {} in this run, but nothing makes the issue wait for the end of phase {}",
          fault.phase, fault.phase - 1);
    case fault::UnorderedSignal::kLateExpectation:
      draft.headline("a phase of {} may end before its bytes are expected", name);
      draft.site_by(fault.where, "expected");
      return draft.note(
          "no arrival of that phase has to wait for this, so the phase does not cover its copies");
    case fault::UnorderedSignal::kNarrowArrival:
      draft.headline("an arrival on {} in another block has only block scope", name);
      draft.site_by(fault.where, "arrival");
      return draft.note(
          "by the memory model it releases nothing to that block; production code relies on it all the same, "
          "so it is taken to order loads and its own block's shared memory");
    case fault::UnorderedSignal::kNarrowWait:
      draft.headline("a wait on {} for an arrival from another block has only block scope", name);
      draft.site_by(fault.where, "wait");
      return draft.note(
          "by the memory model it acquires nothing from that block; production code relies on it all the "
          "same, so it is taken to order loads and shared memory");
  }
}

void word(Draft& draft, const fault::CopyPendingAtExit& fault) {
  draft.headline("a block exits while a {} may still be reading its shared memory",
                 draft.work(fault.issue.pc));
  draft.site_by(fault.issue, "issued");
}

void word(Draft& draft, const fault::PeerNotRunning& fault) {
  const std::string object = object_name(*fault.object, nullptr);
  const std::string peer = block_name(*draft.launch, fault.peer);
  switch (fault.kind) {
    case fault::PeerNotRunning::kAccessBeforeStart:
      draft.headline("{} of another block may be accessed before that block has started", object);
      draft.site_by(fault.where, "accessed");
      return draft.note("it belongs to {}, and nothing makes this access wait for that block", peer);
    case fault::PeerNotRunning::kAccessAfterExit:
      draft.headline("{} of another block may be accessed after that block has exited", object);
      draft.site_by(fault.where, "accessed");
      return draft.note("it belongs to {}, and nothing makes that block wait for this access", peer);
    case fault::PeerNotRunning::kCopyAfterExit:
      if (fault.peer == fault.where.block) {
        draft.headline("a {} may write {} after its block has exited", draft.work(fault.where.pc), object);
        draft.site_by(fault.where, "issued");
        return draft.note("no thread of {} waits for its end, and the memory may go to another block", peer);
      }
      draft.headline("a {} may write {} of another block after that block has exited",
                     draft.work(fault.where.pc), object);
      draft.site_by(fault.where, "issued");
      return draft.note("it belongs to {}, and nothing makes that block wait for its end", peer);
  }
}

void word(Draft& draft, const fault::PartialProduct& fault) {
  draft.headline("a `wgmma` is issued by only some warps of its warpgroup");
  draft.site_by(fault.issue, "issued");
  if (fault.absent_warp < draft.launch->warps())
    return draft.note("warp {} has issued fewer by the end of the block", fault.absent_warp);
  draft.note("a warpgroup has four warps, and the block has no warp {}", fault.absent_warp);
}

}  // namespace warpsan::report
