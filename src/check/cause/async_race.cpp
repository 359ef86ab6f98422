#include <fmt/format.h>

#include "check/async/names.h"
#include "check/cause/async_causes.h"

namespace warpsan::check {
namespace {

std::string type_of(const Party& actor) {
  if (actor.async_op == nullptr) return type_name(*actor.access);
  return actor.writes ? "write" : "read";
}

source::SourceLocation site_of(const LaunchInfo& launch, const Race& race, const Party& actor) {
  const std::string who = launch.who(
      actor.async_op != nullptr && actor.async_op->copy == nullptr ? actor.async_op->where : actor.where());
  const bool is_again = &actor == &race.earlier && race.later.async_op != nullptr;
  const u32 bytes = actor.async_op != nullptr ? 0 : actor.access->bytes();
  source::SourceLocation site = launch.site(
      actor.where(), actor.async_op != nullptr
                         ? fmt::format("{}{} that {}s it, issued by {}", is_again ? "earlier " : "",
                                       work_name(actor.async_op->copy), type_of(actor), who)
                         : fmt::format("{}-byte {} by {}", bytes, type_of(actor), who));
  site.access = access_record(type_of(actor), bytes, *race.region->object,
                              static_cast<s64>(race.region->offset_in_object(race.offset)), &launch);
  return site;
}

std::string headline(const LaunchInfo& launch, const Race& race) {
  const std::string location =
      location_name(*race.region->object, race.region->offset_in_object(race.offset), &launch);
  const Party& earlier = race.earlier;
  const Party& later = race.later;
  const std::string access =
      later.async_op != nullptr
          ? fmt::format("a {}'s {} of {}", work_name(later.async_op->copy), type_of(later), location)
          : fmt::format("{} {} {}", type_of(later),
                        later.access->kind == lower::Access::Kind::kAtomic ? "on" : "of", location);
  if (race.conflict == Conflict::kUnfencedMap)
    return fmt::format("the tensor map at {} is used with no proxy fence after it was written", location);
  if (race.conflict != Conflict::kOrdinary && race.conflict != Conflict::kSameValue)
    return fmt::format(
        "{} follows {} with no proxy fence", access,
        earlier.async_op != nullptr ? "a " + work_name(earlier.async_op->copy) : "an ordinary write");
  if (earlier.async_op == nullptr)
    return fmt::format("{} races with an earlier {}", access, type_of(earlier));
  return fmt::format("{} races with a {} that may still be {} it", access, work_name(earlier.async_op->copy),
                     earlier.writes ? "writing" : "reading");
}

void explain_proxy(const LaunchInfo& launch, const Race& race, report::Finding& finding) {
  const std::string write = launch.line_of(race.earlier.where().pc, race.later.where().pc);
  if (race.conflict == Conflict::kUnfencedMap) {
    finding.notes.emplace_back(
        "tensor maps are read through a cache of their own, which may still have the old one");
    finding.help.push_back(
        fmt::format("put `fence.proxy.tensormap::generic.release` after the write on {}, and "
                    "`fence.proxy.tensormap::generic.acquire` on this very map before its use",
                    write));
    return;
  }
  const std::string_view fence = race.conflict == Conflict::kUnfencedGlobal ? "fence.proxy.async.global"
                                                                            : "fence.proxy.async.shared::cta";
  if (race.conflict == Conflict::kUnfencedCopy) {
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

}  // namespace

report::Finding describe_async_race(const Race& race) {
  const LaunchInfo& launch = race.later.launch();
  report::Finding finding = launch.finding(
      report::Kind::kDataRace, is_error(race.conflict) ? report::Severity::kError : report::Severity::kNote,
      headline(launch, race));
  finding.sites = {site_of(launch, race, race.later), site_of(launch, race, race.earlier)};
  note_allocation(finding, *race.region->object, &launch);
  if (race.conflict == Conflict::kOrdinary) {
    explain_unordered(launch, race.async->mbarriers, race, finding);
  } else if (race.conflict == Conflict::kSameValue && race.earlier.writes != race.later.writes) {
    finding.notes.emplace_back(
        "in this run the write left the bytes as they were, so the read gets the same in either order; it is "
        "a race all the same");
  } else if (race.conflict == Conflict::kSameValue) {
    finding.notes.emplace_back(
        "in this run both wrote the same bytes, so their order made no difference; it is a race all the "
        "same");
  } else {
    explain_proxy(launch, race, finding);
  }
  return finding;
}

report::Finding diagnose_early_read(const LaunchInfo& launch, const Where& where,
                                    const Groups::Products::Issue& issue, const Groups::Products& products) {
  report::Finding finding = launch.finding(report::Kind::kDataRace, report::Severity::kError,
                                           "an accumulator is read while a `wgmma` may still be writing it");
  finding.sites = {launch.site(where, "read by " + launch.who(where)),
                   launch.site(issue.where, "`wgmma` issued by " + launch.who(issue.where))};
  explain_pending_product(launch, issue, products, where.pc, finding);
  return finding;
}

}  // namespace warpsan::check
