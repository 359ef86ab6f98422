// Races with `tcgen05` operations: what is particular to their headlines, their causes and their repairs.
#include "report/wording/tmem.h"

namespace warpsan::report {
namespace {

using fault::RaceSide;
using TmemKind = lower::TmemOp::Kind;

bool is_tmem_instruction(const Draft& draft, const RaceSide& side, TmemKind kind) {
  const LaunchInfo& launch = *draft.launch;
  return side.is_async_op() && launch.op(side.where.pc)->code == lower::Code::kAsync &&
         launch.async_at(side.where.pc).is_tmem(kind);
}

std::string tmem_wait_for(const Draft& draft, Pc transfer) {
  const bool loads = draft.launch->async_at(transfer).is_tmem(TmemKind::kLoad);
  return tmem_instruction_name(loads ? TmemKind::kWaitForLoads : TmemKind::kWaitForStores);
}

}  // namespace

std::string tmem_instruction_name(TmemKind kind) {
  // In the order of the kinds.
  constexpr auto kNames = std::to_array<std::string_view>(
      {"alloc", "dealloc", "relinquish_alloc_permit", "ld", "st", "wait::ld", "wait::st", "cp", "shift",
       "mma", "commit", "fence::before_thread_sync", "fence::after_thread_sync"});
  return fmt::format("`tcgen05.{}`", kNames.at(static_cast<size_t>(kind)));
}

std::string_view deed_of(const Draft& draft, const RaceSide& side) {
  if (is_tmem_instruction(draft, side, TmemKind::kAllocate)) return "allocates";
  if (is_tmem_instruction(draft, side, TmemKind::kFree)) return "frees";
  return side.writes ? "writes" : "reads";
}

bool word_tmem_headline(Draft& draft, const fault::DataRace& race) {
  if (race.location.object->kind != machine::Object::Kind::kTensor) return false;
  const std::string earlier = draft.work(race.earlier.where.pc);
  const std::string later =
      fmt::format("a {} {} tensor memory", draft.work(race.later.where.pc), deed_of(draft, race.later));
  if (race.conflict == Conflict::kUnawaitedLoad) {
    draft.headline("{} after a {} with no `tcgen05.wait::ld`", later, earlier);
  } else if (is_tmem_instruction(draft, race.earlier, TmemKind::kAllocate)) {
    draft.headline("{} that may not have been allocated yet", later);
  } else {
    draft.headline("{} while a {} may still be {} it", later, earlier,
                   race.earlier.writes ? "writing" : "reading");
  }
  return true;
}

void note_tmem_columns(Draft& draft, const RaceSide& earlier, const RaceSide& later,
                       const cause::TmemColumns& columns) {
  draft.note("the {} {} {}, and the earlier {} {} {}", draft.work(later.where.pc), deed_of(draft, later),
             columns_name(columns.later), draft.work(earlier.where.pc), deed_of(draft, earlier),
             columns_name(columns.earlier));
}

void note_tmem_cause(Draft& draft, const RaceSide& earlier, const RaceSide& later,
                     const cause::TmemCause& cause) {
  using cause::TmemCause;
  const Pc issue = earlier.where.pc;
  const std::string work = draft.work(issue);
  const std::string issuers = draft.who(earlier.where.with_lanes(earlier.issuers));
  switch (cause.kind) {
    case TmemCause::kNoWait:
      return draft.note(
          "{} has run no {} since it issued the {}; neither a barrier nor a fence waits for that", issuers,
          tmem_wait_for(draft, issue), work);
    case TmemCause::kWaitNotAwaited:
      return draft.note("the {} on {} ends it only for {}, and nothing orders this thread after that wait",
                        tmem_wait_for(draft, issue), draft.line(cause.at), issuers);
    case TmemCause::kNoCommit:
      return draft.note(
          "{} has run no `tcgen05.commit` since it issued the {}; a barrier does not wait for that, and nor "
          "does "
          "another thread's commit",
          issuers, work);
    case TmemCause::kCommitted:
      return draft.note("the `tcgen05.commit` on {} covers the {}", draft.line(cause.at), work);
    case TmemCause::kNoPipeline:
      if (work != draft.work(later.where.pc) || !draft.launch->async_at(issue).is_tmem(TmemKind::kProduct))
        return draft.note("a {} may overtake an earlier {}, even of its own thread",
                          draft.work(later.where.pc), work);
      return draft.note(
          "a `tcgen05.mma` waits for an earlier one's result only to add to it, with the same address, shape "
          "and kind");
    case TmemCause::kIssueNotFenced:
      return draft.note(
          "the two execute in the order of their issue, but different threads issue them, and no fence and "
          "synchronisation fix that order");
    case TmemCause::kAllocationNotAwaited:
      return draft.note("the {} came first in this run, but nothing makes this thread wait for it", work);
  }
}

std::string help_for_tmem_work(const Draft& draft, const repair::CoverTmemWork& repair) {
  using repair::CoverTmemWork;
  const std::string issue = fmt::format("the {} on {}", draft.work(repair.issue), draft.line(repair.issue));
  const std::string before = draft.line(repair.before);
  switch (repair.change) {
    case CoverTmemWork::kWaitBetween:
      return fmt::format("put {} after {}, and before {}", tmem_wait_for(draft, repair.issue), issue, before);
    case CoverTmemWork::kWaitBeforeSignal:
      return fmt::format("put {} after {}, and then a barrier or an arrival that {} waits for",
                         tmem_wait_for(draft, repair.issue), issue, before);
    case CoverTmemWork::kSignalAfterWait:
      return fmt::format("put a barrier or an arrival after the wait on {}, and make {} wait for that",
                         draft.line(repair.wait), before);
    case CoverTmemWork::kCommitAndWait:
      return fmt::format(
          "let the thread that issues {} run `tcgen05.commit` after it, and wait on that mbarrier before {}",
          issue, before);
    case CoverTmemWork::kFenceIssue:
      return fmt::format(
          "put `tcgen05.fence::before_thread_sync` after {}, then a barrier of the two threads, and then "
          "`tcgen05.fence::after_thread_sync`",
          issue);
    case CoverTmemWork::kAwaitAllocation:
      return fmt::format("put a barrier between {} and {}", issue, before);
    case CoverTmemWork::kAwaitResultFirst:
      break;
  }
  return fmt::format(
      "or, if the load is meant to get the result of the {} on {}, wait for that one's commit before the "
      "load",
      draft.work(repair.before), before);
}

}  // namespace warpsan::report
