// The headline and the two sites of a race, and what its kind means.
#include <fmt/format.h>

#include "check/cause/causes.h"
#include "check/primitives.h"

namespace warpsan::check {
namespace {

std::string type_of(const Party& party) {
  if (party.access == nullptr) return party.writes ? "write" : "read";
  return type_name(*party.access);
}

// "volatile read", "block-scope atomic".
std::string noun_for(const Party& party) {
  if (party.is_host_call()) return type_of(party);
  if (party.async_op != nullptr) return "asynchronous " + type_of(party);
  const lower::Access& access = *party.access;
  std::string_view kind;
  if (access.is_strong() && !party.is_atomic()) kind = "atomic ";
  if (access.is_strong() && access.scope == lower::Scope::kCta) kind = "block-scope ";
  if (access.is_strong() && access.scope == lower::Scope::kCluster) kind = "cluster-scope ";
  if (access.is_volatile) kind = "volatile ";
  if (access.route.is_async) kind = "asynchronous ";
  return fmt::format("{}{}", kind, type_of(party));
}

const LaunchInfo* launch_of(const Race& race) {
  if (!race.later.is_host_call()) return &race.later.launch();
  return !race.earlier.is_host_call() ? &race.earlier.launch() : nullptr;
}

source::SourceLocation site_of(const Race& race, const Party& party) {
  const Operation& operation = party.owner->operation;
  source::SourceLocation site;
  u32 bytes = 0;
  if (!party.is_host_call()) {
    const LaunchInfo& launch = party.launch();
    if (party.access != nullptr) bytes = party.access->bytes();
    std::string place = fmt::format(", warp {}", party.warp());
    if (race.relation() == Relation::kLaunch) place = " in " + launch.block_name(party.block->index);
    if (race.relation() == Relation::kDevice)
      place = fmt::format(" of `{}`, on {}", launch.program->name, operation.stream_name);
    site = launch.site(
        {.warp = party.warp(),
         .block = party.block->index,
         .pc = party.pc(),
         .lanes = lane_bit(party.lane())},
        fmt::format("{}{} by {}{}",
                    bytes == 0 || party.access->route.is_async ? "" : fmt::format("{}-byte ", bytes),
                    noun_for(party), launch.thread_name(party.stamp.thread), place));
  } else {
    site = host_call_site(operation, fmt::format("{} by {}, on {}", type_of(party), call_name(operation.call),
                                                 operation.stream_name));
  }
  const auto offset = static_cast<s64>(race.region->offset_in_object(race.offset));
  site.access = access_record(type_of(party), bytes, *race.region->object, offset, launch_of(race));
  return site;
}

std::string headline(const Race& race) {
  const std::string location =
      location_name(*race.region->object, race.region->offset_in_object(race.offset), launch_of(race));
  if (race.conflict == Conflict::kReadOnlyCache) {
    return fmt::format("{} is read through the read-only cache after this launch has written it", location);
  }
  constexpr std::array kOthers{"the same thread", "another lane of its warp", "another warp", "another block",
                               "another stream"};
  const std::string other = noun_for(race.earlier);
  return fmt::format("{} {} {} races with {} {} from {}", noun_for(race.later),
                     type_of(race.later) == "atomic" ? "on" : "of", location,
                     other.starts_with('a') ? "an" : "a", other,
                     kOthers[static_cast<size_t>(race.relation())]);
}

void explain_kind(const Race& race, report::Finding& finding) {
  std::vector<std::string>& notes = finding.notes;
  switch (race.conflict) {
    case Conflict::kNarrowScope:
      notes.push_back(fmt::format(
          "a {0}-scope operation is atomic only among the threads of one {0}, so an update from another "
          "{0} can be lost",
          std::min(race.earlier.access->scope, race.later.access->scope) == lower::Scope::kCta ? "block"
                                                                                               : "cluster"));
      finding.help.emplace_back(
          "use device scope on both sides: `atomicAdd` for `atomicAdd_block`, or "
          "`cuda::thread_scope_device`");
      break;
    case Conflict::kReadOnlyCache:
      notes.emplace_back(
          "textures, `__ldg()` and `const __restrict__` promise that nothing writes the data during the "
          "launch; the cache may return the old value, whatever barrier lies between");
      finding.help.emplace_back("use a plain load, through a pointer that is not `const __restrict__`");
      break;
    case Conflict::kSteering:
      notes.emplace_back(
          "the value read decides whether a barrier is executed; threads that read it before and after the "
          "write take different ways, and the block can hang");
      break;
    case Conflict::kVolatileData:
      notes.emplace_back(
          "`volatile` makes the compiler keep each access, but does not order one thread's against "
          "another's; the value read here is used as data, so the result depends on which comes first");
      break;
    case Conflict::kVolatileWrites:
      notes.emplace_back(
          "both writes are volatile, so one of the two values will stay, but nothing says which");
      break;
    case Conflict::kVolatileHint:
      notes.emplace_back(
          "the value read only decides a branch or an address, so this is harmless if seeing it late is");
      break;
    case Conflict::kVolatileSameValue:
    case Conflict::kSameValue:
      notes.emplace_back(
          "in this run both saw the same value, so their order made no difference; it is a race all the same "
          "in the CUDA memory model");
      break;
    case Conflict::kGuess:
      notes.emplace_back(
          "the plain read is only a first guess for an atomic on the same address, so a stale value does no "
          "harm on today's hardware");
      finding.help.emplace_back(
          "to make it right by the memory model, read with "
          "`cuda::atomic_ref<T>::load(cuda::memory_order_relaxed)`");
      break;
    case Conflict::kMixedSize:
      notes.emplace_back(
          "the two have different widths, which the memory model does not count as atomic with each other, "
          "although hardware does");
      break;
    case Conflict::kHandedOver:
      notes.emplace_back(
          "the reading block had used the value before it signalled, and the writing block waited for "
          "that signal; with no release and acquire that is a race, but harmless on today's hardware");
      break;
    case Conflict::kOverwritten:
      notes.emplace_back(
          "one of the two values is overwritten before anything reads it, so the memory ends the same in "
          "either order; it is a race all the same");
      break;
    case Conflict::kUnfencedShared:
    case Conflict::kUnfencedGlobal:
    case Conflict::kUnfencedMap:
    case Conflict::kUnfencedCopy:
    case Conflict::kUnfencedTarget:
    case Conflict::kNone:
    case Conflict::kOrdinary:
      break;
  }
}

}  // namespace

report::Finding describe_race(const Race& race) {
  if (race.is_async()) return describe_async_race(race);
  const LaunchInfo* launch = launch_of(race);
  report::Finding finding{
      .kind = report::Kind::kDataRace,
      .severity = is_error(race.conflict) ? report::Severity::kError : report::Severity::kNote,
      .kernel = launch != nullptr ? launch->program->name : "",
      .message = headline(race),
      .sites = {site_of(race, race.later), site_of(race, race.earlier)}};
  finding.timeline = timeline_of(race, finding.sites);
  if (race.later.is_host_call() && !race.earlier.is_host_call())
    std::swap(finding.sites[0], finding.sites[1]);
  note_allocation(finding, *race.region->object, launch);
  explain_kind(race, finding);
  const Conflict conflict = race.conflict;
  if (conflict == Conflict::kOrdinary || conflict == Conflict::kSteering ||
      conflict == Conflict::kVolatileData) {
    explain_missing_order(race, finding);
  }
  if (conflict == Conflict::kSteering) suggest_primitive(finding, "any_in_block");
  return finding;
}

}  // namespace warpsan::check
