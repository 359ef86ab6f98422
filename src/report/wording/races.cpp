// The headline and the two sites of a race, and what its kind of conflict means.
#include "order/overlap.h"
#include "report/wording/conflicts.h"
#include "report/wording/draft.h"
#include "report/wording/tmem.h"

namespace warpsan::report {
namespace {

using fault::DataRace;
using fault::RaceSide;

// A race with an asynchronous operation of the same launch speaks of that operation, and not of its thread.
bool is_async(const DataRace& race) {
  return race.relation != Relation::kDevice && (race.earlier.is_async_op() || race.later.is_async_op());
}

std::string type_of(const RaceSide& side) {
  if (side.access != nullptr) return type_name(*side.access);
  return side.writes ? "write" : "read";
}

std::string_view preposition_for(const RaceSide& side) { return type_of(side) == "atomic" ? "on" : "of"; }

// "volatile read", "block-scope atomic".
std::string noun_for(const RaceSide& side) {
  std::string_view kind;
  if (const lower::Access* access = side.access) {
    if (access->is_strong() && access->kind != lower::Access::Kind::kAtomic) kind = "atomic ";
    if (access->is_strong() && access->scope == lower::Scope::kCta) kind = "block-scope ";
    if (access->is_strong() && access->scope == lower::Scope::kCluster) kind = "cluster-scope ";
    if (access->is_volatile) kind = "volatile ";
    if (access->route.is_async) kind = "asynchronous ";
  }
  if (side.is_async_op()) kind = "asynchronous ";
  return fmt::format("{}{}", kind, type_of(side));
}

std::string thread_label(const DataRace& race, const RaceSide& side) {
  const LaunchInfo& launch = *side.launch;
  std::string place = fmt::format(", warp {}", side.where.warp);
  if (race.relation == Relation::kLaunch) place = " in " + block_name(launch, side.where.block);
  if (race.relation == Relation::kDevice)
    place = fmt::format(" of `{}`, on {}", launch.program->name, side.operation->stream_name);
  const bool has_width = side.access != nullptr && !side.access->route.is_async;
  return fmt::format("{}{} by {}{}", has_width ? fmt::format("{}-byte ", side.access->bytes()) : "",
                     noun_for(side), thread_name(launch, side.where.first_thread()), place);
}

std::string async_label(const Draft& draft, const DataRace& race, const RaceSide& side) {
  if (!side.is_async_op())
    return fmt::format("{}-byte {} by {}", side.access->bytes(), type_of(side), draft.who(side.where));
  const bool is_again = &side == &race.earlier && race.later.is_async_op();
  return fmt::format("{}{} that {} it, issued by {}", is_again ? "earlier " : "", draft.work(side.where.pc),
                     deed_of(draft, side), draft.who(side.where.with_lanes(side.issuers)));
}

SourceLocation site_of(const Draft& draft, const DataRace& race, const RaceSide& side) {
  const order::Operation& operation = *side.operation;
  SourceLocation site;
  if (side.is_host_code()) {
    site = host_call_site(operation, fmt::format("{} by {}", type_of(side), call_name(operation.call)));
  } else if (side.is_host_call()) {
    site = host_call_site(operation, fmt::format("{} by {}, on {}", type_of(side), call_name(operation.call),
                                                 operation.stream_name));
  } else {
    site = site_at(*side.launch, side.where,
                   is_async(race) ? async_label(draft, race, side) : thread_label(race, side));
  }
  site.access = access_record(type_of(side), side.access != nullptr ? side.access->bytes() : 0,
                              *race.location.object, static_cast<s64>(race.location.offset), draft.launch);
  return site;
}

std::string_view other_side_for(Relation relation) {
  switch (relation) {
    case Relation::kThread:
      return "the same thread";
    case Relation::kWarp:
      return "another lane of its warp";
    case Relation::kBlock:
      return "another warp";
    case Relation::kLaunch:
      return "another block";
    case Relation::kDevice:
      break;
  }
  return "another stream";
}

bool is_overlap(const DataRace& race) {
  if (race.relation != Relation::kDevice || race.earlier.is_host_call() || race.later.is_host_call())
    return false;
  const order::Overlap* const overlap = race.later.operation->overlap.get();
  return overlap != nullptr && overlap->whole_past.includes(race.earlier.operation->end());
}

void word_headline(Draft& draft, const DataRace& race) {
  const std::string location = draft.location(race.location);
  if (race.conflict == Conflict::kReadOnlyCache && race.relation == Relation::kDevice)
    return draft.headline("{} is read through the read-only cache, but an overlapping kernel writes it",
                          location);
  if (race.conflict == Conflict::kReadOnlyCache)
    return draft.headline("{} is read through the read-only cache after this launch has written it",
                          location);
  const std::string other = noun_for(race.earlier);
  draft.headline("{} {} {} races with {} {} from {}", noun_for(race.later), preposition_for(race.later),
                 location, other.starts_with('a') ? "an" : "a", other,
                 is_overlap(race) ? "an overlapping kernel" : other_side_for(race.relation));
}

void word_host_headline(Draft& draft, const DataRace& race) {
  const auto& [host, work] =
      race.later.is_host_code() ? std::tie(race.later, race.earlier) : std::tie(race.earlier, race.later);
  const std::string other = noun_for(work);
  draft.headline("the host's {} of {} races with {} {} by {}", type_of(host), draft.location(race.location),
                 other.starts_with('a') ? "an" : "a", other,
                 work.is_host_call() ? call_name(work.operation->call)
                                     : fmt::format("`{}`", work.launch->program->name));
}

void word_async_headline(Draft& draft, const DataRace& race) {
  if (word_tmem_headline(draft, race)) return;
  const std::string location = draft.location(race.location);
  const RaceSide& earlier = race.earlier;
  const RaceSide& later = race.later;
  if (race.conflict == Conflict::kUnfencedMap)
    return draft.headline("the tensor map at {} is used with no proxy fence after it was written", location);
  const std::string access =
      later.is_async_op()
          ? fmt::format("a {}'s {} of {}", draft.work(later.where.pc), type_of(later), location)
          : fmt::format("{} {} {}", type_of(later), preposition_for(later), location);
  if (lacks_proxy_fence(race.conflict)) {
    return draft.headline("{} follows {} with no proxy fence", access,
                          earlier.is_async_op()
                              ? "a " + draft.work(earlier.where.pc)
                              : (earlier.writes ? "an ordinary write" : "an ordinary read"));
  }
  if (!earlier.is_async_op()) return draft.headline("{} races with an earlier {}", access, type_of(earlier));
  draft.headline("{} races with a {} that may still be {} it", access, draft.work(earlier.where.pc),
                 earlier.writes ? "writing" : "reading");
}

void note_same_value(Draft& draft, const DataRace& race) {
  if (!is_async(race)) {
    draft.note(
        "in this run both saw the same value, so their order made no difference; it is a race all the same "
        "in the CUDA memory model");
  } else if (race.earlier.writes && race.later.writes) {
    draft.note(
        "in this run both wrote the same bytes, so their order made no difference; it is a race all the "
        "same");
  } else {
    draft.note(
        "in this run the write left the bytes as they were, so the read gets the same in either order; it is "
        "a race all the same");
  }
}

bool has_block_scope(const RaceSide& side) {
  return side.access != nullptr &&
         std::min(side.access->scope, side.access->use.guess_scope) == lower::Scope::kCta;
}

void note_conflict(Draft& draft, const DataRace& race) {
  switch (race.conflict) {
    case Conflict::kNone:
    case Conflict::kOrdinary:
    case Conflict::kStaleLine:
      return;
    case Conflict::kNarrowScope:
      return draft.note(
          "a {0}-scope operation is atomic only among the threads of one {0}, so an update from another {0} "
          "can be lost",
          has_block_scope(race.earlier) || has_block_scope(race.later) ? "block" : "cluster");
    case Conflict::kReadOnlyCache:
      if (race.relation == Relation::kDevice) {
        return draft.note(
            "textures, `__ldg()` and `const __restrict__` promise that nothing writes the data during the "
            "launch, and a dependent launch may start before `{}` has ended; the load may be made ahead of "
            "`cudaGridDependencySynchronize()`",
            race.earlier.launch->program->name);
      }
      return draft.note(
          "textures, `__ldg()` and `const __restrict__` promise that nothing writes the data during the "
          "launch; the cache may return the old value, whatever barrier lies between");
    case Conflict::kSteering:
      return draft.note(
          "the value read decides whether a barrier is executed; threads that read it before and after the "
          "write take different ways, and the block can hang");
    case Conflict::kVolatileData:
      return draft.note(
          "`volatile` makes the compiler keep each access, but does not order one thread's against "
          "another's; the value read here is used as data, so the result depends on which comes first");
    case Conflict::kVolatileWrites:
      return draft.note(
          "both writes are volatile, so one of the two values will stay, but nothing says which");
    case Conflict::kVolatileOverAtomic:
      return draft.note("the volatile write may land after the atomic, and would then undo its update");
    case Conflict::kUnpolled:
      return draft.note(
          "an atomic or volatile write orders nothing for a host that does not poll the word, by reading it "
          "again until "
          "it changes");
    case Conflict::kVolatilePeek:
      return draft.note(
          "the read may see the word before or after the atomic's update; that is harmless only if any "
          "recent value will do");
    case Conflict::kStopFlag:
      return draft.note(
          "the value read only decides whether the thread skips the rest of its work, so seeing it late "
          "costs only time");
    case Conflict::kStoppedByCopy:
      return draft.note(
          "the kernel polls this word, and the call sets nothing else; that is a usual way to stop a kernel, "
          "though CUDA does not promise that a running kernel sees it");
    case Conflict::kSameValue:
      return note_same_value(draft, race);
    case Conflict::kOverwritten:
      return draft.note(
          "one of the two values is overwritten before anything reads it, so the memory ends the same in "
          "either order; it is a race all the same");
    case Conflict::kGuess:
      return draft.note(
          "the read is only a first guess for an atomic on the same address, so a stale value does no "
          "harm on today's hardware");
    case Conflict::kMixedSize:
      return draft.note(
          "the two have different widths, which the memory model does not count as atomic with each other, "
          "although hardware does");
    case Conflict::kHandedOver:
      return draft.note(
          "the reading block had used the value before it signalled, and the writing block waited for that "
          "signal; with no release and acquire that is a race, but harmless on today's hardware");
    case Conflict::kUnfencedMap:
      return draft.note(
          "tensor maps are read through a cache of their own, which may still have the old one");
    case Conflict::kUnfencedCopy:
      return draft.note(
          "the copy has ended, but it writes as an ordinary store does; the PTX ISA asks for a fence, though "
          "production code leaves it out");
    case Conflict::kUnfencedLoad:
      return draft.note(
          "the two are ordered as threads see them, but a {} writes through the asynchronous proxy, and can "
          "overtake a read that is still under way",
          draft.work(race.later.where.pc));
    case Conflict::kUnfencedUsedLoad:
      return draft.note(
          "the PTX ISA asks for a fence, but a store or a tensor-core instruction had needed "
          "the value before the buffer was released, so the read was over");
    case Conflict::kUnawaitedLoad:
      return draft.note(
          "the PTX ISA asks for the wait, but a store had needed the value in time, so the load was over");
    case Conflict::kUnfencedStore:
      return draft.note(
          "the two are ordered as threads see them, but a {} writes through the asynchronous proxy, so the "
          "ordinary write can land after it",
          draft.work(race.later.where.pc));
    case Conflict::kUnfencedShared:
    case Conflict::kUnfencedGlobal:
    case Conflict::kUnfencedTarget:
      return draft.note(
          "the two are ordered as threads see them, but a {} {}s through the asynchronous proxy, which may "
          "not yet have the write",
          draft.work(race.later.where.pc), type_of(race.later));
  }
}

}  // namespace

void word(Draft& draft, const DataRace& race) {
  std::vector<SourceLocation>& sites = draft.finding.sites;
  sites = {site_of(draft, race, race.later), site_of(draft, race, race.earlier)};
  if (is_async(race)) {
    word_async_headline(draft, race);
  } else {
    race.earlier.is_host_code() || race.later.is_host_code() ? word_host_headline(draft, race)
                                                             : word_headline(draft, race);
    draft.finding.timeline = timeline_of(draft, race);
  }
  // The best line to point at is the host's own access, and then one of device code.
  const bool is_earlier_better =
      race.later.is_host_call() && !race.later.is_host_code() && !race.earlier.is_host_call();
  if (race.earlier.is_host_code() || is_earlier_better) std::swap(sites[0], sites[1]);
  draft.finding.conflict = name_of(race.conflict);
  draft.finding.within = name_of(race.relation);
  draft.note_allocation(*race.location.object);
  note_conflict(draft, race);
  note_causes(draft, race.earlier, race.later, race.causes);
}

void word(Draft& draft, const fault::EarlyAccumulatorRead& fault) {
  draft.headline("an accumulator is read while a `wgmma` may still be writing it");
  draft.site_by(fault.read, "read");
  draft.site_by(fault.product, "`wgmma` issued");
  note_causes(draft, {.where = fault.product}, {.where = fault.read}, fault.causes);
}

}  // namespace warpsan::report
