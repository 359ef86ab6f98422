#include "check/judge/reporter.h"

namespace warpsan::check {
namespace {

// The copy as a plain access at the moment of its issue.
Party as_access(const Party& party) {
  if (party.async_op == nullptr) return party;
  const lower::Async& copy = *party.async_op->copy;
  const lower::Access& access =
      party.launch().program->accesses[party.writes ? copy.target_access : copy.source_access];
  return Party::thread(*party.block, party.stamp, access, party.writes);
}

// In global memory, a race with a copy is often no matter of waiting for it: even its issue is unordered.
// Then it has the causes and repairs of any race between threads.
Race as_explained(Race race) {
  if (race.region->is_shared() || !race.is_async()) return race;
  const Party earlier = as_access(race.earlier);
  const Viewpoint later =
      Viewpoint::threads(*race.order, *race.region, race.later.warp(), lane_bit(race.later.lane()));
  if (later.follows(earlier)) return race;
  race.earlier = earlier;
  race.later = as_access(race.later);
  return race;
}

}  // namespace

void RaceReporter::report(const Race& race, u64 count, Verdicts::Cases cases) {
  if (race.conflict == Conflict::kUnpolled) return report_unpolled(race, count);
  host_outcome_.is_error |= is_error(race.conflict);
  if (race.conflict == Conflict::kOverwritten) return findings_.add_provisional_error(race, count);
  if (cases == Verdicts::kAllCases) return findings_.add(as_explained(race), count);
  if (SpeculativeFindings* speculative = findings_.speculative()) return speculative->abort_speculation();
  Launch& launch = launches_[race.later.owner];
  const auto [entry, is_new] = launch.indices.try_emplace(race.key(), launch.undecided.size());
  if (is_new) launch.undecided.push_back({prepare_finding(race)});
  launch.undecided[entry->second].counts[{address_of(*race.region, race.offset / 4), cases}] += count;
}

void RaceReporter::report_unpolled(const Race& race, u64 count) {
  const u64 word = address_of(*race.region, race.offset / 4);
  if (ignores_strong_writes_ || polled_by_host_.contains(word)) return;
  const bool is_new_read = race.later.is_host_code() && !race.later.writes;
  if (!is_new_read && updated_by_host_.contains(word)) return;
  host_outcome_ = {.is_error = true, .is_unpolled = true};
  unpolled_[findings_.add_retractable(race, count)].insert(word);
}

void RaceReporter::note_host_poll(u64 address) {
  polled_by_host_.insert(address);
  retract_unpolled(address);
}

void RaceReporter::note_host_update(u64 address) {
  updated_by_host_.insert(address);
  retract_unpolled(address);
}

void RaceReporter::note_host_wait(const machine::Region& region) {
  const auto remove_from = [&](std::set<u64>& words) {
    const size_t before = words.size();
    words.erase(words.lower_bound(region.address), words.lower_bound(region.address + region.size));
    return words.size() != before;
  };
  remove_from(polled_by_host_);
  remove_from(updated_by_host_);
  constexpr u64 kNeverPolled = 0;
  for (auto& [id, words] : unpolled_) {
    if (remove_from(words)) words.insert(kNeverPolled);
  }
}

void RaceReporter::retract_unpolled(u64 address) {
  for (auto& [id, words] : unpolled_) {
    if (words.erase(address) != 0 && words.empty()) findings_.retract(id);
  }
}

void RaceReporter::note_read(const OperationRecord& launch, const machine::AccessEvent& event) {
  if (findings_.speculative() != nullptr) return;
  Launch& known = launches_[&launch];
  const lower::ValueUse& use = event.access->use;
  for (const u32 lane : EachLane(event.where.lanes)) {
    const Span span{event.offset(lane), event.offset(lane) + event.access->bytes()};
    const u32 thread = event.where.warp * kWarpSize + lane;
    for (u32 word = span.first_word(); word < span.end_word(); ++word) {
      const u64 address = address_of(*event.region, word);
      if (use.is_poll) known.polled.insert(address);
      if (!use.steers || known.tested_by_several.contains(address)) continue;
      if (known.testers.try_emplace({address, event.where.block}, thread).first->second != thread)
        known.tested_by_several.insert(address);
    }
  }
}

WordFacts RaceReporter::facts_of(const OperationRecord& launch, const machine::Region& region,
                                 u32 word) const {
  const auto found = launches_.find(&launch);
  WordFacts facts = found != launches_.end() ? found->second.facts_of(address_of(region, word)) : WordFacts();
  facts.is_shared = region.is_shared();
  facts.index = word;
  return facts;
}

void RaceReporter::finish(const OperationRecord& launch) {
  const auto found = launches_.find(&launch);
  if (found == launches_.end()) return;
  for (const Undecided& race : found->second.undecided) {
    std::optional<u64> total;
    for (const auto& [key, count] : race.counts) {
      const auto [word, cases] = key;
      if (Verdicts::holds(cases, found->second.facts_of(word))) total = total.value_or(0) + count;
    }
    if (total) findings_.add(race.finding, *total);
  }
  launches_.erase(found);
}

}  // namespace warpsan::check
