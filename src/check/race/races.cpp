#include "check/race/races.h"

namespace warpsan::check {

void RaceReporter::report(const Race& race, u64 count) {
  const bool depends_on_polls = race.conflict == Conflict::kVolatileData ||
                                race.conflict == Conflict::kVolatileSameValue ||
                                race.conflict == Conflict::kVolatileWrites;
  if (!depends_on_polls) return findings_.add(race, count);
  if (SpeculativeFindings* speculative = findings_.speculative()) return speculative->abort_speculation();
  Launch& launch = launches_[race.later.owner];
  const auto [entry, is_new] = launch.indices.try_emplace(race.key(), launch.undecided.size());
  if (is_new) launch.undecided.push_back({prepare_finding(race)});
  launch.undecided[entry->second].counts[(race.region->address + race.offset) / 4] += count;
}

void RaceReporter::finish(const OperationRecord& launch) {
  const auto found = launches_.find(&launch);
  if (found == launches_.end()) return;
  for (const Undecided& race : found->second.undecided) {
    u64 total = 0;
    for (const auto& [word, count] : race.counts) total += found->second.polled.contains(word) ? 0 : count;
    if (total > 0) findings_.add(race.finding, total);
  }
  launches_.erase(found);
}

}  // namespace warpsan::check
