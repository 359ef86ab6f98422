// Faults of barriers, and of the masks of warp collectives.
#include "report/wording/draft.h"

namespace warpsan::report {

void word(Draft& draft, const fault::SplitBarrier& fault) {
  draft.headline("{} is executed by only part of a warp", draft.call(fault.where.pc));
  draft.site(fault.where, "reached by {}, without {}", draft.who(fault.where), lanes_name(fault.absent));
  draft.note(
      "before Volta a barrier counts whole warps, so the lanes on the other side of the branch are taken to "
      "have arrived, and go on unsynchronised");
}

void word(Draft& draft, const fault::DifferentBarriers& fault) {
  draft.headline("threads of one {} wait at different barriers",
                 fault.first.warp == fault.second.warp ? "warp" : "block");
  draft.site_by(fault.first, "reached");
  draft.site(fault.second, "reached by {} instead", draft.who(fault.second));
  draft.note(
      "all threads have to execute the same {}; two different ones may hang, or release each other before "
      "the work that they guard is done",
      draft.call(fault.first.pc));
}

void word(Draft& draft, const fault::SkippedBarrier& fault) {
  const std::string call = draft.call(fault.waiting.pc);
  draft.site(fault.waiting, "reached by {}, but never by {}", draft.who(fault.waiting),
             draft.who(fault.absent));
  if (!fault.went_round) {
    draft.headline("some threads exit without reaching a {}", call);
    return draft.note(
        "hardware does not wait for threads that have exited, so this works; the programming guide does not "
        "promise it");
  }
  draft.headline("some threads go round a {} that the others wait at", call);
  draft.site(fault.absent, "{} went on here without waiting", draft.who(fault.absent));
  draft.note(
      "every thread of the block has to reach the barrier; those that skip it run ahead unsynchronised, and "
      "if they come to another barrier the block can hang");
}

void word(Draft& draft, const fault::DividedClusterBarrier& fault) {
  const bool arrives = draft.launch->async_at(fault.aligned.pc).kind == lower::Async::Kind::kClusterArrive;
  draft.headline("`barrier.cluster.{}.aligned` is executed by only part of a warp",
                 arrives ? "arrive" : "wait");
  draft.site_by(fault.aligned, "executed");
  draft.site(fault.others, "{} {} here instead", draft.who(fault.others),
             fault.went_round ? "went on" : (arrives ? "arrived" : "waited"));
  draft.note(
      "`.aligned` promises that all the lanes of a warp execute this very instruction, and the hardware may "
      "count the whole warp as soon as some have");
}

void word(Draft& draft, const fault::BadArrival& fault) {
  switch (fault.kind) {
    case fault::BadArrival::kNoSuchId:
      draft.headline("there is no barrier {}: the ids are 0 to 15", fault.id);
      return draft.site_by(fault.where, "executed");
    case fault::BadArrival::kBadCount:
      draft.headline("barrier {} is given a count of {}", fault.id, counted(fault.count, "thread"));
      draft.site_by(fault.where, "executed");
      return draft.note(
          "a barrier counts whole warps, so its count has to be a multiple of 32, from 32 to the {} of this "
          "block",
          draft.launch->warps() * kWarpSize);
    case fault::BadArrival::kNeverAwaited:
      draft.headline("the block ended with a `bar.arrive` that nothing waited for");
      return draft.site(fault.where, "{} arrived here", draft.who(fault.where));
  }
}

void word(Draft& draft, const fault::ClashingArrivals& fault) {
  switch (fault.kind) {
    case fault::ClashingArrivals::kDifferentCounts:
      draft.headline("barrier {} is used with two different counts at once", fault.id);
      for (const auto& [where, count] : {fault.later, fault.earlier})
        draft.site(where, "{} expects {}", draft.who(where), counted(count, "thread"));
      draft.note(
          "nothing makes one use end before the other begins, so a warp can be counted for the wrong one");
      if (fault.id == 0) draft.note("`__syncthreads()` is barrier 0");
      return;
    case fault::ClashingArrivals::kSameWarp:
      draft.headline("barrier {} counts one warp twice in one phase", fault.id);
      break;
    case fault::ClashingArrivals::kMayBeSamePhase:
      draft.headline("barrier {} may count one warp twice in one phase", fault.id);
      draft.note(
          "the phase of the first arrival ended in time in this run, but nothing makes the warp wait for "
          "that");
      break;
    case fault::ClashingArrivals::kOnlyOneReduces:
      draft.headline("barrier {} is used with and without a reduction in one phase", fault.id);
      break;
  }
  draft.site(fault.later.where, "{} arrives here", draft.who(fault.later.where));
  draft.site(fault.earlier.where, "{} has arrived here", draft.who(fault.earlier.where));
}

void word(Draft& draft, const fault::WrongMask& fault) {
  const std::string call = draft.call(fault.where.pc);
  const std::string culprits = lanes_name(fault.culprits.lanes);
  draft.site(fault.where, "executed by {} with mask {:#010x}", draft.who(fault.where), fault.mask);
  switch (fault.kind) {
    case fault::WrongMask::kLeavesOutCaller:
      draft.headline("the mask of {} leaves out {}, which executed it", call, culprits);
      return draft.note(
          "each lane that calls a collective has to be in the mask that it passes; otherwise its result is "
          "undefined, and the others do not wait for it");
    case fault::WrongMask::kNamesInactiveLanes:
      draft.headline("the mask of {} names {}, which did not execute it at the same time", call, culprits);
      return draft.note(
          "before Volta a collective cannot wait, so all the lanes of its mask have to execute it together, "
          "with that mask");
    case fault::WrongMask::kNamesBypassingLanes:
      draft.headline("the mask of {} names {}, which went round it", call, culprits);
      draft.site(fault.culprits, "{} went on here instead", draft.who(fault.culprits));
      return draft.note(
          "a collective waits for every lane of its mask; it went on here only because those lanes exited, "
          "and it hangs if they stop at a barrier first");
  }
}

}  // namespace warpsan::report
