#include "check/async/async_race.h"

#include <fmt/format.h>

#include "check/async/async_causes.h"
#include "check/async/names.h"

namespace warpsan::check {
namespace {

using Cause = AsyncRace::Cause;

// Beyond those of the race checker's own keys.
constexpr u32 kFirstVariant = 1 << 16;
constexpr u32 kEarlyResult = 2 * kFirstVariant;

std::string type_of(const Actor& actor) {
  if (actor.async_op == nullptr) return type_name(*actor.access);
  return actor.writes ? "write" : "read";
}

source::SourceLocation site_of(const LaunchInfo& launch, const AsyncRace& race, const Actor& actor) {
  const std::string who = launch.who(
      actor.async_op != nullptr && actor.async_op->copy == nullptr ? actor.async_op->where : actor.where);
  const bool is_again = &actor == &race.earlier && race.later.async_op != nullptr;
  const u32 bytes = actor.async_op != nullptr ? 0 : actor.access->bytes();
  source::SourceLocation site =
      launch.site(actor.where, actor.async_op != nullptr
                                   ? fmt::format("{}{} that {}s it, issued by {}", is_again ? "earlier " : "",
                                                 work_name(actor.async_op->copy), type_of(actor), who)
                                   : fmt::format("{}-byte {} by {}", bytes, type_of(actor), who));
  site.access = access_record(type_of(actor), bytes, *race.region->object,
                              static_cast<s64>(race.region->offset_in_object(race.offset)), &launch);
  return site;
}

std::string headline(const LaunchInfo& launch, const AsyncRace& race) {
  const std::string location =
      location_name(*race.region->object, race.region->offset_in_object(race.offset), &launch);
  const Actor& earlier = race.earlier;
  const Actor& later = race.later;
  const std::string access =
      later.async_op != nullptr
          ? fmt::format("a {}'s {} of {}", work_name(later.async_op->copy), type_of(later), location)
          : fmt::format("{} {} {}", type_of(later),
                        later.access->kind == lower::Access::Kind::kAtomic ? "on" : "of", location);
  if (race.cause == Cause::kUnfencedMap)
    return fmt::format("the tensor map at {} is used with no proxy fence after it was written", location);
  if (race.cause != Cause::kUnordered && race.cause != Cause::kSameValue)
    return fmt::format(
        "{} follows {} with no proxy fence", access,
        earlier.async_op != nullptr ? "a " + work_name(earlier.async_op->copy) : "an ordinary write");
  if (earlier.async_op == nullptr)
    return fmt::format("{} races with an earlier {}", access, type_of(earlier));
  return fmt::format("{} races with a {} that may still be {} it", access, work_name(earlier.async_op->copy),
                     earlier.writes ? "writing" : "reading");
}

void explain_proxy(const LaunchInfo& launch, const AsyncRace& race, report::Finding& finding) {
  const std::string write = launch.line_of(race.earlier.where.pc, race.later.where.pc);
  if (race.cause == Cause::kUnfencedMap) {
    finding.notes.emplace_back(
        "tensor maps are read through a cache of their own, which may still have the old one");
    finding.help.push_back(
        fmt::format("put `fence.proxy.tensormap::generic.release` after the write on {}, and "
                    "`fence.proxy.tensormap::generic.acquire` on this very map before its use",
                    write));
    return;
  }
  const std::string_view fence =
      race.cause == Cause::kUnfencedGlobal ? "fence.proxy.async.global" : "fence.proxy.async.shared::cta";
  if (race.cause == Cause::kUnfencedCopy) {
    finding.notes.emplace_back(
        "the copy has ended, but it writes as an ordinary store does; the PTX ISA asks for a fence, though "
        "production code leaves it out");
    finding.help.push_back(
        fmt::format("to make it right by the model, put `{}` after the wait for the copy", fence));
    return;
  }
  finding.notes.push_back(
      fmt::format("the two are ordered as threads see them, but a {} {}s through the asynchronous proxy, "
                  "which may not yet have the write",
                  work_name(race.later.async_op->copy), type_of(race.later)));
  finding.help.push_back(fmt::format(
      "put `{}` after {}, in each thread that writes and before the barrier that follows", fence, write));
}

report::Finding describe(const AsyncRaceReport& report, const AsyncRace& race) {
  const LaunchInfo& launch = report.launch;
  report::Finding finding =
      launch.finding(report::Kind::kDataRace,
                     race.cause < Cause::kUnfencedCopy ? report::Severity::kError : report::Severity::kNote,
                     headline(launch, race));
  finding.sites = {site_of(launch, race, race.later), site_of(launch, race, race.earlier)};
  note_allocation(finding, *race.region->object, &launch);
  if (race.cause == Cause::kUnordered) {
    explain_unordered(launch, report.mbarriers, race, finding);
  } else if (race.cause == Cause::kSameValue) {
    finding.notes.emplace_back(
        "in this run both wrote the same bytes, so their order made no difference; it is a race all the "
        "same");
  } else {
    explain_proxy(launch, race, finding);
  }
  return finding;
}

}  // namespace

FindingKey AsyncRaceReport::key_for(const AsyncRace& race) const {
  const u32 variant =
      static_cast<u32>(race.cause) << 2 | (race.earlier.writes ? 2 : 0) | (race.later.writes ? 1 : 0);
  return {Checker::kRace, launch.op(race.earlier.where.pc), launch.op(race.later.where.pc),
          kFirstVariant + variant};
}

void AsyncRaceReport::add(const AsyncRace& race) const {
  findings.add(key_for(race), 1, [&] { return describe(*this, race); });
}

void AsyncRaceReport::add_early_result(const Where& where, const Groups::Products::Issue& issue,
                                       const Groups::Products& products) const {
  findings.add({Checker::kRace, launch.op(issue.where.pc), launch.op(where.pc), kEarlyResult},
               lane_count(where.lanes), [&] {
                 report::Finding finding =
                     launch.finding(report::Kind::kDataRace, report::Severity::kError,
                                    "an accumulator is read while a `wgmma` may still be writing it");
                 finding.sites = {launch.site(where, "read by " + launch.who(where)),
                                  launch.site(issue.where, "`wgmma` issued by " + launch.who(issue.where))};
                 explain_pending_product(launch, issue, products, where.pc, finding);
                 return finding;
               });
}

}  // namespace warpsan::check
