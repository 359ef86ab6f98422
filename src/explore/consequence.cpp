#include "explore/consequence.h"

#include <fmt/format.h>

#include <algorithm>

#include "lower/op_kinds.h"

namespace warpsan::explore {
namespace {

using When = Delay::When;

const lower::Access* access_at(const Subject& subject, const source::SourceLocation& site) {
  const lower::Op& op = subject.program().ops[site.position];
  return site.thread && lower::accesses_memory(op.code) ? &subject.program().accesses[op.detail] : nullptr;
}

// Delaying an atomic would change the order of atomics too.
bool can_move(const Subject& subject, const source::SourceLocation& site) {
  const lower::Access& access = *access_at(subject, site);
  return access.kind != lower::Access::Kind::kAtomic && (!access.is_strong() || access.is_volatile);
}

Schedule with_last_delay(When when, Schedule schedule) {
  schedule.delays.back().when = when;
  return schedule;
}

const report::Finding* first_fault(const Replay& replay, const Replay& opposite) {
  const auto found = std::ranges::find_if(replay.findings(), [&](const report::Finding& finding) {
    return is_error(finding) && !is_race(finding) && opposite.find(identity_of(finding)) == nullptr;
  });
  // An opposite run that stopped at another fault might have come to this one too.
  return found == replay.findings().end() || opposite.end() != Replay::End::kFinished ? nullptr : &*found;
}

std::string fault_sentence(const Subject& subject, const report::Finding& race,
                           const report::Finding& fault) {
  std::string_view result = "a fault";
  if (fault.kind == report::Kind::kDeadlock) result = "a hang";
  if (fault.kind == report::Kind::kBarrierDivergence) result = "a split barrier";
  if (fault.kind == report::Kind::kBarrierMisuse) result = "a misused barrier";
  if (fault.kind == report::Kind::kInvalidAccess) result = "an invalid access";
  if (fault.kind == report::Kind::kUninitializedRead) result = "the use of an undefined value";
  if (fault.kind == report::Kind::kFailedAssertion) result = "a failed assertion";
  return fmt::format("one order of these two accesses leads to {} on {}, and the other does not", result,
                     report::line_of(subject.launch, fault.sites[0].position, race.sites[0].position));
}

// Compares what the launch has touched in either run, apart from what it allocated itself.
std::string output_sentence(const Subject& subject, Replay& replay, Replay& opposite) {
  std::set<u64> addresses;
  for (Replay* each : {&replay, &opposite}) {
    each->memory().for_each_region([&](const machine::Region& region) {
      if (subject.checkpoint.device().memory.object_near(region.address) != nullptr)
        addresses.insert(region.address);
    });
  }
  for (const u64 address : addresses) {
    const machine::Region* const own = replay.memory().region_at(address);
    const machine::Region* const other = opposite.memory().region_at(address);
    if (own == nullptr || other == nullptr) continue;
    const u32 first = std::mismatch(own->data, own->data + own->size, other->data).first - own->data;
    if (first == own->size) continue;
    const u32 word = first / 4 * 4;
    const u32 bytes = std::min(own->size - word, 4U);
    return fmt::format(
        "the order of these two accesses changes the output, first at {}: the bytes there are {:02x} after "
        "this story, and {:02x} in the other order",
        report::location_name(*own->object, own->offset_in_object(word), &subject.launch),
        fmt::join(std::span(own->data + word, bytes), " "),
        fmt::join(std::span(other->data + word, bytes), " "));
  }
  return "";
}

// The late access is always the one that moves. For the race's later one, the earlier has to wait too.
std::vector<Schedule> aims_at(const Subject& subject, const Schedule& context, const report::Finding& race) {
  const Where later = subject.where_is(race.sites[0]);
  const Where earlier = subject.where_is(race.sites[1]);
  const auto delay_of = [&](const Where& where) {
    return Delay{When::kBefore, where.pc,    where.block,
                 where.warp,    Delay::kAny, in_one_warp(later, earlier) ? where.lanes : kAllLanes};
  };
  std::vector<std::vector<Delay>> aims;
  if (can_move(subject, race.sites[1])) aims.push_back({delay_of(earlier)});
  if (can_move(subject, race.sites[0])) aims.push_back({delay_of(earlier), delay_of(later)});
  // Other warps may race in the same way, so that no one warp's order makes the difference.
  for (size_t index = 0, count = aims.size(); index < count && !in_one_warp(later, earlier); ++index) {
    std::vector<Delay> aim = aims[index];
    aim.back().warp = Delay::kAny;
    if (earlier.pc != later.pc) aims.push_back(std::move(aim));
  }
  std::vector<Schedule> schedules(aims.size(), context);
  for (size_t index = 0; index < aims.size(); ++index) {
    std::vector<Delay>& delays = schedules[index].delays;
    delays.insert(delays.end(), aims[index].begin(), aims[index].end());
  }
  return schedules;
}

}  // namespace

bool can_be_reversed(const Subject& subject, const report::Finding& race) {
  return is_race(race) && race.sites.size() == 2 &&
         std::ranges::all_of(race.sites, [&](const source::SourceLocation& site) {
           return access_at(subject, site) != nullptr;
         });
}

std::optional<Consequence> compare_orders(const Subject& subject, const Schedule& schedule,
                                          const report::Finding& race) {
  Overtaking overtaking(subject, race, schedule.delays.back().site);
  Replay in_time(subject.checkpoint, with_last_delay(When::kAfter, schedule), &overtaking);
  if (!overtaking.pair()) return std::nullopt;
  Replay late(subject.checkpoint, with_last_delay(When::kBefore, schedule));

  const std::string identity = identity_of(race);
  for (const auto& [own, other] : {std::pair{&late, &in_time}, {&in_time, &late}}) {
    RacingPair pair = *overtaking.pair();
    if (own == &late) std::swap(pair.first, pair.second);
    if (own->find(identity) == nullptr) continue;
    if (const report::Finding* fault = first_fault(*own, *other))
      return Consequence{own->schedule(), pair, identity_of(*fault), fault_sentence(subject, race, *fault),
                         *fault};
    // A race that is only a note may well be meant to change the output.
    if (!is_error(race) && !subject.settings().strict) continue;
    if (own->end() != Replay::End::kFinished || other->end() != Replay::End::kFinished ||
        first_fault(*other, *own) != nullptr)
      continue;
    if (std::string sentence = output_sentence(subject, *own, *other); !sentence.empty())
      return Consequence{own->schedule(), pair, "", std::move(sentence)};
  }
  return std::nullopt;
}

std::optional<Consequence> find_consequence(const Subject& subject, const Schedule& context,
                                            const report::Finding& race, u64& runs) {
  std::optional<Consequence> best;
  for (const Schedule& aim : aims_at(subject, context, race)) {
    runs += 2;
    std::optional<Consequence> found = compare_orders(subject, aim, race);
    if (found && !found->fault.empty()) return found;
    if (!best) best = std::move(found);
  }
  return best;
}

}  // namespace warpsan::explore
