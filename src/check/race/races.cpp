#include "check/race/races.h"

namespace warpsan::check {

Relation Race::relation() const {
  if (earlier.owner != later.owner) return Relation::kDevice;
  if (earlier.block != later.block) return Relation::kLaunch;
  if (earlier.warp() != later.warp()) return Relation::kBlock;
  return earlier.lane() != later.lane() ? Relation::kWarp : Relation::kThread;
}

void RaceReporter::report(const Race& race, u64 count) {
  // A repair for lanes of one warp would not serve for two warps, so the widest example is the one to show.
  const auto rank = static_cast<u32>(race.relation());
  Findings::Key key{.checker = Checker::kRace, .variant = static_cast<u32>(race.conflict) << 8 | rank};
  for (const auto& [party, instruction] :
       {std::pair{&race.earlier, &key.first}, {&race.later, &key.second}}) {
    *instruction = party->is_thread() ? static_cast<const void*>(party->site->access) : nullptr;
    if (!party->is_thread()) key.serial = key.serial << 32 | party->owner->start;
  }
  if (race.conflict < Conflict::kVolatileData || race.conflict > Conflict::kVolatileWrites) {
    return findings_.add(
        key, count, [&] { return describe_race(race); }, rank);
  }
  if (SpeculativeFindings* held = findings_.speculative()) return held->abort_speculation();
  Launch& launch = launches_[race.later.owner];
  const auto [entry, is_new] = launch.indices.try_emplace(key, launch.undecided.size());
  if (is_new) launch.undecided.push_back({key, {describe_race(race), rank}});
  launch.undecided[entry->second].second.counts[(race.region->address + race.offset) / 4] += count;
}

void RaceReporter::finish(const OperationRecord& launch) {
  const auto found = launches_.find(&launch);
  if (found == launches_.end()) return;
  for (const auto& entry : found->second.undecided) {
    const Undecided& race = entry.second;
    u64 total = 0;
    for (const auto& [word, count] : race.counts) total += found->second.polled.contains(word) ? 0 : count;
    if (total > 0)
      findings_.add(
          entry.first, total, [&] { return race.finding; }, race.rank);
  }
  launches_.erase(found);
}

}  // namespace warpsan::check
