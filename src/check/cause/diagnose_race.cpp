#include "check/cause/diagnose_race.h"

#include "check/cause/explanation.h"
#include "support/invariant.h"

namespace warpsan::check {
namespace {

using namespace cause;
using namespace repair;

fault::RaceSide side_of(const Party& party) {
  fault::RaceSide side{.operation = &party.owner->operation, .access = party.access, .writes = party.writes};
  if (party.is_host_call()) return side;
  side.launch = &party.launch();
  side.where = party.where();
  const bool is_collective =
      party.async_op != nullptr && (party.async_op->copy == nullptr || party.async_op->is_tmem());
  side.issuers = is_collective ? party.async_op->where.lanes : side.where.lanes;
  return side;
}

void explain_operations(const Operation& first, const Operation& second, Explanation& out) {
  if (first.host_code != 0 || second.host_code != 0) {
    const Operation& host = first.host_code != 0 ? first : second;
    out.blame(StreamCause::kNoHostWait);
    return out.suggest(host.stream_kind == order::StreamKind::kHost ? ChangeLaunch::kWaitOnHost
                                                                    : ChangeLaunch::kOrderStreams);
  }
  if (first.graph_launch != 0 && first.graph_launch == second.graph_launch) {
    out.blame(StreamCause::kNoGraphPath);
    return out.suggest(ChangeLaunch::kAddGraphEdge);
  }
  out.blame(StreamCause::kNoStreamWait);
  const auto is_on = [&](order::StreamKind kind) {
    return first.stream_kind == kind || second.stream_kind == kind;
  };
  if (is_on(order::StreamKind::kDefault) && is_on(order::StreamKind::kNonBlocking))
    out.blame(StreamCause::kNonBlockingStream);
  out.suggest(ChangeLaunch::kOrderStreams);
}

void explain_missing_order(const Race& race, Explanation& out) {
  if (race.relation() == Relation::kDevice && explain_overlap(race, out)) return;
  if (race.relation() == Relation::kDevice)
    return explain_operations(race.earlier.owner->operation, race.later.owner->operation, out);
  if (explain_partial_edge(race, out)) return;
  race.is_async() ? explain_async(race, out) : explain_threads(race, out);
}

Pc load_of(const Race& race) {
  const bool is_earlier =
      race.earlier.access != nullptr && race.earlier.access->kind == lower::Access::Kind::kLoad;
  return is_earlier ? race.earlier.pc() : race.later.pc();
}

// Then the program cannot have meant the race.
bool explains_broken_update(const Explanation& explanation) {
  return std::ranges::any_of(explanation.causes, [](const RaceCause& cause) {
    const auto* const of_access = std::get_if<AccessCause>(&cause);
    return std::holds_alternative<FlagCause>(cause) ||
           (of_access != nullptr && *of_access == AccessCause::kLostUpdate);
  });
}

void explain_stale_line(const Race& race, Explanation& out) {
  const order::L1Cache::Line& line = *race.order->l1_cache().line_at(race.region->address + race.offset);
  const Pc poll = race.order->l1_cache().last_flag_read();
  out.blame(FlagCause{.kind = FlagCause::kStaleLine, .read = poll, .fill = line.filled_at});
  out.suggest(InsertFence{InsertFence::kAfterFlagRead, lower::Scope::kGpu, poll});
}

Explanation explain(const Race& race) {
  Explanation out;
  switch (race.conflict) {
    case Conflict::kOrdinary:
    case Conflict::kUnpolled:
      explain_missing_order(race, out);
      break;
    case Conflict::kVolatileData:
    case Conflict::kVolatileWrites:
    case Conflict::kVolatileOverAtomic:
      explain_missing_order(race, out);
      if (!explains_broken_update(out)) out.suggest(ChangeAccess{ChangeAccess::kAtomicRef, load_of(race)});
      break;
    case Conflict::kVolatilePeek:
      out.suggest(ChangeAccess{ChangeAccess::kAtomicRef, load_of(race)});
      break;
    case Conflict::kStaleLine:
      explain_stale_line(race, out);
      break;
    case Conflict::kSteering:
      explain_missing_order(race, out);
      out.suggest(UsePrimitive::kAnyInBlock);
      break;
    case Conflict::kNarrowScope:
      out.suggest(WidenScope{WidenScope::kBothAtomics, race.later.pc()});
      break;
    case Conflict::kReadOnlyCache:
      out.suggest(ChangeAccess{ChangeAccess::kCoherentLoad, load_of(race)});
      break;
    case Conflict::kGuess:
      out.suggest(ChangeAccess{ChangeAccess::kRelaxedGuess, load_of(race)});
      break;
    case Conflict::kUnfencedShared:
    case Conflict::kUnfencedTarget:
    case Conflict::kUnfencedStore:
    case Conflict::kUnfencedLoad:
    case Conflict::kUnfencedUsedLoad:
    case Conflict::kUnfencedCopy:
      out.suggest(InsertProxyFence{lower::Proxy::kShared, race.earlier.pc(),
                                   race.conflict == Conflict::kUnfencedCopy, !race.earlier.writes});
      break;
    case Conflict::kUnfencedGlobal:
      out.suggest(InsertProxyFence{lower::Proxy::kGlobal, race.earlier.pc()});
      break;
    case Conflict::kUnfencedMap:
      out.suggest(InsertProxyFence{lower::Proxy::kTensorMap, race.earlier.pc()});
      break;
    case Conflict::kUnawaitedLoad:
      out.suggest(CoverTmemWork{CoverTmemWork::kWaitBetween, race.earlier.pc(), race.later.pc()});
      break;
    // These did no harm, and need no repair.
    case Conflict::kNone:
    case Conflict::kStopFlag:
    case Conflict::kStoppedByCopy:
    case Conflict::kSameValue:
    case Conflict::kOverwritten:
    case Conflict::kMixedSize:
    case Conflict::kHandedOver:
      break;
  }
  return out;
}

}  // namespace

Diagnosis diagnose_race(const Race& race) {
  const bool is_in_one_launch = race.relation() != Relation::kDevice;
  invariant(!is_in_one_launch || race.order != nullptr, "a race within a launch has its later side's order");
  invariant(!race.is_async() || race.async != nullptr, "an asynchronous race has its launch's state");
  Explanation explanation = explain(race);
  fault::DataRace fault{side_of(race.earlier),
                        side_of(race.later),
                        race.conflict,
                        race.relation(),
                        report::location_in(*race.region, race.offset),
                        std::move(explanation.causes)};
  if (is_in_one_launch && !race.is_async()) fault.timeline = timeline_of(race);
  const LaunchInfo* launch = fault.later.is_host_call() ? fault.earlier.launch : fault.later.launch;
  return {Kind::kDataRace, is_error(race.conflict) ? Severity::kError : Severity::kNote, launch,
          std::move(fault), std::move(explanation.repairs)};
}

}  // namespace warpsan::check
